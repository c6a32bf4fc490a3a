add_executable(fused_tests case.cpp results_test.cpp)
target_link_libraries(fused_tests PRIVATE test_support symra::fused fmt::fmt)
gtest_discover_tests(fused_tests NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60 PROPERTIES LABELS fused TIMEOUT 300 RESOURCE_LOCK cores)
