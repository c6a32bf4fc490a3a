find_library(SYMRA_CSV_LIBRARY csv REQUIRED)

symra_client_module(matmul_tools
  comparison.cpp
  host_matrix.cpp
  module.cpp
  reference.cpp
  timer.cpp
  workload.cpp
  ../tune/search.cpp
  ../tune/shape_file.cpp
  ../tune/sheet.cpp
  ../tune/tuning.cpp
  ${PROJECT_SOURCE_DIR}/src/base/posix.cpp  # the library exports neither
  ${PROJECT_SOURCE_DIR}/src/cpu/limits.cpp
)
target_include_directories(symra_matmul_tools PRIVATE ..)
target_link_libraries(symra_matmul_tools PRIVATE symra::fused ${SYMRA_CSV_LIBRARY})
install(FILES ../tune/llama.csv DESTINATION ${CMAKE_INSTALL_DATADIR}/symra)

target_sources(symra_cli PRIVATE command.cpp)
