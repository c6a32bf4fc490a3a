find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module)
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(NOT SKBUILD AND (NOT nanobind_ROOT OR SYMRA_SANITIZE OR CMAKE_CROSSCOMPILING))
  message(STATUS "Symra: building without the Python package, which needs Python's headers and nanobind")
  return()
endif()
find_package(nanobind CONFIG REQUIRED)

# A wheel holds the whole installed tree inside the package. The build folder has links to the same effect.
set(package ${CMAKE_CURRENT_BINARY_DIR}/symra)

function(symra_extension name)
  nanobind_add_module(python${name} NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN symra ${ARGN})
  set_target_properties(python${name} PROPERTIES
    OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN/${CMAKE_INSTALL_LIBDIR})
  target_link_libraries(python${name} PRIVATE python_calls)
  # A RUNPATH would hide the interpreter's own, newer C++ library, which conda's PyTorch then needs.
  target_link_options(python${name} PRIVATE LINKER:--disable-new-dtags)
  if(SKBUILD)
    install(TARGETS python${name} DESTINATION .)
  endif()
endfunction()

# Apart from the copies, which are the C library's, this code only passes arguments on.
add_compile_options($<$<CONFIG:Release>:-O2>)

add_library(python_calls STATIC native/array.cpp native/session.cpp)
target_include_directories(python_calls PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(python_calls PUBLIC symra fmt::fmt nanobind-static)

symra_extension(_core
  native/exchange.cpp
  native/instance_calls.cpp
  native/memory_calls.cpp
  native/messenger.cpp
  native/module.cpp
  native/post_calls.cpp
  native/team_calls.cpp
  native/transfer.cpp
  native/word_calls.cpp
)
symra_extension(_fused native/fused_module.cpp)
target_link_libraries(python_fused PRIVATE symra::fused)
target_compile_options(nanobind-static PRIVATE -Wno-shadow)

if(NOT SKBUILD)
  file(MAKE_DIRECTORY ${package})
  file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/symra symra/*.py* symra/py.typed)
  foreach(entry ${entries} distributed nn plot)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/symra/${entry} ${package}/${entry} SYMBOLIC)
  endforeach()
  file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${package}/bin SYMBOLIC)
  configure_file(symra-python.in ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/symra-python @ONLY)
endif()

if(SYMRA_TESTS)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/python tests)
endif()
