# Apart from the command line, so that tests can reach the reference data.
add_library(symra_perf STATIC
  lanes.cpp
  measure.cpp
  operations.cpp
  pair.cpp
  pattern.cpp
  plan.cpp
  report.cpp
  sizes.cpp
  sweep.cpp
  transfer.cpp
  words.cpp
)
target_include_directories(symra_perf PUBLIC .. ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(symra_perf PUBLIC symra PRIVATE fmt::fmt nlohmann_json::nlohmann_json)

symra_fused_module(perf_kernels)
symra_kernel_sources(symra_perf_kernels kernels.cpp)
target_include_directories(symra_perf_kernels PRIVATE ..)
target_link_options(symra_perf_kernels PRIVATE LINKER:--exclude-libs,ALL)
add_dependencies(symra_perf symra_perf_kernels)

target_sources(symra_cli PRIVATE command.cpp)
target_link_libraries(symra_cli PRIVATE symra_perf)
