#include "aclshmem/heaps.hpp"

#include "detail/aclshmem.h"
#include "shmem/call.hpp"

namespace symra::aclshmem {
namespace {

std::size_t usable_size(std::size_t size) { return detail::round_up(size, std::size_t{2} << 20); }

}  // namespace

std::size_t Heaps::limit_for(std::size_t size) { return (2 * usable_size(size)) + ACLSHMEM_EXTRA_SIZE; }

Heaps::Heaps(const Instance& instance, std::size_t size) : instance_(instance), size_(size) {
  for (const HeapKind kind : {HeapKind::device, HeapKind::host}) {
    // The first block of an empty heap is at its base. One that is this aligned leaves nothing behind.
    auto* first = static_cast<std::byte*>(
        instance.allocate_bytes(1, {.alignment = std::size_t{1} << 30, .heap = kind}));
    for (int pe = 0; pe < instance.pe_count(); ++pe) {
      const bool is_mapped = instance.reaches(pe, Link::mapped);
      bases_.at(static_cast<int>(kind)).push_back(is_mapped ? instance.peer_pointer(first, pe) : nullptr);
    }
    instance.free(first);
  }
}

void* Heaps::allocate(std::size_t bytes, const AllocationOptions& options) {
  // The size is checked afterwards, when all PEs are known to agree on it.
  void* block = instance_.allocate_bytes(shmem::padded(bytes), options);
  std::size_t& used = used_.at(static_cast<int>(options.heap));
  if (bytes > usable_size(size_) - used) {
    instance_.free(block);
    detail::fail(ErrorCode::out_of_memory,
                 "{} bytes are needed, but {} of the heap's {} (local_mem_size) are in use", bytes, used,
                 usable_size(size_));
  }
  if (block != nullptr) blocks_[block] = {options.heap, bytes};
  used += bytes;
  return block;
}

void Heaps::free(void* block) {
  instance_.free(block);
  if (const auto freed = blocks_.extract(block))
    used_.at(static_cast<int>(freed.mapped().kind)) -= freed.mapped().bytes;
}

std::byte* Heaps::translate(const void* address, int pe) const {
  if (pe < 0 || pe >= instance_.pe_count())
    detail::fail(ErrorCode::invalid_argument, "PE {} is out of range: the instance has {} PEs", pe,
                 instance_.pe_count());
  for (const std::vector<std::byte*>& bases : bases_) {
    const std::size_t offset = detail::address_of(address) - detail::address_of(bases[instance_.pe()]);
    if (offset < limit_for(size_)) return bases[pe] != nullptr ? bases[pe] + offset : nullptr;
  }
  detail::fail(ErrorCode::invalid_argument, "address {} is outside the symmetric heap", address);
}

std::size_t Heaps::bytes_from(const void* address) const {
  for (const std::byte* copy : bases_[static_cast<int>(HeapKind::device)]) {
    const std::size_t offset = detail::address_of(address) - detail::address_of(copy);
    if (copy != nullptr && offset < limit_for(size_)) return limit_for(size_) - offset;
  }
  return 0;
}

std::vector<const std::byte*> Heaps::blocks_beside(const void* address) const {
  const std::byte* copy = static_cast<const std::byte*>(address) - (limit_for(size_) - bytes_from(address));
  std::vector<const std::byte*> blocks;
  for (const auto& [own, block] : blocks_) {
    if (block.kind == HeapKind::device)
      blocks.push_back(copy + (static_cast<std::byte*>(own) - base(block.kind)));
  }
  return blocks;
}

}  // namespace symra::aclshmem
