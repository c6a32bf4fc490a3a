// One line of `symra perf`: what is asked for, and what comes back.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "perf/path.hpp"
#include "symra/types.hpp"

namespace symra::perf {

enum class Mode : std::uint8_t { blocking, stream, graph };

/// Where the buffers are that the operation does not need in the heap.
enum class Buffers : std::uint8_t { symmetric, ordinary };

inline std::span<const std::string_view> names_of(Mode /*unused*/) {
  static constexpr std::string_view kNames[] = {"blocking", "stream", "graph"};
  return kNames;
}

inline std::span<const std::string_view> names_of(Buffers /*unused*/) {
  static constexpr std::string_view kNames[] = {"symmetric", "ordinary"};
  return kNames;
}

struct Case {
  std::size_t bytes = 0;  ///< Of the larger buffer on one PE, before rounding to whole elements.
  DataType type = DataType::f32;
  ReduceOp op = ReduceOp::sum;
  Buffers buffers = Buffers::symmetric;
  bool in_place = false;
  Mode mode = Mode::blocking;
  std::size_t calls = 1;  ///< Timed together in each round.
  Path path{};
};

/// How the blocks or threads that shared the work have fared.
struct Breakdown {
  int lanes = 0;
  double slowest_seconds = 0;
  double mean_seconds = 0;
  std::array<double, 3> bytes_per_second{};  ///< By Link, while that link was at work.
};

struct RoundTimes {
  double seconds = 0;
  Breakdown parts{};
};

/// Times are per call, on the slowest PE.
struct Result {
  void divide_times(double divisor) {
    for (double* seconds : {&median_seconds, &p99_seconds, &parts.slowest_seconds, &parts.mean_seconds})
      *seconds /= divisor;
  }

  std::size_t bytes;
  std::size_t rounds;
  double median_seconds;
  double p99_seconds;
  Breakdown parts;  ///< This PE's medians.
};

}  // namespace symra::perf
