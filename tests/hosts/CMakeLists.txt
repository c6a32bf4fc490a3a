# symra_hosts_test(NAME HOST_COUNT COMMAND...) runs beside pretend hosts. It is skipped, visibly, where network
# namespaces cannot be made.
function(symra_hosts_test name)
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/with_hosts.sh ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 LABELS hosts TIMEOUT 300)
endfunction()

add_executable(hosts_tests
  assembly_test.cpp
  launched_test.cpp
  link_test.cpp
  meeting.cpp
  security_test.cpp
  ../process/children.cpp
  ${PROJECT_SOURCE_DIR}/src/bootstrap/tcp/tls.cpp
)
target_compile_definitions(hosts_tests PRIVATE SYMRA_HOSTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
find_package(OpenSSL REQUIRED)
target_link_libraries(hosts_tests PRIVATE test_support symra_base symra_bootstrap OpenSSL::SSL)
# It has its own copy of the start-up code, which looks for the modules beside itself.
set_target_properties(hosts_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

symra_hosts_test(hosts.assembly 4 $<TARGET_FILE:hosts_tests> --gtest_filter=Assembly.*)
symra_hosts_test(hosts.security 3 $<TARGET_FILE:hosts_tests> --gtest_filter=-Assembly.*:Launched.*:Link.*)
symra_hosts_test(hosts.link 2 $<TARGET_FILE:hosts_tests> --gtest_filter=Link.*)
foreach(way hand torchrun mpirun)
  symra_hosts_test(hosts.${way} 2 ${CMAKE_CURRENT_SOURCE_DIR}/launch.sh ${way}
                   $<TARGET_FILE:hosts_tests> --gtest_filter=Launched.* --gtest_brief=1)
endforeach()
# The core tests that take up to five PEs. One pretend host divides nothing, but has them expect a network.
symra_hosts_test(hosts.core 2 env TEST_HOSTS=0 ${CMAKE_CURRENT_SOURCE_DIR}/launch.sh hand $<TARGET_FILE:core_tests> --gtest_brief=1
                 --gtest_filter=*/5:Heap.*:Kernel*:Streams.*:Disagreement.*-*Threshold*)
set_tests_properties(hosts.core PROPERTIES RESOURCE_LOCK cores)
if(NOT TARGET symra_pmix)
  set_tests_properties(hosts.mpirun PROPERTIES DISABLED ON)
endif()
