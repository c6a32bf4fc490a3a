# Open MPI's package owns these names in /usr/bin, so Symra's get a suffix, as Debian's mpicc.mpich does.
set(bin ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/bin)
foreach(command oshcc oshc++ oshrun)
  file(RENAME ${bin}/${command} ${bin}/${command}.symra)
endforeach()
