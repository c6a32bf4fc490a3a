// The data of the collective benchmarks. Writing and checking it run at the speed of memory, so that the
// whole loop is not dominated by them.
#pragma once

#include <cstdint>
#include <span>

namespace symra::bench {

/// Element i is `scale * ((phase + i) & mask) + offset`. A sum of ramps is a ramp.
struct Ramp {
  std::uint32_t phase;
  std::uint32_t mask;
  float scale;
  float offset;
};

void write(std::span<float> data, Ramp ramp);
void write(std::span<std::int64_t> data, Ramp ramp);
[[nodiscard]] bool matches(std::span<const float> data, Ramp ramp);
[[nodiscard]] bool matches(std::span<const std::int64_t> data, Ramp ramp);

}  // namespace symra::bench
