include(GoogleTest)

add_executable(launcher_tests binding_test.cpp lifetime_test.cpp output_test.cpp run_test.cpp shell.cpp)
target_compile_definitions(launcher_tests PRIVATE SYMRA_BIN_DIR="$<TARGET_FILE_DIR:symra_cli>")
target_link_libraries(launcher_tests PRIVATE symra_launcher fmt::fmt GTest::gmock GTest::gtest_main)
add_dependencies(launcher_tests symra_cli)
gtest_discover_tests(launcher_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS cli TIMEOUT 120)

add_executable(tool_tests info_test.cpp perf_links_test.cpp perf_reference_test.cpp perf_test.cpp shell.cpp)
target_compile_definitions(tool_tests PRIVATE SYMRA_BIN_DIR="$<TARGET_FILE_DIR:symra_cli>")
target_link_libraries(tool_tests PRIVATE
  symra_launcher symra_perf fmt::fmt nlohmann_json::nlohmann_json GTest::gmock GTest::gtest_main)
add_dependencies(tool_tests symra_cli)
gtest_discover_tests(tool_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS cli TIMEOUT 120 RESOURCE_LOCK cores)
