// The workload of every operation that turns input arrays into output arrays.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "perf/case.hpp"
#include "perf/workload.hpp"

namespace symra::perf {

/// What one PE's call does. Offsets and counts are in elements.
struct Transfer {
  /// Part of the output, which must equal part of a PE's input or of their reduction.
  struct Part {
    std::size_t offset;
    std::size_t count;
    int source_pe;  ///< Or Pattern::kReduced.
    std::size_t source_offset = 0;
    std::size_t rows = 1;  ///< The part repeats this often, `pitch` apart on both sides.
    std::size_t pitch = 0;
  };

  std::size_t moved = 0;     ///< The size that is reported.
  std::size_t capacity = 0;  ///< Of each buffer. The same on all PEs.
  std::size_t input_count = 0;
  std::vector<Part> parts{};

  /// Where the input and output start when they share a buffer.
  std::size_t in_place_input = 0;
  std::size_t in_place_output = 0;
  /// Whether peers address the buffer, so that it must be symmetric.
  bool remote_input = false;
  bool remote_output = false;

  /// `number` counts the calls since the last reset, from 1.
  std::function<void(std::byte* output, const std::byte* input, std::size_t number, OnStream on)> call{};
  /// If set, it takes the place of `call`: it makes all calls of a round, and times them.
  using TimedRound = std::function<RoundTimes(std::byte* output, const std::byte* input)>;
  TimedRound timed_round{};
  /// Runs before each round, if set.
  std::function<void()> reset{};
};

/// Collective.
std::unique_ptr<Workload> make_workload(const Instance& instance, const Case& what, Transfer transfer);

}  // namespace symra::perf
