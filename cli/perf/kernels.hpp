// The kernel of `symra perf` is in a module, so that other commands do not start a second CUDA runtime.
#pragma once

#include <string_view>

#include "perf/traffic.hpp"
#include "symra/stream.hpp"

namespace symra::perf {

/// A symmetric word with a cache line to itself.
struct alignas(128) Counter {
  std::uint64_t value;
};

/// Arrays in the device's memory, with an element for each block.
struct BlockArrays {
  const Lane* lanes;
  Counter* trips;
  Counter* started;  ///< Only one, which counts the blocks.
  Interval* intervals;
};

struct Kernels {
  static constexpr std::string_view kName = "perf_kernels";

  /// Queues a round, with a block for each lane.
  void (*drive)(Stream& stream, const Instance& instance, const Traffic& traffic, int blocks,
                const BlockArrays& arrays);
};

}  // namespace symra::perf
