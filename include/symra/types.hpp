// The vocabulary that host code and kernels share.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "symra/config.hpp"
#include "symra/float16.hpp"

namespace symra {

enum class Device : std::uint8_t { cpu, cuda };

/// On CUDA, `host` is pinned memory that both the host and kernels can reach. On the CPU the two are one.
enum class HeapKind : std::uint8_t { device, host };

enum class DataType : std::uint8_t { i8, u8, i16, u16, i32, u32, i64, u64, f16, bf16, f32, f64 };

/// Integers wrap, except in `average`, which is exact and rounds toward zero. `min` and `max` propagate NaN.
enum class ReduceOp : std::uint8_t { sum, product, min, max, average, bit_and, bit_or, bit_xor };

enum class Compare : std::uint8_t { eq, ne, gt, ge, lt, le };

enum class SignalOp : std::uint8_t { set, add };

enum class AtomicOp : std::uint8_t { load, swap, compare_swap, add, bit_and, bit_or, bit_xor };

/// How a collective moves its data. The two-hop forms differ from the others only for allreduce and reduce.
enum class Algorithm : std::uint8_t { automatic, packets, packets_two_hop, staged, staged_two_hop, direct };

/// How bytes reach a peer: by loads and stores, by CUDA's copy engines or a helper thread, or through UCX.
enum class Link : std::uint8_t { mapped, copy, network };

/// Which links an instance opens.
enum class LinkPolicy : std::uint8_t {
  automatic,  ///< The network only between hosts.
  mapped,     ///< Never the network, so a job on several hosts is refused.
  network,    ///< Only the network, as if each PE had a host of its own.
  all,        ///< As `automatic`, and a call may name the network inside a host too.
};

/// Stands for "any PE" where a wait asks whom it is waiting for.
inline constexpr int kAnyPe = -1;

/// A block of `rows` x `columns` elements whose rows start a pitch apart, in elements, on either side.
struct Shape2d {
  std::size_t rows;
  std::size_t columns;
  std::size_t target_pitch;
  std::size_t source_pitch;
};

template <class T>
concept Copyable = std::is_trivially_copyable_v<T>;

template <class T>
concept HalfFloat = std::same_as<T, Float16> || std::same_as<T, BFloat16>;

template <class T>
concept Number = (std::is_arithmetic_v<T> && sizeof(T) <= 8 && !std::same_as<T, bool>) || HalfFloat<T>;

/// What one load or store moves indivisibly.
template <class T>
concept Scalar = Copyable<T> && sizeof(T) <= 8 && std::alignment_of_v<T> == sizeof(T);

/// What signals and integer atomics act on.
template <class T>
concept Word = std::integral<T> && (sizeof(T) == 4 || sizeof(T) == 8);

/// A parameter of type T that takes no part in deducing T, so that literals convert.
template <class T>
using Value = std::type_identity_t<T>;

/// The type of the elements behind a pointer or in a container. A temporary that owns them is left out, since
/// a queued call would outlive it.
template <class A>
  requires std::is_trivially_destructible_v<A>
using ElementOf = std::remove_cvref_t<decltype(std::declval<A&>()[0])>;

template <Number T>
SYMRA_HD constexpr DataType data_type_of() {
  if constexpr (std::integral<T>) {
    constexpr int kLog2Size = sizeof(T) == 8 ? 3 : sizeof(T) / 2;
    return static_cast<DataType>((2 * kLog2Size) + (std::is_signed_v<T> ? 0 : 1));
  } else if constexpr (HalfFloat<T>) {
    return std::same_as<T, Float16> ? DataType::f16 : DataType::bf16;
  } else {
    return sizeof(T) == 4 ? DataType::f32 : DataType::f64;
  }
}

SYMRA_HD constexpr bool is_integer(DataType type) { return type < DataType::f16; }

SYMRA_HD constexpr std::size_t size_of(DataType type) {
  constexpr std::uint64_t kSizeNibbles = 0x8422'8844'2211;
  return (kSizeNibbles >> (4 * (static_cast<unsigned>(type) % 16))) & 0xf;
}

/// Calls `visitor` with a zero of the C++ type that `type` names.
template <class Visitor>
decltype(auto) visit(DataType type, Visitor&& visitor) {
  switch (type) {
    case DataType::i8: return visitor(std::int8_t{});
    case DataType::u8: return visitor(std::uint8_t{});
    case DataType::i16: return visitor(std::int16_t{});
    case DataType::u16: return visitor(std::uint16_t{});
    case DataType::i32: return visitor(std::int32_t{});
    case DataType::u32: return visitor(std::uint32_t{});
    case DataType::i64: return visitor(std::int64_t{});
    case DataType::u64: return visitor(std::uint64_t{});
    case DataType::f16: return visitor(Float16{});
    case DataType::bf16: return visitor(BFloat16{});
    case DataType::f32: return visitor(float{});
    case DataType::f64: break;
  }
  return visitor(double{});
}

template <class T>
SYMRA_HD constexpr bool holds(T seen, Compare compare, T wanted) {
  switch (compare) {
    case Compare::eq: return seen == wanted;
    case Compare::ne: return seen != wanted;
    case Compare::gt: return seen > wanted;
    case Compare::ge: return seen >= wanted;
    case Compare::lt: return seen < wanted;
    case Compare::le: break;
  }
  return seen <= wanted;
}

/// One comparison over an array of words, for the all, any and some forms of wait and test.
template <Word T>
struct Conditions {
  const T* words = nullptr;
  std::size_t count = 0;
  Compare compare = Compare::eq;
  T value = 0;
  const T* values = nullptr;  ///< If set, word i is compared with values[i] instead of `value`.
  const int* skip = nullptr;  ///< If set, words whose entry is not zero are left out.
};

template <class A, class... Rest>
Conditions(A&&, Rest...) -> Conditions<ElementOf<A>>;

/// What the any forms return when no word qualifies.
inline constexpr std::size_t kNoIndex = SIZE_MAX;

}  // namespace symra
