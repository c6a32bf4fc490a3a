// Size arithmetic. Products saturate, so that an overflow fails the bounds check that follows it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "symra/types.hpp"

namespace symra::detail {

template <class T>
SYMRA_HD constexpr T smaller(T a, Value<T> b) {
  return b < a ? b : a;
}

template <class T>
SYMRA_HD constexpr T larger(T a, Value<T> b) {
  return a < b ? b : a;
}

SYMRA_HD constexpr std::size_t divide_up(std::size_t value, std::size_t divisor) {
  return (value + divisor - 1) / divisor;
}

SYMRA_HD constexpr std::size_t round_up(std::size_t value, std::size_t multiple) {
  return divide_up(value, multiple) * multiple;
}

SYMRA_HD constexpr std::size_t saturating_product(std::size_t a, std::size_t b) {
  return ((a | b) >> 32) != 0 && b != 0 && a > SIZE_MAX / b ? SIZE_MAX : a * b;
}

SYMRA_HD constexpr std::size_t saturating_sum(std::size_t a, std::size_t b) {
  return a + b < a ? SIZE_MAX : a + b;
}

template <class T>
SYMRA_HD constexpr std::size_t bytes_of(std::size_t count) {
  return count > SIZE_MAX / sizeof(T) ? SIZE_MAX : count * sizeof(T);
}

template <class T>
SYMRA_HD constexpr Shape2d in_bytes(Shape2d shape) {
  return {shape.rows, bytes_of<T>(shape.columns), bytes_of<T>(shape.target_pitch),
          bytes_of<T>(shape.source_pitch)};
}

SYMRA_HD constexpr Shape2d one_row(std::size_t bytes) { return {1, bytes, bytes, bytes}; }

/// The same transfer, with no gaps between the rows on one side.
SYMRA_HD constexpr Shape2d packed_target(Shape2d shape) {
  return {shape.rows, shape.columns, shape.columns, shape.source_pitch};
}
SYMRA_HD constexpr Shape2d packed_source(Shape2d shape) {
  return {shape.rows, shape.columns, shape.target_pitch, shape.columns};
}

/// From the first byte of the first row to the last byte of the last.
SYMRA_HD constexpr std::size_t footprint(std::size_t rows, std::size_t columns, std::size_t pitch) {
  return rows == 0 || columns == 0 ? 0 : saturating_sum(saturating_product(rows - 1, pitch), columns);
}

/// Collectives that only move data treat a type that is no number as its bytes.
template <class T>
SYMRA_HD constexpr DataType unit_type_of() {
  return data_type_of<std::conditional_t<Number<T>, T, std::uint8_t>>();
}

template <class T>
SYMRA_HD constexpr std::size_t units_of(std::size_t count) {
  return Number<T> ? count : bytes_of<T>(count);
}

SYMRA_INLINE std::uintptr_t address_of(const void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

/// `alignment` is a power of two.
SYMRA_INLINE bool is_aligned(const void* pointer, std::size_t alignment) {
  return (address_of(pointer) & (alignment - 1)) == 0;
}

/// A run of bytes inside a buffer.
struct Span {
  std::size_t offset;
  std::size_t bytes;

  /// Up to `length` bytes from `start` bytes in; empty if the span ends before that.
  [[nodiscard]] SYMRA_HD constexpr Span part(std::size_t start, std::size_t length) const {
    const std::size_t skipped = smaller(start, bytes);
    return {offset + skipped, smaller(length, bytes - skipped)};
  }

  /// One of `count` nearly equal parts, which start on cache lines if the span does.
  [[nodiscard]] SYMRA_HD constexpr Span share(unsigned index, unsigned count) const {
    const std::size_t length = round_up(divide_up(bytes, count), kShareGrain);
    return part(index * length, length);
  }

  static constexpr std::size_t kShareGrain = 128;
};

}  // namespace symra::detail
