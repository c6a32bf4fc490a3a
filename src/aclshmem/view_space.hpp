#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace symra::aclshmem {

/// Where a heap is shown a second time.
struct SecondView {
  std::byte* address;
  const std::byte* heap;
  std::size_t bytes;
};

/// Reserved addresses in which second views can be made.
class ViewSpace {
 public:
  ViewSpace() = default;
  ViewSpace(const ViewSpace&) = delete;
  ViewSpace& operator=(const ViewSpace&) = delete;
  virtual ~ViewSpace() = default;

  [[nodiscard]] virtual std::byte* start() const = 0;
  virtual void map(const SecondView& view) = 0;
  /// Must follow map() and every change to the heap. `blocks` are the addresses of all live ones, in the same
  /// copy of the heap as the view's.
  virtual void follow(const SecondView& view, std::span<const std::byte* const> blocks) = 0;
  virtual void unmap(const SecondView& view) = 0;
};

std::unique_ptr<ViewSpace> reserve_on_host(std::size_t bytes);
std::unique_ptr<ViewSpace> reserve_on_gpu(std::size_t bytes, int gpu);

}  // namespace symra::aclshmem
