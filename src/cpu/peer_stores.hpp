// How to write what another core will read next.
//
// Between cores that share a cache, ordinary stores are twice as fast as streaming ones. Between cores that
// do not, such as on two chiplets, it is the other way round. A virtual machine hides which is the case, and
// may change it at any time, so now and then a lane times both kinds on a piece of real traffic.
#pragma once

#include <cstddef>

#include "symra/kernel/collectives/workspace.hpp"

namespace symra::detail {

class PeerStores {
 public:
  /// Below this the fence after streaming stores costs more than they can save.
  static constexpr std::size_t kSmallestStreamed = 8192;

  explicit PeerStores(LaneCursor& memory) : memory_(memory) {}

  [[nodiscard]] bool should_stream(std::size_t bytes) const {
    return bytes >= kSmallestStreamed && memory_.streaming_score > 0;
  }

  /// Counts `bytes` as traffic, and tells whether their start should go through trial().
  [[nodiscard]] bool is_trial_due(std::size_t bytes) const {
    return bytes >= kSmallestStreamed && (memory_.bytes_until_trial -= static_cast<std::int64_t>(bytes)) < 0;
  }

  /// Copies half of the bytes each way.
  void trial(std::byte* target, const std::byte* source, std::size_t bytes) const;

 private:
  LaneCursor& memory_;
};

}  // namespace symra::detail
