#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <vector>

#include "symra/buffer.hpp"
#include "symra/one_sided.hpp"
#include "symra/options.hpp"
#include "symra/profiler.hpp"
#include "symra/team.hpp"

namespace symra {

namespace detail {
struct InstanceState;
}

struct AllocationOptions {
  std::size_t alignment = 64;  ///< A power of two, up to 1 GiB.
  bool zeroed = false;
  HeapKind heap = HeapKind::device;
};

/// One PE's membership of a group of PEs: its heaps, teams and links. A process may hold any number.
class SYMRA_API Instance : public OneSided {
 public:
  /// Returns once every member has called it.
  explicit Instance(const Options& options = {});
  Instance(Instance&& other) noexcept;
  Instance& operator=(Instance&& other) noexcept;
  /// Closes the instance. If an exception is passing through, the peers' waits fail at once.
  ~Instance();

  [[nodiscard]] int pe() const;
  [[nodiscard]] int pe_count() const;
  [[nodiscard]] Device device() const;
  /// The CUDA device index, or -1 on the CPU.
  [[nodiscard]] int gpu() const;
  [[nodiscard]] const Team& world() const;
  /// The PEs on this host.
  [[nodiscard]] const Team& host_team() const;
  /// Whether a call may name `link` for `pe`. The mapped link is also what peer_pointer() needs.
  [[nodiscard]] bool reaches(int pe, Link link) const;
  /// What a kernel takes to use this instance.
  [[nodiscard]] View view() const;
  [[nodiscard]] Profiler& profiler() const;

  // Heap calls are collective over the instance and include a barrier. If PEs pass different arguments, or
  // one runs out of memory, all of them get an error and the heap is as it was.

  /// A zero-filled array that frees itself.
  template <Copyable T>
  [[nodiscard]] Buffer<T> allocate(std::size_t count, HeapKind heap = HeapKind::device) const {
    const std::size_t alignment = alignof(T) > 64 ? alignof(T) : 64;
    return {allocate_owned(detail::bytes_of<T>(count), {alignment, true, heap}), count};
  }
  /// Null for zero bytes.
  [[nodiscard]] void* allocate_bytes(std::size_t bytes, const AllocationOptions& options = {}) const;
  /// Keeps the contents, the alignment and the heap. As with realloc, the block may move.
  [[nodiscard]] void* resize(void* block, std::size_t bytes) const;
  /// Frees a block from allocate_bytes() or resize(). With null it only reclaims dropped Buffers.
  void free(void* block) const;

  /// Ordinary memory on this PE's device, not initialised. Not collective.
  template <Copyable T>
  [[nodiscard]] Buffer<T> allocate_local(std::size_t count) const {
    return {allocate_local_bytes(detail::bytes_of<T>(count)), count};
  }
  /// A blocking local copy between any two kinds of memory.
  template <class A, Copyable T = ElementOf<A>>
  void copy(A&& target, ArrayIn<T> source, std::size_t count) const {
    const Operands operands = checked<T>("copy", target, source, count);
    copy_bytes(operands.target, operands.source, operands.bytes);
  }

  void barrier(OnStream on = {}) const { world().barrier(on); }

  /// Throws if the instance has failed. Call it after synchronising a CUDA stream by other means.
  void check() const;
  /// How long each of this PE's waits may last from now on. Zero means for ever.
  void set_timeout(Seconds timeout) const;
  /// The PEs that have ended without closing the instance. The others can form a new one and go on.
  [[nodiscard]] std::vector<int> dead_pes() const;
  /// Makes every wait of this instance fail, on every PE. Any thread may call it.
  void abort(std::string_view reason) const;
  /// Leaves the instance without waiting for any peer's program. Buffers keep their memory until they are
  /// dropped.
  void close() noexcept;

  /// The live instance behind this handle; `call` names the caller in the error if there is none.
  [[nodiscard]] detail::InstanceState& state(const char* call) const;

 private:
  [[nodiscard]] std::shared_ptr<void> allocate_owned(std::size_t bytes,
                                                     const AllocationOptions& options) const;
  [[nodiscard]] std::shared_ptr<void> allocate_local_bytes(std::size_t bytes) const;
  void copy_bytes(void* target, const void* source, std::size_t bytes) const;

  std::unique_ptr<detail::InstanceState> state_;
};

}  // namespace symra
