#include "runtime/heap.hpp"

#include "base/fail.hpp"
#include "symra/names.hpp"

namespace symra::detail {

Heap::Heap(std::unique_ptr<Segment> segment, std::size_t limit, const HostMap& hosts, Window& window)
    : segment_(std::move(segment)), window_(window), blocks_(limit, segment_->granule()) {
  window_ = hosts.narrow(segment_->window());
}

BlockAllocator::Placement Heap::place(std::size_t bytes, std::size_t alignment) {
  const std::lock_guard lock(mutex_);
  const auto placement = blocks_.place(bytes, alignment);
  if (!placement) {
    fail(ErrorCode::out_of_memory,
         "{} bytes are needed, which do not fit in the heap's limit of {} (SYMRA_HEAP_LIMIT)", bytes,
         format_bytes(blocks_.limit()));
  }
  return *placement;
}

void Heap::publish() {
  const std::lock_guard lock(mutex_);
  store_relaxed(&window_.extent, blocks_.extent());
}

void Heap::remove(std::size_t offset, bool keep_spare) {
  std::optional<Span> unused;
  {
    const std::lock_guard lock(mutex_);
    owned_.erase(offset);
    dropped_.erase(offset);
    unused = blocks_.remove(offset, keep_spare);
  }
  publish();
  if (!unused) return;
  if (on_release) on_release(*unused);
  segment_->release(*unused);
}

std::optional<BlockAllocator::HeapBlock> Heap::find(std::size_t offset) const {
  const std::lock_guard lock(mutex_);
  return blocks_.find(offset);
}

bool Heap::is_backed(const void* address, std::size_t bytes) const {
  const std::lock_guard lock(mutex_);
  return blocks_.is_backed({offset_of(address), bytes});
}

void Heap::set_owned(std::size_t offset) {
  const std::lock_guard lock(mutex_);
  owned_.insert(offset);
}

bool Heap::is_owned(std::size_t offset) const {
  const std::lock_guard lock(mutex_);
  return owned_.contains(offset);
}

void Heap::drop(std::size_t offset) {
  const std::lock_guard lock(mutex_);
  dropped_.insert(offset);
}

std::vector<std::size_t> Heap::dropped() const {
  const std::lock_guard lock(mutex_);
  return {dropped_.begin(), dropped_.end()};
}

}  // namespace symra::detail
