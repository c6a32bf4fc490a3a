#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>

#include "perf/case.hpp"
#include "symra/stream.hpp"

namespace symra::perf {

class WrongResult : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// One operation with its buffers. A barrier separates each step from the next.
class Workload {
 public:
  virtual ~Workload() = default;

  /// What one call moves.
  [[nodiscard]] virtual std::size_t bytes() const = 0;
  /// Whether the results can still be checked after several calls.
  [[nodiscard]] virtual bool repeatable() const { return true; }

  /// Writes the inputs of `round`.
  virtual void prepare(std::uint64_t round) = 0;
  /// Makes or queues the calls. This is what is timed.
  virtual void run(std::size_t calls, OnStream on) = 0;
  /// The times of the last run(), if the workload takes them itself.
  [[nodiscard]] virtual std::optional<RoundTimes> own_times() const { return std::nullopt; }
  /// Throws WrongResult.
  virtual void check(std::uint64_t round) = 0;
};

}  // namespace symra::perf
