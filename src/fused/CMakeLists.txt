# A library of its own, so that programs without a matmul load no GEMM.
add_library(symra_fused SHARED
  cost_model.cpp
  matmul.cpp
  operands.cpp
  operators.cpp
  planner.cpp
  schedule.cpp
  table.cpp
  tiling.cpp
  cpu/engine.cpp
  cpu/kernels.cpp
  cpu/panel_gemm.cpp
  cpu/threads.cpp
  ../base/posix.cpp  # the core does not export it
)
add_library(symra::fused ALIAS symra_fused)
set_target_properties(symra_fused PROPERTIES
  EXPORT_NAME fused VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} INSTALL_RPATH $ORIGIN)
find_package(OpenMP REQUIRED COMPONENTS CXX)
target_include_directories(symra_fused PRIVATE ..)
target_include_directories(symra_fused SYSTEM PRIVATE ${hwy_INCLUDE_DIRS})
target_link_libraries(symra_fused PUBLIC symra PRIVATE fmt::fmt nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX)
target_link_options(symra_fused PRIVATE LINKER:--exclude-libs,ALL)
install(TARGETS symra_fused EXPORT symra-targets)

target_sources(symra_fused PRIVATE cpu/dnnl_absent.cpp cuda/absent.cpp)
