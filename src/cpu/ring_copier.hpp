// The two copies that take a message, piece by piece, through a ring in shared memory.
#pragma once

#include <cstddef>

#include "symra/kernel/collectives/workspace.hpp"

namespace symra::detail {

/// One per ring, since it learns which kind of store reaches that ring's reader fastest.
class SYMRA_API RingCopier {
 public:
  /// A release store after this publishes the slot.
  void fill(std::byte* slot, const std::byte* source, std::size_t bytes);
  static void drain(std::byte* target, const std::byte* slot, std::size_t bytes, std::size_t message_bytes);

 private:
  LaneCursor memory_{};
};

}  // namespace symra::detail
