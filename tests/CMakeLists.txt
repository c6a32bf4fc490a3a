find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)
set(CMAKE_GTEST_DISCOVER_TESTS_DISCOVERY_MODE PRE_TEST)

# The tests' own code is long and not worth optimising hard.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-O1>)

# symra_gpu_test(NAME COMMAND...) is skipped, visibly, where there is no GPU.
function(symra_gpu_test name)
  add_test(NAME ${name} COMMAND ${PROJECT_SOURCE_DIR}/tests/on_gpu.sh $<TARGET_FILE:symra_cli> ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 LABELS cuda RUN_SERIAL ON TIMEOUT 900)
endfunction()

add_library(test_support STATIC support/harness.cpp support/reference.cpp)
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC symra GTest::gmock GTest::gtest_main)
# GCC 12 raises these falsely inside std::optional and std::string.
target_compile_options(test_support PUBLIC "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-maybe-uninitialized;-Wno-restrict>")
target_compile_definitions(test_support PUBLIC $<$<BOOL:${CMAKE_CROSSCOMPILING}>:SYMRA_EMULATED>)

# The same tests run three ways: with threads as PEs, with processes, and with processes on a GPU.
add_executable(core_tests
  core/collectives_test.cpp
  core/failure_test.cpp
  core/heap_test.cpp
  core/hosts_test.cpp
  core/huge_test.cpp
  core/instance_test.cpp
  core/one_sided_test.cpp
  core/random_program_test.cpp
  core/stream_test.cpp
  core/team_test.cpp
  core/trace_test.cpp
)
symra_kernel_sources(core_tests core/kernel_access_test.cpp core/kernel_collectives_test.cpp core/route_test.cpp)
target_link_libraries(core_tests PRIVATE test_support rapidcheck nlohmann_json::nlohmann_json)
gtest_discover_tests(core_tests NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60
                     PROPERTIES LABELS threads TIMEOUT 900 RESOURCE_LOCK cores)
if(SYMRA_SANITIZE)
  add_test(NAME core.quick COMMAND core_tests --gtest_filter=-*/1:*/4:*/5:*/8:*Threshold*:Huge.*:*Limit*:*Long*:*/abc*)
  set_tests_properties(core.quick PROPERTIES LABELS quick RESOURCE_LOCK cores)
endif()
# Sizes matter alike to threads and processes, so the longest sweeps are not repeated.
add_test(NAME core.processes COMMAND symra_cli run -n 8 $<TARGET_FILE:core_tests> --gtest_brief=1
                                     --gtest_filter=-Huge.*:*Threshold*/4:*Threshold*/5:*Threshold*/8)
set_tests_properties(core.processes PROPERTIES RESOURCE_LOCK cores)

