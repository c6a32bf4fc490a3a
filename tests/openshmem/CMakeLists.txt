add_executable(openshmem_tests collectives_test.cpp memory_test.cpp transfers_test.cpp)
target_link_libraries(openshmem_tests PRIVATE symra::shmem GTest::gtest_main)

# programs.sh compiles this with oshcc. The target only tells the linter how.
enable_language(C)
add_executable(openshmem_scenarios EXCLUDE_FROM_ALL scenarios.c)
target_link_libraries(openshmem_scenarios PRIVATE symra::shmem)

set(oshrun ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/oshrun)
add_test(NAME openshmem.calls COMMAND ${oshrun} -n 5 --bind none $<TARGET_FILE:openshmem_tests> --gtest_brief=1)
set_tests_properties(openshmem.calls PROPERTIES LABELS fronts TIMEOUT 300 RESOURCE_LOCK cores)
symra_network_test(openshmem.network SYMRA_LINKS=network ${oshrun} -n 4 --bind none $<TARGET_FILE:openshmem_tests>)

if(NOT SYMRA_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  add_test(NAME openshmem.programs COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/programs.sh ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  set_tests_properties(openshmem.programs PROPERTIES LABELS fronts TIMEOUT 300)
endif()
