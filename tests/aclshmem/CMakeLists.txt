add_executable(aclshmem_tests calls_test.cpp instances_test.cpp)
target_link_libraries(aclshmem_tests PRIVATE symra::shmem GTest::gtest_main)
target_compile_options(aclshmem_tests PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)

add_test(NAME aclshmem.calls COMMAND symra_cli run -n 3 $<TARGET_FILE:aclshmem_tests> --gtest_brief=1)
add_test(NAME example.aclshmem_ring COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/by_hand.sh $<TARGET_FILE:example_aclshmem_ring>)
add_test(NAME example.aclshmem_kernel COMMAND symra_cli run -n 3 $<TARGET_FILE:example_aclshmem_kernel>)
set_tests_properties(aclshmem.calls example.aclshmem_ring example.aclshmem_kernel PROPERTIES LABELS fronts TIMEOUT 300)
symra_network_test(aclshmem.network SYMRA_LINKS=network symra_cli run -n 3 $<TARGET_FILE:aclshmem_tests>)

set(under_mps $<TARGET_FILE:symra_cli> run -n 3 --mps)
symra_gpu_test(aclshmem.calls.cuda ${under_mps} $<TARGET_FILE:aclshmem_tests> --gtest_brief=1)
symra_gpu_test(example.aclshmem_kernel.cuda ${under_mps} $<TARGET_FILE:example_aclshmem_kernel>)
