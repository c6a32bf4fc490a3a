add_subdirectory(base)
add_subdirectory(bootstrap)

add_library(symra SHARED
  backend/kernel_listing.cpp
  cpu/backend.cpp
  cpu/copies.cpp
  cpu/engine.cpp
  cpu/give_way.cpp
  cpu/limits.cpp
  cpu/long_trade.cpp
  cpu/peer_stores.cpp
  cpu/queue.cpp
  cpu/ring_copier.cpp
  cpu/shared_memory.cpp
  cpu/vector_code.cpp
  cpu/worker.cpp
  links/descriptor_post.cpp
  links/host_mapping.cpp
  links/network/courier.cpp
  links/network/fabric.cpp
  links/network/local_memory.cpp
  links/network/network.cpp
  links/network/offload.cpp
  links/network/parcels.cpp
  links/network/presence.cpp
  links/network/proxy.cpp
  links/network/records.cpp
  links/network/requests.cpp
  links/network/service.cpp
  runtime/block_allocator.cpp
  runtime/context.cpp
  runtime/context_opening.cpp
  runtime/fault_text.cpp
  runtime/health.cpp
  runtime/heap.cpp
  runtime/heap_calls.cpp
  runtime/info.cpp
  runtime/instance.cpp
  runtime/launch.cpp
  runtime/network_exit.cpp
  runtime/one_sided.cpp
  runtime/profile_report.cpp
  runtime/profiler.cpp
  runtime/roster.cpp
  runtime/router.cpp
  runtime/stream.cpp
  runtime/stream_state.cpp
  runtime/team.cpp
  runtime/team_slots.cpp
  runtime/team_state.cpp
  collectives/crossing.cpp
  collectives/host_exchange.cpp
  collectives/spread_call.cpp
  collectives/spread_moves.cpp
  collectives/spread_reductions.cpp
  collectives/team_calls.cpp
  collectives/team_services.cpp
)
add_library(symra::symra ALIAS symra)
set_target_properties(symra PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
target_compile_features(symra PUBLIC cxx_std_20)
target_compile_definitions(symra PRIVATE SYMRA_VERSION="${PROJECT_VERSION}")
add_dependencies(symra symra_modules)
target_compile_options(symra PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>)
target_include_directories(symra PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_options(symra PRIVATE LINKER:--exclude-libs,ALL LINKER:-Bsymbolic-functions)
# It registers handlers for the end of the process, so it must stay loaded until then.
target_link_options(symra PRIVATE LINKER:-z,nodelete)
target_link_libraries(symra PRIVATE
  symra_base symra_bootstrap nlohmann_json::nlohmann_json)
target_include_directories(symra SYSTEM PRIVATE ${hwy_INCLUDE_DIRS})

pkg_check_modules(ucx IMPORTED_TARGET ucx>=1.12)
if(ucx_FOUND)
  symra_module(ucx links/network/ucx_fabric.cpp)
  target_link_libraries(symra_ucx PRIVATE PkgConfig::ucx)
else()
  message(STATUS "Symra: building without the network link, which needs UCX 1.12 or later")
endif()

if(SYMRA_HAS_CUDA)
  target_sources(symra PRIVATE
    cuda/driver.cpp
    cuda/gpu.cpp
    cuda/queue.cpp
    cuda/segment.cpp
    cuda/staged_buffers.cpp
    cuda/access_kernel.cu
    cuda/move_kernels.cu
    cuda/reduce_float_kernels.cu
    cuda/reduce_integer_kernels.cu
    cuda/sum_kernels.cu
  )
  # The static runtime looks for the driver only when it is first called, so the library loads without one.
  target_link_libraries(symra PRIVATE CUDA::cudart_static)
else()
  target_sources(symra PRIVATE cuda/absent.cpp)
endif()
