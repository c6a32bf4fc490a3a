# Symra's side of the benchmarks. bench/run compiles the peers' side, from the same harness with the same flags.
file(STRINGS harness/flags.txt harness_flags)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS harness/flags.txt)

add_library(bench_harness STATIC harness/board.cpp harness/harness.cpp harness/ramp.cpp)
target_compile_options(bench_harness PUBLIC $<$<COMPILE_LANGUAGE:CXX>:${harness_flags}>)
target_include_directories(bench_harness PUBLIC . ${PROJECT_SOURCE_DIR}/cli)

foreach(name collectives empty interfaces memory messages rma runtime)
  add_executable(bench_${name} programs/${name}_symra.cpp)
  target_link_libraries(bench_${name} PRIVATE symra::symra bench_harness)
endforeach()

add_executable(bench_socket programs/messages_socket.cpp)
target_link_libraries(bench_socket PRIVATE symra::symra bench_harness)

add_executable(bench_kernels)
symra_kernel_sources(bench_kernels programs/kernels_symra.cpp)
target_link_libraries(bench_kernels PRIVATE symra::symra bench_harness)

add_executable(bench_fronts programs/fronts_symra.cpp)
add_executable(bench_transfers programs/transfers_shmem.cpp)
target_link_libraries(bench_fronts PRIVATE symra::shmem bench_harness)
target_link_libraries(bench_transfers PRIVATE symra::shmem bench_harness)
add_executable(bench_patterns programs/patterns_shmem.cpp)
target_link_libraries(bench_patterns PRIVATE symra::shmem bench_harness)
