#include "perf/kernels.hpp"

#include "base/module.hpp"
#include "symra/kernel/signal.hpp"
#include "symra/launch.hpp"

namespace symra::perf {
namespace {

struct KernelPort {
  SYMRA_INLINE void put(std::byte* target, const std::byte* source, std::size_t bytes) const {
    if (lane.names_link) return put_nbi(block, view, target, source, bytes, peer, lane.link);
    put_nbi(block, view, target, source, bytes, peer);
  }

  SYMRA_INLINE void get(std::byte* target, const std::byte* source, std::size_t bytes) const {
    if (lane.names_link) return get_nbi(block, view, target, source, bytes, peer, lane.link);
    get_nbi(block, view, target, source, bytes, peer);
  }

  SYMRA_INLINE void complete() const { lane.quiets ? quiet(block, view) : fence(block); }

  SYMRA_INLINE void put_signal(std::byte* target, const std::byte* source, std::size_t bytes,
                               std::uint64_t trip) const {
    // A kernel's put_signal cannot name a link.
    if (lane.link == Link::mapped || !is_mapped(view, peer))
      return symra::put_signal(block, view, target, source, bytes, trips, trip, SignalOp::set, peer);
    put(target, source, bytes);
    signal(block, view, trips, trip, SignalOp::set, peer);
  }

  [[nodiscard]] SYMRA_INLINE bool wait(std::uint64_t trip) const {
    return wait_until(block, view, trips, Compare::ge, trip, peer);
  }

  const Block& block;
  const View& view;
  Lane lane;
  int peer;
  std::uint64_t* trips;
};

SYMRA_HD void drive_blocks(Block block, View view, Traffic traffic, BlockArrays arrays) {
  const int index = block.index();
  const KernelPort port{block, view, arrays.lanes[index], traffic.peer, &arrays.trips[index].value};

  // The blocks start together.
  std::uint64_t* started = &arrays.started->value;
  signal(block, view, started, 1, SignalOp::add, view.pe());
  if (!wait_until(block, view, started, Compare::ge, (traffic.round + 1) * block.count())) return;

  const Interval interval = drive(port, traffic, port.lane);
  if (block.is_leader()) arrays.intervals[index] = interval;
}

void queue_round(Stream& stream, const Instance& instance, const Traffic& traffic, int blocks,
                 const BlockArrays& arrays) {
  launch<drive_blocks>(stream, {.blocks = blocks}, instance, traffic, arrays);
}

}  // namespace

SYMRA_MODULE(Kernels){queue_round};

}  // namespace symra::perf
