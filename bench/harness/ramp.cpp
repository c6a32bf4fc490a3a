#include "harness/ramp.hpp"

#include <bit>
#include <concepts>

// Chosen at run time, so that programs built on different machines still run the same instructions.
#ifdef __x86_64__
#define SYMRA_WIDEST_VECTORS __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define SYMRA_WIDEST_VECTORS
#endif

namespace symra::bench {
namespace {

template <class T>
T value_at(Ramp ramp, std::uint32_t position) {
  const float value =
      (ramp.scale * static_cast<float>(static_cast<std::int32_t>(position & ramp.mask))) + ramp.offset;
  // By way of 32 bits, for which there are vector instructions.
  return static_cast<std::conditional_t<std::integral<T>, std::int32_t, float>>(value);
}

template <class T>
__attribute__((always_inline)) inline void write_as(std::span<T> data, Ramp ramp) {
  std::uint32_t position = ramp.phase;
  for (T& element : data) element = value_at<T>(ramp, position++);
}

template <class T, class Bits>
__attribute__((always_inline)) inline bool matches_as(std::span<const T> data, Ramp ramp) {
  std::uint32_t position = ramp.phase;
  Bits difference = 0;
  for (const T element : data)
    difference |= std::bit_cast<Bits>(element) ^ std::bit_cast<Bits>(value_at<T>(ramp, position++));
  return difference == 0;
}

}  // namespace

SYMRA_WIDEST_VECTORS void write(std::span<float> data, Ramp ramp) { write_as(data, ramp); }
SYMRA_WIDEST_VECTORS void write(std::span<std::int64_t> data, Ramp ramp) { write_as(data, ramp); }

SYMRA_WIDEST_VECTORS bool matches(std::span<const float> data, Ramp ramp) {
  return matches_as<float, std::uint32_t>(data, ramp);
}

SYMRA_WIDEST_VECTORS bool matches(std::span<const std::int64_t> data, Ramp ramp) {
  return matches_as<std::int64_t, std::uint64_t>(data, ramp);
}

}  // namespace symra::bench
