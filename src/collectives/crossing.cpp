// Where a collective on the CPU learns whether it needs the network.
#include "backend/crossing.hpp"

#include <bit>
#include <optional>

#include "collectives/spread_call.hpp"
#include "cpu/backend.hpp"
#include "runtime/team_state.hpp"

namespace symra::detail {
namespace {

class HostCrossing final : public Crossing {
 public:
  HostCrossing(Context& context, Grouping members, const TeamView& neighbours, std::uint64_t name)
      : context_(context),
        members_(std::move(members)),
        neighbours_(neighbours),
        name_(name),
        lanes_(neighbours.max_blocks()) {}

  bool run(const Call& call, Digest digest, int lane) noexcept override {
    Monitor* monitor = neighbours_.monitor;
    LaneState& state = lanes_[lane];
    // A call that fails leaves the lane in use, so a PE that has fallen out of step sends nothing again.
    if (load_relaxed(&monitor->broken) != 0 || state.in_use.exchange(true, std::memory_order_acquire)) {
      report(monitor, FaultKind::team_busy, digest);
      return false;
    }

    try {
      if (!state.kept) state.kept.emplace(SpreadLane{{*context_.network(), (name_ * kMaxLanes) + lane}});
      if (!SpreadCall(members_, neighbours_, *state.kept, lane, call, digest).run()) return false;
    } catch (const std::bad_alloc&) {
      context_.health().fail(
          {ErrorCode::out_of_memory, "there is no memory for a collective's way between hosts"});
      context_.network()->halt();
      return false;
    }
    state.in_use.store(false, std::memory_order_release);
    return true;
  }

  // Room that has been outgrown stays, since graphs may have captured it.
  std::byte* stage(std::size_t bytes) override {
    if (staging_.empty() || staging_.back().bytes < bytes) {
      // Pinning may wait for a running call, whose proxy needs the lock.
      Staging room{allocate_shared_with(context_.gpu(), std::bit_ceil(bytes)), std::bit_ceil(bytes)};
      const std::lock_guard lock(staging_mutex_);
      staging_.push_back(std::move(room));
    }
    return static_cast<std::byte*>(staging_.back().memory.get());
  }

  [[nodiscard]] bool is_staged(const void* buffer) const override {
    const std::lock_guard lock(staging_mutex_);
    return std::ranges::any_of(staging_, [&](const Staging& room) {
      return address_of(buffer) - address_of(room.memory.get()) < room.bytes;
    });
  }

 private:
  struct Staging {
    std::shared_ptr<void> memory;
    std::size_t bytes;
  };

  struct LaneState {
    std::atomic<bool> in_use = false;
    std::optional<SpreadLane> kept;
  };

  Context& context_;
  const Grouping members_;
  const TeamView neighbours_;
  const std::uint64_t name_;
  std::vector<LaneState> lanes_;
  mutable std::mutex staging_mutex_;
  std::vector<Staging> staging_;
};

}  // namespace

std::unique_ptr<Crossing> make_crossing(Context& context, const std::vector<int>& pes, int rank,
                                        const TeamView& neighbours, std::uint64_t name) {
  std::vector<int> hosts(pes.size());
  std::ranges::transform(pes, hosts.begin(), [&](int pe) { return context.hosts().host_of(pe); });
  return std::make_unique<HostCrossing>(context, Grouping(pes, hosts, rank), neighbours, name);
}

bool run_across_hosts(Crossing& crossing, const Call& call, Digest digest, int lane) noexcept {
  return crossing.run(call, digest, lane);
}

bool run_cpu_lane(const TeamView& team, const Work& work, Assignment assignment) {
  if (team.has_network) [[unlikely]] {
    const bool joined = join_remotely(team, work.call, work.digest, assignment.lane);
    if (!joined || !team.is_mapped()) return joined;
  }
  return run_mapped_lane(team, work, assignment);
}

}  // namespace symra::detail
