foreach(name demo halo hello instances links recovery)
  add_executable(example_${name} ${name}.cpp)
  target_link_libraries(example_${name} PRIVATE symra::symra)
endforeach()

foreach(name ring all_gather graph histogram)
  add_executable(example_${name})
  symra_kernel_sources(example_${name} ${name}.cpp)
  target_link_libraries(example_${name} PRIVATE symra::symra)
endforeach()

add_executable(example_aclshmem_ring aclshmem_ring.cpp)
add_executable(example_aclshmem_kernel)
symra_kernel_sources(example_aclshmem_kernel aclshmem_kernel.cpp)
target_link_libraries(example_aclshmem_ring PRIVATE symra::shmem)
target_link_libraries(example_aclshmem_kernel PRIVATE symra::shmem)

add_executable(example_tensor_parallel tensor_parallel.cpp)
target_link_libraries(example_tensor_parallel PRIVATE symra::fused)
