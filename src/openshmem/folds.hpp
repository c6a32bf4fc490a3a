// Describes the reduction of each of OpenSHMEM's types.
#pragma once

#include <cmath>

#include "openshmem/collectives.hpp"

namespace symra::openshmem {

template <class T>
concept Complex = std::same_as<T, float _Complex> || std::same_as<T, double _Complex>;

template <ReduceOp kOp>
std::uint64_t combine_bits(std::uint64_t a, std::uint64_t b) {
  switch (kOp) {
    case ReduceOp::sum: return a + b;
    case ReduceOp::product: return a * b;
    case ReduceOp::bit_and: return a & b;
    case ReduceOp::bit_or: return a | b;
    default: return a ^ b;
  }
}

/// As in the C++ API, integers wrap, and the extrema propagate NaN.
template <ReduceOp kOp, class T>
T combine(T a, T b) {
  if constexpr (kOp == ReduceOp::min || kOp == ReduceOp::max) {
    return (kOp == ReduceOp::min ? b < a : a < b) || std::isnan(b) ? b : a;
  } else if constexpr (std::integral<T>) {
    return static_cast<T>(combine_bits<kOp>(detail::to_bits(a), detail::to_bits(b)));
  } else {
    return kOp == ReduceOp::sum ? a + b : a * b;
  }
}

template <ReduceOp kOp, class T>
void fold(void* __restrict results, const void* __restrict operands, std::size_t count) {
  auto* result = static_cast<T*>(results);
  const auto* operand = static_cast<const T*>(operands);
  for (std::size_t i = 0; i < count; ++i) result[i] = combine<kOp>(result[i], operand[i]);
}

template <ReduceOp kOp, class T>
constexpr std::optional<DataType> parts_of() {
  if constexpr (Number<T>) return data_type_of<T>();
  if (Complex<T> && kOp == ReduceOp::sum)
    return sizeof(T) == 2 * sizeof(float) ? DataType::f32 : DataType::f64;
  return std::nullopt;
}

/// A team folds only what the C++ API cannot reduce, and the loops for the rest would be compiled in vain.
template <ReduceOp kOp, class T, bool kMayFold = true>
const Reduction& reduction_of() {
  if constexpr (kMayFold) {
    static constexpr Reduction kFolding{kOp, parts_of<kOp, T>(), fold<kOp, T>};
    return kFolding;
  } else {
    static constexpr Reduction kPlain{kOp, data_type_of<T>(), nullptr};
    return kPlain;
  }
}

}  // namespace symra::openshmem
