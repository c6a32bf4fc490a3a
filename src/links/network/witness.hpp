#pragma once

#include "backend/queue.hpp"
#include "symra/error.hpp"
#include "symra/kernel/detail/monitor.hpp"

namespace symra::detail {

/// The keeper of this PE's health. The network calls it with its lock held, so it must not call back.
class Witness : public Interface {
 public:
  /// With `fell_silent` the PE may live on, out of reach.
  virtual void hear_state(int pe, PeerState state, bool fell_silent) noexcept = 0;
  virtual void hear_failure(int pe, const Error& error) noexcept = 0;
  virtual void hear_wait(int pe, WaitRecord longest) noexcept = 0;
  [[nodiscard]] virtual WaitRecord longest_wait() const noexcept = 0;
  /// Fails the instance for a reason of this PE's own.
  virtual void fail(const Error& error) noexcept = 0;
};

}  // namespace symra::detail
