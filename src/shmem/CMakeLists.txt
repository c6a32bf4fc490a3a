# OpenSHMEM and ACLSHMEM, in one library on top of the C++ API.
add_library(symra_shmem SHARED
  call.cpp
  job_exit.cpp
  team_table.cpp
  transfers.cpp
  waits.cpp
  ../base/posix.cpp  # the core does not export it
  ../aclshmem/attributes.cpp
  ../aclshmem/device.cpp
  ../aclshmem/heap_calls.cpp
  ../aclshmem/heaps.cpp
  ../aclshmem/host_view_space.cpp
  ../aclshmem/logging.cpp
  ../aclshmem/one_sided.cpp
  ../aclshmem/profile.cpp
  ../aclshmem/second_view.cpp
  ../aclshmem/session.cpp
  ../aclshmem/start_up.cpp
  ../aclshmem/stream_calls.cpp
  ../aclshmem/team_calls.cpp
  ../aclshmem/tls.cpp
  ../openshmem/atomics.cpp
  ../openshmem/collective_calls.cpp
  ../openshmem/collectives.cpp
  ../openshmem/contexts.cpp
  ../openshmem/globals.cpp
  ../openshmem/locks.cpp
  ../openshmem/members.cpp
  ../openshmem/memory.cpp
  ../openshmem/point_to_point.cpp
  ../openshmem/runtime.cpp
  ../openshmem/set_up.cpp
  ../openshmem/teams.cpp
  ../openshmem/variables.cpp
  ../openshmem/write_pause.cpp
)
add_library(symra::shmem ALIAS symra_shmem)
set_target_properties(symra_shmem PROPERTIES
  OUTPUT_NAME symra-shmem EXPORT_NAME shmem INSTALL_RPATH $ORIGIN
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
target_include_directories(symra_shmem
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/symra/shmem>
         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/symra/shmem>
  PRIVATE ..)
target_compile_definitions(symra_shmem PRIVATE SYMRA_VERSION="${PROJECT_VERSION}")
# The thousands of entry points only pass their arguments on, so -O3 would just take longer.
target_compile_options(symra_shmem PRIVATE "$<$<CONFIG:Release>:-O2;-ftree-vectorize>" -fno-semantic-interposition -fno-plt)
# It leaves handlers for exit and fork behind, so it cannot be unloaded.
target_link_options(symra_shmem PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,nodelete)
target_link_libraries(symra_shmem PUBLIC symra PRIVATE Threads::Threads fmt::fmt)
install(TARGETS symra_shmem EXPORT symra-targets)

if(SYMRA_HAS_CUDA)
  target_sources(symra_shmem PRIVATE ../aclshmem/gpu_view_space.cpp)
  target_include_directories(symra_shmem SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(symra_shmem PRIVATE ${CMAKE_DL_LIBS})
else()
  target_sources(symra_shmem PRIVATE ../aclshmem/gpu_absent.cpp)
endif()
