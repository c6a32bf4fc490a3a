#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <vector>

#include "backend/crossing.hpp"
#include "runtime/context.hpp"

namespace symra::detail {

/// `neighbours` is the team of those of `pes` that are on this host.
std::unique_ptr<Crossing> make_crossing(Context& context, const std::vector<int>& pes, int rank,
                                        const TeamView& neighbours, std::uint64_t name);

/// One member's side of a team. Besides the workspace that collectives run on, it has one in host memory,
/// over which members agree on things; on the CPU the two are the same. A team that spans hosts has only the
/// one in host memory, for the members on this host.
class TeamState {
 public:
  /// A member, and the slot that it has acquired for the team.
  struct Seat {
    int pe;
    int slot;
  };

  /// `last_piece` is at least as high as any flag in the seats' slots. `name` is unique in the instance.
  /// On CUDA, make_device_workspace() must follow.
  TeamState(std::shared_ptr<Context> context, std::vector<Seat> seats, std::uint64_t last_piece,
            std::uint64_t name);
  TeamState(const TeamState&) = delete;
  TeamState& operator=(const TeamState&) = delete;
  ~TeamState();

  /// The highest piece that a slot of this PE has seen.
  static std::uint64_t last_piece_in(const Context& context, int slot);

  void make_device_workspace();

  [[nodiscard]] Context& context() const { return *context_; }
  [[nodiscard]] int rank() const { return view_.rank(); }
  [[nodiscard]] int size() const { return view_.size(); }
  [[nodiscard]] const TeamView& view() const { return view_; }
  /// With members that the host can read.
  [[nodiscard]] const TeamView& host_view() const { return host_view_; }
  /// Whether it ends only with its instance.
  [[nodiscard]] bool is_built_in() const { return next_label_.team < kMaxPes; }

  void end() { ended_.store(true, std::memory_order_relaxed); }
  [[nodiscard]] bool ended() const { return ended_.load(std::memory_order_relaxed); }

  /// Waits for the collectives that are queued.
  void follow_queued() {
    if (has_queued_.load(std::memory_order_relaxed)) [[unlikely]]
      settle();
  }

  /// Runs a collective on the calling thread, after those that are queued.
  void run_on_host(const Work& work) {
    follow_queued();
    run_cpu_lane(host_view_, work, {0, 0, false});
    context_->health().check();
  }

  /// Holds the team's place in line: work put on `queue` during its lifetime follows the team's earlier work,
  /// whichever queue that is on, and precedes its later work.
  class Turn {
   public:
    Turn(TeamState& team, Queue& queue);
    /// Call it when the work has been queued.
    void pass_on();

   private:
    TeamState& team_;
    Queue& queue_;
    std::unique_lock<std::mutex> lock_;
    std::uint64_t capture_;
  };

  /// Runs a collective on the GPU, after those that are queued, and waits for it.
  void run_on_gpu(const Work& work, BufferSizes sizes);
  /// Begins a call that runs on the host. On CUDA it shows a member that is in a collective instead what this
  /// one is doing, and lets earlier kernels finish.
  void open(Operation operation);

  /// Every member's value, by rank. `operation` is what a member that is in another call is told this one is
  /// in.
  template <Copyable T>
  std::vector<T> gather(Operation operation, const T& mine) {
    std::vector<T> all(size());
    gather_bytes(operation, all.data(), &mine, sizeof mine);
    return all;
  }
  /// The arrays are equally long.
  template <Copyable T>
  std::vector<T> gather_arrays(Operation operation, const std::vector<T>& mine) {
    std::vector<T> all(mine.size() * size());
    gather_bytes(operation, all.data(), mine.data(), mine.size() * sizeof(T));
    return all;
  }

  std::vector<std::string> gather_texts(Operation operation, std::string_view mine);

  /// Runs `step` on every member. If it throws an Error on any, the first such is thrown on all.
  void agree(Operation operation, const std::function<void()>& step);
  /// Throws on all members if any has a failure; `failed` says which do, by rank.
  void share_failure(Operation operation, const std::optional<Error>& own,
                     const std::vector<std::uint8_t>& failed);
  /// Gives a span of `segment`, which has a range per member on this host, memory on all of them.
  void commit(Operation operation, Segment& segment, Span span);

 private:
  struct LastUse {
    std::unique_ptr<Marker> marker;
    const Queue* queue = nullptr;
    std::uint64_t capture = 0;
  };

  void gather_bytes(Operation operation, void* all, const void* mine, std::size_t bytes);
  void settle();
  /// Fills in a header for the neighbours' workspaces, at `workspace_of(index)`, and returns the view of it,
  /// given its address.
  TeamView describe_workspaces(TeamHeader& header, TeamHeader* address, const WorkspaceLayout& layout,
                               const std::function<std::byte*(int)>& workspace_of) const;
  /// Turns the views of the neighbours into views of the whole team.
  void span_hosts();
  [[nodiscard]] TeamHeader* header_of(Seat neighbour) const;
  [[nodiscard]] int position_in(const std::vector<Seat>& seats) const;

  std::shared_ptr<Context> context_;
  std::vector<Seat> seats_;
  std::vector<Seat> neighbours_;  ///< The members on this host.
  std::uint64_t first_piece_;
  DescriptorPost::Label next_label_;
  TeamView host_view_{};
  TeamView view_{};
  std::unique_ptr<Segment> device_workspace_;
  std::unique_ptr<Crossing> crossing_;
  std::vector<Member> members_;          ///< Of a team that spans hosts.
  std::shared_ptr<void> device_header_;  ///< Likewise.
  std::atomic<bool> ended_ = false;

  std::mutex order_mutex_;
  std::atomic<bool> has_queued_ = false;
  LastUse last_queued_;
  LastUse last_captured_;
};

}  // namespace symra::detail
