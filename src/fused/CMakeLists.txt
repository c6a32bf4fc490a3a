# A library of its own, so that programs without a matmul load no GEMM.
add_library(symra_fused SHARED
  cost_model.cpp
  gather.cpp
  matmul.cpp
  operands.cpp
  operators.cpp
  planner.cpp
  reduction.cpp
  schedule.cpp
  table.cpp
  tiling.cpp
  cpu/engine.cpp
  cpu/kernels.cpp
  cpu/panel_gemm.cpp
  cpu/tasks.cpp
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

# Not its CMake package, which insists on OpenCL's headers.
find_path(SYMRA_DNNL_INCLUDE_DIR oneapi/dnnl/dnnl.hpp)
find_library(SYMRA_DNNL_LIBRARY dnnl)
if(SYMRA_DNNL_INCLUDE_DIR AND SYMRA_DNNL_LIBRARY)
  target_sources(symra_fused PRIVATE cpu/dnnl_gemm.cpp)
  target_include_directories(symra_fused SYSTEM PRIVATE ${SYMRA_DNNL_INCLUDE_DIR})
  target_link_libraries(symra_fused PRIVATE ${SYMRA_DNNL_LIBRARY})
else()
  target_sources(symra_fused PRIVATE cpu/dnnl_absent.cpp)
  message(STATUS "Symra: building without oneDNN, so the fused matmul uses no bf16, f16 or AMX instructions")
endif()

if(TARGET CUDA::cublasLt)
  symra_client_module(fused_cuda
    cuda/engine.cpp
    cuda/lt_gemm.cpp
    cuda/moves.cu
    ../cuda/driver.cpp
    ../cuda/staged_buffers.cpp
  )
  target_link_libraries(symra_fused_cuda PRIVATE CUDA::cublasLt CUDA::cudart_static)
  target_link_options(symra_fused_cuda PRIVATE LINKER:--exclude-libs,ALL)
  add_dependencies(symra_fused symra_fused_cuda)
else()
  message(STATUS "Symra: building without cuBLASLt, so there is no fused matmul on CUDA")
endif()

# For `symra info`.
set_property(SOURCE ${PROJECT_SOURCE_DIR}/src/runtime/info.cpp TARGET_DIRECTORY symra APPEND PROPERTY COMPILE_DEFINITIONS
  SYMRA_HAS_DNNL=$<AND:$<BOOL:${SYMRA_DNNL_INCLUDE_DIR}>,$<BOOL:${SYMRA_DNNL_LIBRARY}>>
  SYMRA_HAS_CUBLASLT=$<TARGET_EXISTS:symra_fused_cuda>)
