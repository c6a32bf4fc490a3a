#pragma once

#include <sys/types.h>

#include <atomic>
#include <optional>

#include "bootstrap/rendezvous.hpp"
#include "links/descriptor_post.hpp"
#include "links/host_mapping.hpp"
#include "runtime/health.hpp"
#include "runtime/heap.hpp"
#include "runtime/router.hpp"
#include "runtime/team_slots.hpp"

namespace symra::detail {

class Proxy;
class Roster;

/// The memory and threads of one PE of an instance. Teams, streams and buffers share it, so whatever they
/// still point to stays mapped after the instance is closed.
class Context : public std::enable_shared_from_this<Context> {
 public:
  static std::shared_ptr<Context> open(const Settings& settings, const Membership& membership,
                                       Rendezvous& rendezvous);

  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  /// Once every PE has opened its own.
  void start_watching();
  /// Completes this PE's puts, and then tells the peers that it has gone.
  void close() noexcept;

  [[nodiscard]] int pe() const { return pe_; }
  [[nodiscard]] int pe_count() const { return pe_count_; }
  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] Backend& backend() const { return *backend_; }
  /// Null on the CPU.
  [[nodiscard]] Gpu* gpu() const { return gpu_.get(); }
  /// -1 on the CPU.
  [[nodiscard]] int gpu_index() const { return gpu_ ? gpu_->index() : -1; }
  [[nodiscard]] const HostMap& hosts() const { return hosts_; }
  /// Null unless the instance has a network link.
  [[nodiscard]] Network* network() const { return network_.get(); }
  [[nodiscard]] Router& router() const { return *router_; }
  [[nodiscard]] Health& health() const { return *health_; }
  [[nodiscard]] TeamSlots& slots() const { return *slots_; }
  [[nodiscard]] const MemoryFile& control_file() const { return *control_file_; }
  /// This PE's share of the cores that it may run on.
  [[nodiscard]] int cores() const { return cores_; }
  [[nodiscard]] bool shares_cores() const { return shares_cores_; }
  [[nodiscard]] DescriptorPost& post() const { return *post_; }
  [[nodiscard]] const WorkspaceLayout& cuda_layout() const { return cuda_layout_; }
  /// The one that kernels use.
  [[nodiscard]] Monitor* monitor() const { return monitor_; }
  [[nodiscard]] View view() const;

  [[nodiscard]] std::span<const HeapKind> heap_kinds() const;
  [[nodiscard]] Heap& heap(HeapKind kind) const { return *heaps_[gpu_ ? static_cast<int>(kind) : 0]; }
  /// Throws unless `pe` is in the instance and the range is in either heap.
  void check_remote(const void* address, std::size_t bytes, int pe) const;
  /// A buffer that starts in a heap must end in it.
  void check_buffer(const void* address, std::size_t bytes) const {
    const Window* heaps = health_->status().heaps;
    if (bytes == 0 || (!gpu_ && heaps[0].find(address, bytes, pe_) != nullptr)) return;
    if (heaps[0].reserves(address) || heaps[1].reserves(address)) check_remote(address, bytes, pe_);
  }
  /// As check_buffer(), and refuses null and a size that has overflowed.
  void check_local(const void* address, std::size_t bytes) const;
  void check_copy(const void* target, const void* source, std::size_t bytes) const {
    for (const void* address : {target, source}) check_local(address, bytes);
  }
  void check_atomics(const void* word, int pe) const;

  /// On CUDA, waits for the default stream.
  void follow_default_stream() const;

  /// Holds memory that kernels may use for as long as any can run.
  void* keep(std::shared_ptr<void> memory) { return kept_.emplace_back(std::move(memory)).get(); }

  /// Tells apart the teams that this PE leads.
  std::uint64_t next_team_number() { return teams_made_++; }

  /// Returns the thread that was capturing before, if any.
  std::thread::id set_capturing(std::thread::id thread) { return capturing_.exchange(thread); }
  /// For calls that would run now, unrecorded, although their thread is capturing a graph.
  void refuse_if_capturing() const {
    if (capturing_.load(std::memory_order_relaxed) != std::thread::id()) [[unlikely]]
      refuse_capturing_thread();
  }

  /// A forked child has none of the threads, and must not speak for its parent.
  [[nodiscard]] bool is_in_forked_child() const;

 private:
  // These are in context_opening.cpp.
  Context(Settings settings, HostMap hosts);
  void connect(Rendezvous& rendezvous);
  void open_gpu_heap(const Roster& roster);
  void open_network(Rendezvous& rendezvous, WaitPace pace);
  void make_kernel_monitor();

  /// This PE's own copy of a range, or null if any of it is not allocated.
  [[nodiscard]] std::byte* find_allocated(HeapKind kind, Span span) const;
  void refuse_capturing_thread() const;

  const Settings settings_;
  const HostMap hosts_;
  const int pe_;
  const int pe_count_;
  const pid_t process_;
  std::shared_ptr<Gpu> gpu_;
  std::shared_ptr<Backend> backend_;
  std::optional<MemoryFile> control_file_;
  std::shared_ptr<HostMapping> mapping_;
  std::unique_ptr<Health> health_;
  std::unique_ptr<TeamSlots> slots_;
  std::unique_ptr<DescriptorPost> post_;
  std::vector<std::shared_ptr<void>> kept_;
  Monitor* monitor_ = nullptr;
  WorkspaceLayout cuda_layout_{};
  AtomicReach atomics_;
  int cores_ = 1;
  bool shares_cores_ = false;
  std::unique_ptr<Heap> heaps_[2];
  std::unique_ptr<Network> network_;
  std::unique_ptr<Proxy> proxy_;
  std::unique_ptr<Router> router_;
  std::atomic<std::uint64_t> teams_made_ = 0;
  std::atomic<std::thread::id> capturing_;
};

/// Lets go without destroying: in a forked child the destructor would act for the parent, or wait for its
/// threads.
template <class T>
void abandon(std::unique_ptr<T>& object) {
  [[maybe_unused]] const T* left_alone = object.release();
}

}  // namespace symra::detail
