# `symra perf` checks its own results, here where the other tests of the tool cannot reach.
set(symra $<TARGET_FILE:symra_cli>)
set(briefly --link auto,all --from host,kernel --sizes 12,70001 --calls 3 --rounds 2)

symra_gpu_test(perf.cuda ${symra} perf -n 2 --mps all ${briefly})
symra_gpu_test(perf.network.cuda env SYMRA_LINKS=network ${symra} perf -n 2 --mps all ${briefly})

if(TARGET symra_ucx)
  symra_hosts_test(perf.hosts 2 ${PROJECT_SOURCE_DIR}/tests/hosts/launch.sh hand ${symra} perf all --dtype bf16 ${briefly})
  add_test(NAME example.links.all COMMAND symra_cli run -n 2 $<TARGET_FILE:example_links>)
  set_tests_properties(example.links.all PROPERTIES ENVIRONMENT SYMRA_LINKS=all TIMEOUT 300)
  set_tests_properties(perf.hosts example.links.all PROPERTIES RESOURCE_LOCK cores)
endif()
