#pragma once

#include "backend/backend.hpp"
#include "links/network/records.hpp"

namespace symra::detail {

/// Zeroed host memory that the kernels of `gpu`, if there is one, can reach too.
std::shared_ptr<void> allocate_shared_with(Gpu* gpu, std::size_t bytes);

/// Moves rows between this PE's memory and messages. On CUDA they pass through pinned memory and a copy
/// engine, which needs no room on the GPU. One thread uses it at a time.
class LocalMemory {
 public:
  /// `gpu` is null on the CPU.
  explicit LocalMemory(Gpu* gpu);

  /// Whether the host can load and store the local side of `access`.
  [[nodiscard]] bool is_on_host(const Access& access) const {
    return gpu_ == nullptr || access.local_on_host;
  }
  /// Whether the source of a transfer can be sent from where it lies.
  [[nodiscard]] bool can_lend(const Access& access) const;

  /// The rows of a transfer's source, back to back in host memory, until the next call.
  [[nodiscard]] const void* pack(const Access& access) const;
  /// Copies `payload` to the target of a transfer.
  void unpack(const Access& access, ByteView payload) const;
  /// An access to one word, which is atomic with the kernels' own.
  [[nodiscard]] std::uint64_t apply(const Access& access) const;

 private:
  [[nodiscard]] bool is_packed(const Access& access) const;

  Gpu* gpu_;
  std::shared_ptr<void> bounce_;
};

}  // namespace symra::detail
