# The OpenSHMEM commands are scripts. The compilers' find the headers and libraries relative to themselves, so there
# is one pair for the build folder and one to install.
function(symra_configure_compilers folder bin include lib)
  file(RELATIVE_PATH to_include ${bin} ${include})
  file(RELATIVE_PATH to_lib ${bin} ${lib})
  set(names oshcc oshc++)
  set(compilers "\${SHMEM_CC:-cc}" "\${SHMEM_CXX:-c++}")
  foreach(name compiler IN ZIP_LISTS names compilers)
    configure_file(compile.sh ${folder}/${name} @ONLY)
  endforeach()
endfunction()

symra_configure_compilers(${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
  ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${PROJECT_SOURCE_DIR}/include ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
symra_configure_compilers(${CMAKE_CURRENT_BINARY_DIR}
  ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
configure_file(oshrun ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/oshrun COPYONLY)
install(PROGRAMS oshrun ${CMAKE_CURRENT_BINARY_DIR}/oshcc ${CMAKE_CURRENT_BINARY_DIR}/oshc++ TYPE BIN)