# symra_network_test(NAME "VARIABLE=VALUE;..." COMMAND...) runs tests again, with PEs that need the network.
function(symra_network_test name environment)
  add_test(NAME ${name} COMMAND ${ARGN} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" LABELS network RESOURCE_LOCK cores TIMEOUT 900)
  if(NOT TARGET symra_ucx)
    set_tests_properties(${name} PROPERTIES DISABLED ON)
  endif()
endfunction()
set(own_hosts Huge.*:*Hosts*:Routes.*)  # These take long, or choose their links themselves.
symra_network_test(core.network SYMRA_LINKS=network core_tests --gtest_filter=-${own_hosts}:*/1:*/4:*/8)
symra_network_test(core.network.offloaded "SYMRA_LINKS=network;SYMRA_OFFLOAD=on"
                   core_tests --gtest_filter=*OneSided*:Heap*:Hosts.*:Routes.*:Random*:Kernel[TSA]*-*/1:*/5:*/8)
symra_network_test(core.network.hosts TEST_HOSTS=01001 core_tests --gtest_filter=-${own_hosts}:*/1:*/2:*/3:*/4:*/8:*Threshold*)
symra_network_test(core.network.proxied "TEST_HOSTS=01001;TEST_PROXY=1"
                   core_tests --gtest_filter=*Kernel*:Launch.*:Streams.*:Profiler.*:Abort.*:Routes.*-*/1:*/2:*/4:*/5:*/8)
symra_network_test(processes.network SYMRA_LINKS=network process_tests --gtest_filter=Death.*:Stall.*:Waiting.*:Memory.*:Litter.*)
symra_gpu_test(core.network.cuda env SYMRA_LINKS=network $<TARGET_FILE:symra_cli> run -n 8 --mps
               $<TARGET_FILE:core_tests> --gtest_brief=1 --gtest_filter=-Huge.*)
symra_gpu_test(core.cuda $<TARGET_FILE:symra_cli> run -n 8 --mps $<TARGET_FILE:core_tests> --gtest_brief=1)

symra_gpu_test(one_queue.cuda env CUDA_DEVICE_MAX_CONNECTIONS=1 $<TARGET_FILE:core_tests> --gtest_filter=Launch.A*)

# These fork their own PEs, to kill, stop or restrict them.
add_executable(process_tests
  process/children.cpp
  process/death_test.cpp
  process/network_test.cpp
  process/resources_test.cpp
  process/start_up_test.cpp
)
target_link_libraries(process_tests PRIVATE test_support)
gtest_discover_tests(process_tests PROPERTIES LABELS processes TIMEOUT 300)
symra_gpu_test(death.cuda $<TARGET_FILE:process_tests> --gtest_filter=Death.*)

# The library exports none of the parts that these test, so they are compiled in.
set(sources ${PROJECT_SOURCE_DIR}/src)
add_executable(unit_tests
  unit/block_allocator_test.cpp ${sources}/runtime/block_allocator.cpp
  unit/limits_test.cpp ${sources}/cpu/limits.cpp
  unit/records_test.cpp ${sources}/links/network/records.cpp
  unit/roster_test.cpp ${sources}/runtime/roster.cpp ${sources}/base/posix.cpp
  unit/values_test.cpp
)
target_include_directories(unit_tests PRIVATE ${sources})
target_link_libraries(unit_tests PRIVATE test_support rapidcheck fmt::fmt)
gtest_discover_tests(unit_tests PROPERTIES LABELS unit ENVIRONMENT RC_PARAMS=seed=1)

# Each example checks its own results.
foreach(run demo:2 hello:3 ring:1 ring:3 all_gather:1 all_gather:3 graph:3 halo:1 halo:3 histogram:3 instances:4
            links:3 recovery:4)
  string(REPLACE ":" ";" parts ${run})
  list(GET parts 0 name)
  list(GET parts 1 pes)
  add_test(NAME example.${name}.${pes} COMMAND symra_cli run -n ${pes} $<TARGET_FILE:example_${name}>)
  set_tests_properties(example.${name}.${pes} PROPERTIES TIMEOUT 300 RESOURCE_LOCK cores)
  # MPS stops all of its clients when one of them dies with work in flight.
  symra_gpu_test(example.${name}.${pes}.cuda $<TARGET_FILE:symra_cli> run -n ${pes}
                 $<IF:$<STREQUAL:${name},recovery>,--keep-going,--mps> $<TARGET_FILE:example_${name}>)
endforeach()

add_test(NAME layers COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/layers.py)

set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_SOURCE_DIR}/schedule.cmake)

if(NOT SYMRA_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  add_test(NAME installed COMMAND ${PROJECT_SOURCE_DIR}/tests/installed.sh ${PROJECT_BINARY_DIR})
  add_test(NAME exports COMMAND ${PROJECT_SOURCE_DIR}/tests/exports.sh ${PROJECT_BINARY_DIR})
  add_test(NAME debian_package COMMAND ${PROJECT_SOURCE_DIR}/tests/debian_package.sh ${PROJECT_BINARY_DIR})
  add_test(NAME manual COMMAND ${PROJECT_SOURCE_DIR}/tests/manual/check_code.py ${CMAKE_CXX_COMPILER})
  set_tests_properties(installed exports debian_package manual PROPERTIES RESOURCE_LOCK cores SKIP_RETURN_CODE 77)
endif()

add_subdirectory(aclshmem)
add_subdirectory(bootstrap)
add_subdirectory(cli)
add_subdirectory(fuzz)
add_subdirectory(openshmem)
add_subdirectory(hosts)
add_subdirectory(fused)
include(cli/perf.cmake)
