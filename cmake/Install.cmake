# The installed tree works wherever it is moved to.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/symra)
install(TARGETS symra EXPORT symra-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE)
install(EXPORT symra-targets NAMESPACE symra:: DESTINATION ${package_dir})

file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/symra.pc.in symra.pc @ONLY)
configure_file(cmake/symra-config.cmake.in symra-config.cmake @ONLY)
write_basic_package_version_file(symra-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/symra.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES ${PROJECT_BINARY_DIR}/symra-config.cmake ${PROJECT_BINARY_DIR}/symra-config-version.cmake
              cmake/SymraKernels.cmake
        DESTINATION ${package_dir})

foreach(name symra symra_fused symra_shmem
             symra_fused_cuda symra_matmul_tools symra_perf_kernels symra_pmix symra_tcp symra_ucx)
  if(TARGET ${name})
    target_link_options(${name} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map)
    set_property(TARGET ${name} APPEND PROPERTY LINK_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/exports.map)
  endif()
endforeach()

if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  install(FILES README.md LICENSE TYPE DOC)
  install(FILES bench/README.md DESTINATION ${CMAKE_INSTALL_DOCDIR}/bench)
  install(DIRECTORY docs examples TYPE DOC PATTERN CMakeLists.txt EXCLUDE PATTERN __pycache__ EXCLUDE)
  include(${CMAKE_CURRENT_LIST_DIR}/Package.cmake)
endif()
