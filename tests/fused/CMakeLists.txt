add_executable(fused_tests case.cpp order_test.cpp results_test.cpp table_test.cpp tools_test.cpp ../cli/shell.cpp)
target_compile_definitions(fused_tests PRIVATE
  SYMRA_BIN_DIR="$<TARGET_FILE_DIR:symra_cli>" SYMRA_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(fused_tests PRIVATE test_support symra::fused symra_launcher fmt::fmt)
add_dependencies(fused_tests symra_cli symra_matmul_tools)
if(NOT SYMRA_SANITIZE MATCHES thread)  # It cannot see how OpenMP's threads synchronise.
  gtest_discover_tests(fused_tests NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60
                       PROPERTIES LABELS fused TIMEOUT 300 RESOURCE_LOCK cores)
endif()

set(as_job $<TARGET_FILE:symra_cli> run -n 4)
set(job_tests $<TARGET_FILE:fused_tests> --gtest_brief=1 --gtest_filter=-MatmulTools.*:MatmulTable.*)
add_test(NAME fused.processes COMMAND ${as_job} ${job_tests})
add_test(NAME example.tensor_parallel COMMAND ${as_job} $<TARGET_FILE:example_tensor_parallel>)
set_tests_properties(fused.processes example.tensor_parallel PROPERTIES
  LABELS fused TIMEOUT 300 RESOURCE_LOCK cores ENVIRONMENT SYMRA_MATMUL_TABLE=none)
symra_network_test(fused.network SYMRA_LINKS=network fused_tests --gtest_filter=-MatmulTools.*:*/1:*/4:*.EveryType*)
symra_network_test(fused.network.hosts TEST_HOSTS=0101 fused_tests --gtest_filter=MatmulOrder.*:*/4)

symra_gpu_test(fused.cuda ${as_job} --mps ${job_tests})
symra_gpu_test(example.tensor_parallel.cuda ${as_job} --mps $<TARGET_FILE:example_tensor_parallel>)
# Large enough to overlap, and with operands that are repacked.
foreach(op matmul-allreduce allgather-matmul matmul-reduce-scatter)
  symra_gpu_test(fused.${op}.cuda $<TARGET_FILE:symra_cli> matmul -n 2 --mps --table none --op ${op}
                 --shape 4099,1021,4093 --unprepared --mode graph)
endforeach()
