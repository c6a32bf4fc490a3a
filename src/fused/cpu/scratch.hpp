#pragma once

#include <cstddef>
#include <vector>

#include "symra/kernel/detail/sizes.hpp"

namespace symra::fused {

/// Memory on cache lines that a thread keeps from one product to the next.
class Scratch {
 public:
  /// The contents are unspecified.
  template <class T>
  [[nodiscard]] T* get(std::size_t count) {
    const std::size_t lines = detail::divide_up(count * sizeof(T), sizeof(Line));
    if (lines > lines_.size()) lines_ = std::vector<Line>(lines);
    return reinterpret_cast<T*>(lines_.data());
  }

 private:
  struct alignas(64) Line {
    std::byte bytes[64];
  };

  std::vector<Line> lines_;
};

}  // namespace symra::fused
