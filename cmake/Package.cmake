# The target `package` makes a .deb. It depends on the packages of the libraries that this build links.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Symra developers")
set(CPACK_PACKAGE_DESCRIPTION "Processes read, write and signal each other's memory, from host code or inside
kernels, with collectives and fused matrix products on top. This package holds
the libraries, their headers, the launcher and the manual.")
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/RenameOshCommands.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "g++ | c++-compiler, pkgconf | pkg-config")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS cmake)
include(CPack)
