#include "aclshmem/second_view.hpp"
#include "aclshmem/session.hpp"

namespace symra::aclshmem {
namespace {

HeapKind to_heap_kind(aclshmem_mem_type_t kind) {
  const auto number = std::bit_cast<int>(kind);
  if (number != HOST_SIDE && number != DEVICE_SIDE)
    fail(ErrorCode::invalid_argument, "{} is not a kind of heap", number);
  return number == HOST_SIDE ? HeapKind::host : HeapKind::device;
}

void* allocate(const char* name, std::size_t bytes, aclshmem_mem_type_t kind,
               AllocationOptions options = {}) {
  void* block = nullptr;
  code_from(name, [&] {
    options.heap = to_heap_kind(kind);
    block = session().heaps.allocate(bytes, options);
    publish_heap();
    update_second_views();
  });
  return block;
}

void release(const char* name, void* block) {
  if (block == nullptr || shmem::is_exiting()) return;
  guarded(Call{{name}}, [&](const Instance&) {
    session().heaps.free(block);
    publish_heap();
    update_second_views();
  });
}

}  // namespace

SYMRA_BEGIN_C_API

void* aclshmem_malloc(size_t size) { return allocate(__func__, size, DEVICE_SIDE); }
void* aclshmemx_malloc(size_t size, aclshmem_mem_type_t kind) { return allocate(__func__, size, kind); }

void* aclshmem_calloc(size_t count, size_t size) {
  return allocate(__func__, detail::saturating_product(count, size), DEVICE_SIDE, {.zeroed = true});
}
void* aclshmemx_calloc(size_t count, size_t size, aclshmem_mem_type_t kind) {
  return allocate(__func__, detail::saturating_product(count, size), kind, {.zeroed = true});
}

void* aclshmem_align(size_t alignment, size_t size) {
  return allocate(__func__, size, DEVICE_SIDE, {.alignment = alignment});
}
void* aclshmemx_align(size_t alignment, size_t size, aclshmem_mem_type_t kind) {
  return allocate(__func__, size, kind, {.alignment = alignment});
}

void aclshmem_free(void* ptr) { release(__func__, ptr); }
void aclshmemx_free(void* ptr, aclshmem_mem_type_t /*kind*/) { release(__func__, ptr); }

void* aclshmemx_get_heap_base(aclshmem_mem_type_t kind) {
  return guarded(Call{{__func__}}, [&](const Instance&) { return session().heaps.base(to_heap_kind(kind)); });
}

void* aclshmem_ptr(const void* ptr, int pe) {
  return guarded(Call{{__func__}}, [&](const Instance&) { return session().heaps.translate(ptr, pe); });
}

SYMRA_END_C_API

}  // namespace symra::aclshmem
