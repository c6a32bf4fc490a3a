// The mapped link on the host: every neighbour's heap, by place, and the host's control file.
#pragma once

#include <memory>
#include <vector>

#include "backend/backend.hpp"
#include "cpu/shared_memory.hpp"

namespace symra::detail {

class HostMapping {
 public:
  struct Layout {
    std::size_t control_bytes;
    std::size_t heap_stride;
  };

  /// With `share`, PEs that are threads of one process get the same mapping. That saves address space, and
  /// lets ThreadSanitizer see that they touch the same memory.
  static std::shared_ptr<HostMapping> open(const MemoryFile& control,
                                           const std::vector<FileDescriptor>& heaps, Layout layout,
                                           bool share);

  HostMapping(const MemoryFile& control, const std::vector<FileDescriptor>& heaps, Layout layout);

  [[nodiscard]] std::byte* control() const { return control_.data(); }
  [[nodiscard]] Window window(int place) const;

 private:
  std::size_t places_;
  std::size_t heap_stride_;
  Reservation control_;
  Reservation heaps_;
};

/// The host heap of the PE at `place`, whose own file is `heap`. With a `gpu`, its kernels can reach every
/// neighbour's. `sharers` PEs draw on this machine's memory.
std::unique_ptr<Segment> make_host_segment(std::shared_ptr<HostMapping> mapping, MemoryFile heap, int place,
                                           int sharers, std::shared_ptr<Gpu> gpu);

}  // namespace symra::detail
