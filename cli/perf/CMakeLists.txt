# Apart from the command line, so that tests can reach them.
add_library(symra_perf_workloads STATIC
  lanes.cpp
  measure.cpp
  operations.cpp
  pair.cpp
  pattern.cpp
  transfer.cpp
  words.cpp
)
target_include_directories(symra_perf_workloads PUBLIC .. ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(symra_perf_workloads PUBLIC symra fmt::fmt)

add_library(symra_perf STATIC plan.cpp report.cpp sizes.cpp sweep.cpp)
target_compile_options(symra_perf PRIVATE -O1)  # None of it is timed, and JSON is slow to optimise.
target_link_libraries(symra_perf PUBLIC symra_perf_workloads PRIVATE nlohmann_json::nlohmann_json)

symra_client_module(perf_kernels)
symra_kernel_sources(symra_perf_kernels kernels.cpp)
target_include_directories(symra_perf_kernels PRIVATE ..)
target_link_options(symra_perf_kernels PRIVATE LINKER:--exclude-libs,ALL)
add_dependencies(symra_perf_workloads symra_perf_kernels)

target_sources(symra_cli PRIVATE command.cpp)
target_link_libraries(symra_cli PRIVATE symra_perf)
