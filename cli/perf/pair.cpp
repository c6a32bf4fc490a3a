#include "perf/pair.hpp"

#include <algorithm>
#include <future>
#include <latch>
#include <optional>

#include "base/module.hpp"
#include "perf/kernels.hpp"
#include "symra/instance.hpp"

namespace symra::perf {
namespace {

/// A round's calls have slots of their own up to this much, which is more than a cache holds.
constexpr std::size_t kMostSlotBytes = std::size_t{128} << 20;

struct HostPort {
  void put(std::byte* target, const std::byte* source, std::size_t bytes) const {
    if (!route) return instance.put_nbi(target, source, bytes, peer);
    blocks ? instance.put(target, source, bytes, peer, *route)
           : instance.put_nbi(target, source, bytes, peer, *route);
  }

  void get(std::byte* target, const std::byte* source, std::size_t bytes) const {
    if (!route) return instance.get_nbi(target, source, bytes, peer);
    blocks ? instance.get(target, source, bytes, peer, *route)
           : instance.get_nbi(target, source, bytes, peer, *route);
  }

  void complete() const {
    if (quiets) instance.quiet();
  }

  void put_signal(std::byte* target, const std::byte* source, std::size_t bytes, std::uint64_t trip) const {
    route ? instance.put_signal(target, source, bytes, trips, trip, SignalOp::set, peer, *route)
          : instance.put_signal(target, source, bytes, trips, trip, SignalOp::set, peer);
  }

  [[nodiscard]] bool wait(std::uint64_t trip) const {
    return instance.wait_until(trips, Compare::ge, trip, peer) >= trip;
  }

  const Instance& instance;
  int peer;
  std::optional<Route> route;
  bool blocks;
  bool quiets;
  std::uint64_t* trips;
};

Route striped_route(const Path& path) {
  if (path.ratio.empty()) return Route::measured();
  Route route = Route::striped(0, 0);
  for (std::size_t i = 0; i < path.links.size(); ++i)
    route.shares.at(static_cast<std::size_t>(path.links[i])) = path.ratio[i];
  return route;
}

/// Runs each lane on a thread, the first on the caller's. A stripe is one lane, since the library cuts it.
class HostDriver {
 public:
  HostDriver(const Instance& instance, const Case& what, const Traffic& traffic, Sharing /*sharing*/)
      : instance_(instance), trips_(instance.allocate<Counter>(1)) {
    const Path& path = what.path;
    if (traffic.pace == Pace::one_by_one) {
      stripe_ = striped_route(path);
      lanes_ = {{path.links.front(), true, true, 0, traffic.slot_bytes, what.calls}};
    } else {
      lanes_ = cut_lanes(path, traffic, what.calls, 1, Sharing::bytes);
    }
  }

  RoundTimes run(const Traffic& traffic) {
    std::vector<Interval> intervals(lanes_.size());
    std::latch started(std::ssize(lanes_));
    const auto run_lane = [&](std::size_t index) {
      const HostPort port = port_for(lanes_[index], traffic.peer);
      started.arrive_and_wait();
      intervals[index] = drive(port, traffic, lanes_[index]);
    };
    std::vector<std::future<void>> others;
    for (std::size_t index = 1; index < lanes_.size(); ++index)
      others.push_back(std::async(std::launch::async, run_lane, index));
    run_lane(0);
    for (std::future<void>& other : others) other.get();
    return summarise(lanes_, intervals);
  }

 private:
  /// Calls block where no quiet() follows, and in a stripe, since only a blocking call measures a route.
  [[nodiscard]] HostPort port_for(const Lane& lane, int peer) const {
    std::optional<Route> route = stripe_;
    if (!route && lane.names_link) route = lane.link;
    return {instance_, peer, route, stripe_ || !lane.quiets, lane.quiets, &trips_[0].value};
  }

  const Instance& instance_;
  Buffer<Counter> trips_;
  std::optional<Route> stripe_;
  std::vector<Lane> lanes_;
};

/// Runs each lane as a block of one kernel.
class KernelDriver {
 public:
  KernelDriver(const Instance& instance, const Case& what, const Traffic& traffic, Sharing sharing)
      : instance_(instance),
        lanes_(cut_lanes(what.path, traffic, what.calls, what.path.blocks, sharing)),
        device_lanes_(instance.allocate_local<Lane>(lanes_.size())),
        device_intervals_(instance.allocate_local<Interval>(lanes_.size())),
        trips_(instance.allocate<Counter>(lanes_.size())),
        started_(instance.allocate<Counter>(1)),
        stream_(instance) {
    instance.copy(device_lanes_.data(), lanes_.data(), lanes_.size());
  }

  RoundTimes run(const Traffic& traffic) {
    kernels_.drive(stream_, instance_, traffic, static_cast<int>(lanes_.size()),
                   {device_lanes_.data(), trips_.data(), started_.data(), device_intervals_.data()});
    stream_.synchronize();
    std::vector<Interval> intervals(lanes_.size());
    instance_.copy(intervals.data(), device_intervals_.data(), intervals.size());
    return summarise(lanes_, intervals);
  }

 private:
  const Instance& instance_;
  const Kernels& kernels_ = detail::module<Kernels>();
  std::vector<Lane> lanes_;
  Buffer<Lane> device_lanes_;
  Buffer<Interval> device_intervals_;
  Buffer<Counter> trips_;
  Buffer<Counter> started_;
  Stream stream_;
};

/// Only PE 0's times count.
template <class Driver>
Transfer::TimedRound rounds_of(const Instance& instance, const Case& what, Traffic traffic, Sharing sharing) {
  const auto driver = std::make_shared<Driver>(instance, what, traffic, sharing);
  const bool answers = traffic.pace == Pace::ping_pong && instance.pe() == what.path.peer;
  return [driver, traffic, answers](std::byte* output, const std::byte* input) mutable {
    traffic.output = output;
    traffic.input = input;
    const RoundTimes times = traffic.serves || answers ? driver->run(traffic) : RoundTimes{};
    ++traffic.round;
    return traffic.serves ? times : RoundTimes{};
  };
}

}  // namespace

Transfer pair_transfer(const Instance& instance, const Case& what, PairOperation operation,
                       std::size_t count) {
  const int pe = instance.pe();
  const int peer = what.path.peer;
  const int sender = operation.gets ? peer : 0;
  const int receiver = operation.gets ? 0 : peer;
  const std::size_t slot_bytes = count * size_of(what.type);
  const std::size_t slots =
      std::clamp<std::size_t>(kMostSlotBytes / std::max<std::size_t>(slot_bytes, 1), 1, what.calls);

  Transfer transfer{.moved = count,
                    .capacity = slots * count,
                    .input_count = pe == sender ? slots * count : 0,
                    .remote_input = operation.gets,
                    .remote_output = !operation.gets};
  if (pe == receiver || (pe == sender && operation.pace == Pace::ping_pong))
    transfer.parts = {{0, transfer.capacity, sender}};

  const Traffic traffic{operation.pace,     operation.gets,     slot_bytes,
                        slots * slot_bytes, pe == 0 ? peer : 0, pe == 0};
  transfer.timed_round = what.path.origin == Origin::host
                             ? rounds_of<HostDriver>(instance, what, traffic, operation.sharing)
                             : rounds_of<KernelDriver>(instance, what, traffic, operation.sharing);
  return transfer;
}

}  // namespace symra::perf
