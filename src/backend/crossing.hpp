#pragma once

#include "backend/queue.hpp"

namespace symra::detail {

/// Runs the collectives of a team that spans hosts, on the calling thread and in host memory.
class Crossing : public Interface {
 public:
  /// False if the instance has failed.
  virtual bool run(const Call& call, Digest digest, int lane) noexcept = 0;

  /// On CUDA: pinned memory for the buffers of a queued call. Those run one at a time, and so share it. The
  /// caller has the team's turn.
  virtual std::byte* stage(std::size_t bytes) = 0;
  [[nodiscard]] virtual bool is_staged(const void* buffer) const = 0;
};

}  // namespace symra::detail
