#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <utility>

#include "symra/types.hpp"

namespace symra {

/// Owns an array in a heap, or in ordinary memory. Destroying it never waits for a peer: a heap reclaims the
/// block at its first call after every PE has dropped it. It goes wherever a pointer does. On CUDA only the
/// host heap can be indexed directly.
template <Copyable T>
class Buffer {
 public:
  Buffer() = default;
  Buffer(std::shared_ptr<void> memory, std::size_t count) : memory_(std::move(memory)), count_(count) {}
  Buffer(Buffer&& other) noexcept
      : memory_(std::move(other.memory_)), count_(std::exchange(other.count_, 0)) {}
  Buffer& operator=(Buffer&& other) noexcept {
    memory_ = std::move(other.memory_);
    count_ = std::exchange(other.count_, 0);
    return *this;
  }
  ~Buffer() = default;

  [[nodiscard]] T* data() const { return static_cast<T*>(memory_.get()); }
  [[nodiscard]] std::size_t size() const { return count_; }
  [[nodiscard]] T* begin() const { return data(); }
  [[nodiscard]] T* end() const { return data() + count_; }
  /// A template, or some types of index would suit the conversion below equally well.
  T& operator[](std::integral auto index) const { return data()[index]; }

  operator T*() const& { return data(); }  // NOLINT(google-explicit-constructor)
  /// A temporary would take its memory with it.
  operator T*() const&& = delete;

 private:
  std::shared_ptr<void> memory_;
  std::size_t count_ = 0;
};

}  // namespace symra
