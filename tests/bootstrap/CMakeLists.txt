target_sources(process_tests PRIVATE launchers_test.cpp)

add_test(NAME under_mpirun COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/under_mpirun.sh $<TARGET_FILE:symra_cli>)
set_tests_properties(under_mpirun PROPERTIES SKIP_RETURN_CODE 77 LABELS cli TIMEOUT 120)
