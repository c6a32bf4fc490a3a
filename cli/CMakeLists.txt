find_package(CLI11 REQUIRED)

add_executable(symra_cli
  main.cpp
)
set_target_properties(symra_cli PROPERTIES OUTPUT_NAME symra)
target_include_directories(symra_cli PRIVATE . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(symra_cli PRIVATE symra CLI11::CLI11 fmt::fmt)
install(TARGETS symra_cli)

add_subdirectory(info)
if(TARGET symra_shmem)
  add_subdirectory(osh)
endif()
add_subdirectory(matmul)
add_subdirectory(perf)
add_subdirectory(run)
