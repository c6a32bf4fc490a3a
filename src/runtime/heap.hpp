#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "backend/segment.hpp"
#include "links/host_map.hpp"
#include "runtime/block_allocator.hpp"

namespace symra::detail {

/// This PE's books of one heap. The calls that keep all PEs' books alike are in heap_calls.hpp.
/// Only one thread changes the blocks, but any may look at them or drop one.
class Heap {
 public:
  /// `window` is where the heap's bounds are published.
  Heap(std::unique_ptr<Segment> segment, std::size_t limit, const HostMap& hosts, Window& window);

  /// Called just before a span loses its memory.
  std::function<void(Span)> on_release;

  [[nodiscard]] Segment& segment() const { return *segment_; }
  [[nodiscard]] const Window& window() const { return window_; }
  [[nodiscard]] std::size_t offset_of(const void* address) const {
    return address_of(address) - address_of(window_.local);
  }

  /// Throws if the block does not fit. It is not part of the window until publish().
  BlockAllocator::Placement place(std::size_t bytes, std::size_t alignment);
  void publish();
  void remove(std::size_t offset, bool keep_spare = true);
  [[nodiscard]] std::optional<BlockAllocator::HeapBlock> find(std::size_t offset) const;
  [[nodiscard]] bool is_backed(const void* address, std::size_t bytes) const;

  /// Marks a block as a Buffer's, which only drop() may give up.
  void set_owned(std::size_t offset);
  [[nodiscard]] bool is_owned(std::size_t offset) const;
  void drop(std::size_t offset);
  /// The blocks that this PE has dropped and that are not yet removed, in order.
  [[nodiscard]] std::vector<std::size_t> dropped() const;

 private:
  std::unique_ptr<Segment> segment_;
  Window& window_;
  mutable std::mutex mutex_;
  BlockAllocator blocks_;
  std::set<std::size_t> owned_;
  std::set<std::size_t> dropped_;
};

}  // namespace symra::detail
