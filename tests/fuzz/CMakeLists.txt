add_custom_target(fuzzers)
add_library(fuzz_replay OBJECT replay.cpp)

# symra_fuzzer(NAME SOURCE...) makes fuzz_NAME from sources that define LLVMFuzzerTestOneInput. `./dev fuzz` links
# it with libFuzzer; other builds only replay the inputs in seeds/NAME/.
function(symra_fuzzer name)
  add_executable(fuzz_${name} ${ARGN})
  add_dependencies(fuzzers fuzz_${name})
  target_include_directories(fuzz_${name} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(fuzz_${name} PRIVATE fmt::fmt)
  if(SYMRA_SANITIZE MATCHES fuzzer)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_link_libraries(fuzz_${name} PRIVATE fuzz_replay)
    add_test(NAME fuzz.${name} COMMAND fuzz_${name} ${CMAKE_CURRENT_SOURCE_DIR}/seeds/${name})
  endif()
endfunction()

symra_fuzzer(rendezvous rendezvous.cpp ${PROJECT_SOURCE_DIR}/src/bootstrap/frame.cpp)
symra_fuzzer(network network.cpp ${PROJECT_SOURCE_DIR}/src/links/network/records.cpp)
