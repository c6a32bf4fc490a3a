// The symmetric heap, and pointers into it.
#include "openshmem/runtime.hpp"

namespace symra::openshmem {
namespace {

/// Null if the change is refused.
template <class Change>
void* change_heap(const char* name, Change change) {
  void* block = nullptr;
  status_of(name, [&](Runtime& own) {
    block = change(own.instance);
    publish_heap_extent();
  });
  return block;
}

void* allocate(const char* name, std::size_t bytes, const AllocationOptions& options = {}) {
  if (bytes == 0) return nullptr;
  return change_heap(
      name, [&](const Instance& instance) { return instance.allocate_bytes(shmem::padded(bytes), options); });
}

void* reallocate(const char* name, void* block, std::size_t bytes) {
  if (block == nullptr) return allocate(name, bytes);
  return change_heap(name,
                     [&](const Instance& instance) { return instance.resize(block, shmem::padded(bytes)); });
}

void release(const char* name, void* block) {
  if (block == nullptr || is_past_cleaning_up()) return;
  or_end_job(name, [&](Runtime& own) {
    own.instance.free(block);
    publish_heap_extent();
  });
}

bool is_accessible(const Instance& instance, const void* address, int pe) {
  return pe >= 0 && pe < instance.pe_count() && (Call::is_constant(address, 1) || is_symmetric(address, 1));
}

void* mapped_copy(const Instance& instance, const void* address, int pe) {
  if (!is_accessible(instance, address, pe) || !instance.reaches(pe, Link::mapped)) return nullptr;
  const bool is_own = pe == instance.pe() || Call::is_constant(address, 1);
  return const_cast<void*>(is_own ? address : instance.peer_pointer(Call::in_heap(address), pe));
}

}  // namespace

SYMRA_BEGIN_C_API

void* shmem_malloc(size_t size) { return allocate(__func__, size); }
void* shmalloc(size_t size) { return allocate(__func__, size); }
void* shmem_malloc_with_hints(size_t size, long /*hints*/) { return allocate(__func__, size); }

void* shmem_calloc(size_t count, size_t size) {
  return allocate(__func__, detail::saturating_product(count, size), {.zeroed = true});
}

void* shmem_align(size_t alignment, size_t size) {
  return allocate(__func__, size, {.alignment = alignment});
}
void* shmemalign(size_t alignment, size_t size) { return allocate(__func__, size, {.alignment = alignment}); }

void* shmem_realloc(void* ptr, size_t size) { return reallocate(__func__, ptr, size); }
void* shrealloc(void* ptr, size_t size) { return reallocate(__func__, ptr, size); }

void shmem_free(void* ptr) { release(__func__, ptr); }
void shfree(void* ptr) { release(__func__, ptr); }

int shmem_addr_accessible(const void* addr, int pe) {
  return or_end_job(__func__, [&](Runtime& own) { return is_accessible(own.instance, addr, pe) ? 1 : 0; });
}

void* shmem_ptr(const void* dest, int pe) {
  return or_end_job(__func__, [&](Runtime& own) { return mapped_copy(own.instance, dest, pe); });
}

void* shmem_team_ptr(shmem_team_t team, const void* dest, int pe) {
  return or_end_job(__func__, [&](Runtime& own) {
    return mapped_copy(own.instance, dest, own.teams.translate(team_of(team), pe, team_of(SHMEM_TEAM_WORLD)));
  });
}

SYMRA_PSHMEM_MEMORY(SYMRA_PSHMEM_ALIAS)

SYMRA_END_C_API

}  // namespace symra::openshmem
