# pytest names each test. Without cached bytecode, every import of PyTorch would compile it again.
set(pytest env -u PYTHONDONTWRITEBYTECODE ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/symra-python -m pytest --verbose)
set(here ${CMAKE_CURRENT_SOURCE_DIR})
file(GLOB torch_tests CONFIGURE_DEPENDS test_torch_*.py)
list(FILTER torch_tests EXCLUDE REGEX "_(cuda|launch)[.]py$")

add_test(NAME python.numpy COMMAND ${pytest} ${here} --ignore-glob ${here}/test_torch_*)
add_test(NAME python.torch COMMAND ${pytest} ${torch_tests})
add_test(NAME python.launch COMMAND ${pytest} ${here}/test_torch_launch.py)
add_test(NAME python.network COMMAND env SYMRA_LINKS=network ${pytest} ${here}/test_memory.py ${here}/test_matmul.py)
symra_hosts_test(python.hosts 2 ${here}/../hosts/on_host.sh host0 ${pytest}
                 ${here}/test_torch_collectives.py ${here}/test_torch_messages.py)
set_tests_properties(python.numpy python.torch python.launch python.network python.hosts
                     PROPERTIES LABELS python RESOURCE_LOCK cores TIMEOUT 900)
if(NOT TARGET symra_ucx)
  set_tests_properties(python.network python.hosts PROPERTIES DISABLED ON)
endif()
symra_gpu_test(python.cuda $<TARGET_FILE:symra_cli> run -n 1 --mps ${pytest} ${here}/test_torch_cuda.py)
