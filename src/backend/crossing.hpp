#pragma once

#include "backend/queue.hpp"

namespace symra::detail {

/// Runs the collectives of a team that spans hosts, on the calling thread and in host memory.
class Crossing : public Interface {
 public:
  /// False if the instance has failed.
  virtual bool run(const Call& call, Digest digest, int lane) noexcept = 0;
};

}  // namespace symra::detail
