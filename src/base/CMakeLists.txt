add_library(symra_base OBJECT log.cpp module.cpp names.cpp posix.cpp settings.cpp)
target_compile_definitions(symra_base PRIVATE SYMRA_VERSION="${PROJECT_VERSION}")
target_include_directories(symra_base PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(symra_base PUBLIC Threads::Threads fmt::fmt ${CMAKE_DL_LIBS} PRIVATE spdlog::spdlog)

add_custom_target(symra_modules)

# symra_module(NAME SOURCE...) makes libsymra_NAME.so, which module.hpp loads on first use.
function(symra_module name)
  add_library(symra_${name} MODULE ${ARGN})
  target_include_directories(symra_${name} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(symra_${name} PRIVATE Threads::Threads fmt::fmt)
  add_dependencies(symra_modules symra_${name})
  install(TARGETS symra_${name} DESTINATION ${CMAKE_INSTALL_LIBDIR})
endfunction()

# Like symra_module(), for a module that itself links the core.
function(symra_client_module name)
  add_library(symra_${name} MODULE ${ARGN})
  set_target_properties(symra_${name} PROPERTIES INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)
  target_include_directories(symra_${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(symra_${name} PRIVATE symra fmt::fmt)
  install(TARGETS symra_${name} DESTINATION ${CMAKE_INSTALL_LIBDIR})
endfunction()
