// Atomics inside kernels, by the calling thread alone. Each returns the word's previous value.
#pragma once

#include "symra/kernel/address.hpp"

namespace symra {
namespace detail {

/// An atomic that releases must not overtake puts that are still in the network.
template <Order kOrder>
SYMRA_INLINE void release_network(const View& view, int pe) {
  if (kOrder != Order::relaxed && view.has_network) [[unlikely]]
    quiet_remotely(view.monitor, pe);
}

/// The network adds only integers, so a float is swapped until no one else has come between.
template <Number T>
SYMRA_COLD T add_remotely(Monitor* monitor, T* word, T value, int pe) {
  if constexpr (std::integral<T>) {
    return from_bits<T>(fetch_remotely(monitor, AtomicOp::add, word, sizeof(T), to_bits(value), 0, pe));
  } else {
    using Wide = std::conditional_t<HalfFloat<T>, float, T>;
    for (std::uint64_t seen = 0;;) {
      const T sum(static_cast<Wide>(from_bits<T>(seen)) + static_cast<Wide>(value));
      const std::uint64_t found =
          fetch_remotely(monitor, AtomicOp::compare_swap, word, sizeof(T), to_bits(sum), seen, pe);
      if (found == seen) return from_bits<T>(seen);
      seen = found;
    }
  }
}

}  // namespace detail

template <Order kOrder = Order::acquire_release, Word W>
SYMRA_INLINE W atomic(const View& view, AtomicOp op, W* word, Value<W> operand, Value<W> expected, int pe) {
  W* remote = detail::locate_atom(view, detail::Operation::atomic, word, pe);
  detail::release_network<kOrder>(view, pe);
  if (remote != nullptr) return detail::apply_atomic<kOrder>(op, remote, operand, expected);
  return detail::from_bits<W>(detail::fetch_remotely(
      view.monitor, op, word, sizeof(W), detail::to_bits(operand), detail::to_bits(expected), pe));
}

template <Order kOrder = Order::acquire_release, Word W>
[[nodiscard]] SYMRA_INLINE W atomic_load(const View& view, const W* word, int pe) {
  return atomic<kOrder>(view, AtomicOp::load, const_cast<W*>(word), 0, 0, pe);
}

/// Also for floats.
template <Order kOrder = Order::acquire_release, Number T>
  requires(sizeof(T) >= 4)
SYMRA_INLINE T atomic_swap(const View& view, T* word, Value<T> value, int pe) {
  using W = detail::Atom<T>;
  return detail::bit_cast<T>(
      atomic<kOrder>(view, AtomicOp::swap, reinterpret_cast<W*>(word), detail::bit_cast<W>(value), 0, pe));
}

template <Order kOrder = Order::acquire_release, Word W>
SYMRA_INLINE W compare_swap(const View& view, W* word, Value<W> expected, Value<W> value, int pe) {
  return atomic<kOrder>(view, AtomicOp::compare_swap, word, value, expected, pe);
}

/// For every number type. CUDA's float addition treats subnormal numbers as zero.
template <Order kOrder = Order::acquire_release, Number T>
SYMRA_INLINE T fetch_add(const View& view, T* word, Value<T> value, int pe) {
  T* remote = detail::locate_atom(view, detail::Operation::atomic, word, pe);
  detail::release_network<kOrder>(view, pe);
  if (remote == nullptr) return detail::add_remotely(view.monitor, word, value, pe);
  if constexpr (HalfFloat<T>) {
    for (T seen = detail::load_relaxed(remote);;) {
      const T sum(static_cast<float>(seen) + static_cast<float>(value));
      const auto found =
          detail::apply_atomic<kOrder>(AtomicOp::compare_swap, &remote->bits, sum.bits, seen.bits);
      if (found == seen.bits) return seen;
      seen.bits = found;
    }
  } else {
    return detail::AtomicRef<T>(*remote).fetch_add(value, kOrder == Order::relaxed
                                                              ? detail::orders::memory_order_relaxed
                                                              : detail::orders::memory_order_acq_rel);
  }
}

template <Order kOrder = Order::acquire_release, Word W>
SYMRA_INLINE W fetch_and(const View& view, W* word, Value<W> value, int pe) {
  return atomic<kOrder>(view, AtomicOp::bit_and, word, value, 0, pe);
}

template <Order kOrder = Order::acquire_release, Word W>
SYMRA_INLINE W fetch_or(const View& view, W* word, Value<W> value, int pe) {
  return atomic<kOrder>(view, AtomicOp::bit_or, word, value, 0, pe);
}

template <Order kOrder = Order::acquire_release, Word W>
SYMRA_INLINE W fetch_xor(const View& view, W* word, Value<W> value, int pe) {
  return atomic<kOrder>(view, AtomicOp::bit_xor, word, value, 0, pe);
}

}  // namespace symra
