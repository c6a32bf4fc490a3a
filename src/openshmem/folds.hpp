// Describes the reduction of each of OpenSHMEM's types.
#pragma once

#include <cmath>
#include <optional>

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
void fold(void* __restrict results, const void* __restrict left, const void* __restrict right,
          std::size_t bytes) {
  auto* result = static_cast<T*>(results);
  for (std::size_t i = 0; i < bytes / sizeof(T); ++i)
    result[i] = combine<kOp>(static_cast<const T*>(left)[i], static_cast<const T*>(right)[i]);
}

template <ReduceOp kOp, class T>
constexpr std::optional<DataType> parts_of() {
  if constexpr (Number<T>) return data_type_of<T>();
  if (Complex<T> && kOp == ReduceOp::sum)
    return sizeof(T) == 2 * sizeof(float) ? DataType::f32 : DataType::f64;
  return std::nullopt;
}

struct Reduction {
  ReduceOp op;
  std::optional<DataType> type;  ///< What an element consists of, if the C++ API can reduce those one by one.
  Fold* fold;
};

template <ReduceOp kOp, class T>
const Reduction& reduction_of() {
  static constexpr Reduction kReduction{kOp, parts_of<kOp, T>(), fold<kOp, T>};
  return kReduction;
}

}  // namespace symra::openshmem
