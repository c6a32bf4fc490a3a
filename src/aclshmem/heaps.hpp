#pragma once

#include <array>
#include <map>
#include <vector>

#include "symra/instance.hpp"

namespace symra::aclshmem {

/// Two heaps as ACLSHMEM has them: each of a fixed size, with a base that exists even while it is empty.
class Heaps {
 public:
  /// The SYMRA_HEAP_LIMIT that heaps of this size need. On the CPU the two share it.
  static std::size_t limit_for(std::size_t size);

  /// Collective, as are allocate() and free().
  Heaps(const Instance& instance, std::size_t size);

  [[nodiscard]] void* allocate(std::size_t bytes, const AllocationOptions& options);
  void free(void* block);

  [[nodiscard]] std::byte* base(HeapKind kind) const {
    return bases_.at(static_cast<int>(kind))[instance_.pe()];
  }
  /// `pe`'s copy of an address of this PE's. Null if `pe` is not mapped.
  [[nodiscard]] std::byte* translate(const void* address, int pe) const;

  // For an `address` in any mapped PE's copy of the device heap.

  /// How much of that copy lies at and after it. 0 if it is in none.
  [[nodiscard]] std::size_t bytes_from(const void* address) const;
  /// Where the live blocks are in that copy.
  [[nodiscard]] std::vector<const std::byte*> blocks_beside(const void* address) const;

 private:
  struct Block {
    HeapKind kind;
    std::size_t bytes;
  };

  const Instance& instance_;
  std::size_t size_;
  std::array<std::vector<std::byte*>, 2> bases_;  ///< By HeapKind and PE.
  std::array<std::size_t, 2> used_{};
  std::map<void*, Block> blocks_;
};

}  // namespace symra::aclshmem
