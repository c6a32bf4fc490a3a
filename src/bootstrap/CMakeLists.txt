add_library(symra_bootstrap OBJECT
  address.cpp
  assembly.cpp
  channel.cpp
  frame.cpp
  gateway.cpp
  interfaces.cpp
  job.cpp
  launchers.cpp
  local_socket.cpp
  patience.cpp
  rendezvous.cpp
  secret.cpp
)
target_link_libraries(symra_bootstrap PUBLIC symra_base)

find_package(OpenSSL 3 REQUIRED)
find_path(asio_INCLUDE_DIR asio.hpp REQUIRED)
symra_module(tcp tcp/asio_gateway.cpp tcp/tls.cpp frame.cpp local_socket.cpp ../base/posix.cpp)
target_include_directories(symra_tcp SYSTEM PRIVATE ${asio_INCLUDE_DIR})
target_link_libraries(symra_tcp PRIVATE OpenSSL::SSL)
target_compile_options(symra_tcp PRIVATE -O1)  # It runs only at start-up, and Asio is slow to optimise.
# Asio would export its symbols, and version 1.22 overlooks Clang's coroutines.
target_compile_definitions(symra_tcp PRIVATE ASIO_DISABLE_VISIBILITY ASIO_HAS_CO_AWAIT ASIO_HAS_STD_COROUTINE)

if(SYMRA_PMIX)
  pkg_check_modules(pmix IMPORTED_TARGET pmix>=3.2)
endif()
if(SYMRA_PMIX AND pmix_FOUND)
  symra_module(pmix pmix/client.cpp)
  target_link_libraries(symra_pmix PRIVATE PkgConfig::pmix)
  set(pmix_version ${pmix_VERSION})
else()
  message(STATUS "Symra: building without PMIx, which srun needs, and mpirun across hosts")
endif()
target_compile_definitions(symra_bootstrap PRIVATE SYMRA_PMIX_VERSION="${pmix_version}")
