// What the runtime asks of a device.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "backend/segment.hpp"
#include "symra/info.hpp"

namespace symra::detail {

enum class Completion : std::uint8_t {
  blocking,
  /// Blocking, and on CUDA after the default stream's work, as cudaMemcpy is.
  blocking_in_order,
  at_quiet,
};

class Backend : public Interface {
 public:
  [[nodiscard]] virtual std::unique_ptr<Queue> make_queue() = 0;
  /// Ordinary memory that kernels can use.
  [[nodiscard]] virtual std::shared_ptr<void> allocate(std::size_t bytes) = 0;
  virtual void zero(void* memory, std::size_t bytes) = 0;
  /// Runs an access outside any stream, from any thread. `monitor` is null for a local copy.
  virtual std::uint64_t perform(Monitor* monitor, const Access& access, Completion completion) = 0;
  virtual void quiet() = 0;

  void copy(void* target, const void* source, std::size_t bytes,
            Completion completion = Completion::blocking) {
    if (bytes != 0) perform(nullptr, Access::copy(target, source, bytes), completion);
  }
};

struct GpuFacts {
  std::array<char, 16> uuid{};
  std::size_t memory_bytes = 0;
  int multiprocessors = 0;
  bool under_mps = false;
  bool has_host_atomics = false;
};

class Gpu : public Backend {
 public:
  /// How many blocks of a library kernel fit on one multiprocessor.
  static constexpr int kLanesPerMultiprocessor = 2;

  [[nodiscard]] virtual int index() const = 0;
  [[nodiscard]] virtual GpuFacts facts() const = 0;
  /// Whether this GPU's atomics are atomic in another's memory. Over PCIe they are not.
  [[nodiscard]] virtual bool has_atomics_on(const GpuFacts& peer) const = 0;
  /// Kernels of that many PEs must fit on this GPU together, and perhaps leave room for one more block each.
  virtual void set_sharers(int count, bool leave_room) = 0;

  [[nodiscard]] virtual std::unique_ptr<Queue> adopt_queue(CUstream_st* stream) = 0;
  /// Lends `enqueue` a queue that follows the default stream, and waits for what it put there.
  virtual void run_blocking(const std::function<void(Queue&)>& enqueue) = 0;

  /// `stride` is a multiple of `alignment`.
  [[nodiscard]] virtual std::unique_ptr<Segment> make_segment(std::size_t stride, std::size_t alignment,
                                                              int place, int places) = 0;
  /// Lets kernels reach host memory, at its own address, while the result lives.
  [[nodiscard]] virtual std::shared_ptr<void> pin(void* memory, std::size_t bytes) = 0;
};

/// A negative index picks by `job_pe`. Throws if this build or machine has no CUDA.
std::shared_ptr<Gpu> open_gpu(int index, int job_pe);
std::vector<DeviceInfo> list_gpus();
FeatureInfo describe_cuda();

}  // namespace symra::detail
