// How host calls take their arrays: as a pointer, or as a Buffer, span or vector, whose length they check.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "symra/types.hpp"

namespace symra {
namespace detail {

/// What a std::span can view. That leaves out a temporary vector, which a queued call would outlive.
template <class C, class T>
concept ContainerOf = std::is_class_v<std::remove_reference_t<C>> && requires(C&& container) {
  { std::span(std::forward<C>(container)) } -> std::convertible_to<std::span<T>>;
};

/// A pointer's length is unknown, so it passes every check.
inline constexpr std::size_t kUnknownLength = SIZE_MAX;

template <class T>
struct Array {
  Array(T* first) : data(first) {}  // NOLINT(google-explicit-constructor)
  template <ContainerOf<T> C>
  Array(C&& container)  // NOLINT(google-explicit-constructor, bugprone-forwarding-reference-overload)
      : data(container.data()), length(container.size()) {}

  T* data;
  std::size_t length = kUnknownLength;
};

/// Of the array that a call writes and the one that it reads, in elements.
struct Lengths {
  std::size_t written;
  std::size_t read;

  [[nodiscard]] constexpr bool exceed(Lengths other) const {
    return written > other.written || read > other.read;
  }
};

}  // namespace detail

// A call takes its element type T from one of its arrays, `A&&`. The other is one of these.

template <class T>
using ArrayIn = Value<detail::Array<const T>>;
template <class T>
using ArrayOut = Value<detail::Array<T>>;

}  // namespace symra
