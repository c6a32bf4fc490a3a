// The algorithms that read and write the members' own buffers in the heap. The exchange of headers says that
// every buffer is ready, and a closing round that no one touches another's any more.
#pragma once

#include "symra/kernel/collectives/wired.hpp"

namespace symra::detail {

/// Which buffers peers can use in place.
struct Reach {
  bool input;
  bool output;

  [[nodiscard]] SYMRA_INLINE bool suffices_for(Operation operation, int size) const {
    if (operation == Operation::reduce_scatter) return input;
    if (operation == Operation::broadcast) return output && (input || size == 2);
    return reduces(operation) ? input && output : input || output;
  }
};

/// Tells the peers where this member's buffers are, if they may use them, and returns whether they may.
template <Group G, class Engine>
SYMRA_INLINE Reach offer_buffers(Lane<G>& lane, const Engine& engine, const Routes& routes,
                                 const Plan& plan) {
  const TeamView& team = lane.team;
  const std::uint64_t input = routes.has_input() ? address_of(routes.input()) - address_of(team.heap) : 0;
  const std::uint64_t output = routes.has_output() ? address_of(routes.output()) - address_of(team.heap) : 0;
  // In place, this member would overwrite parts that others have yet to read.
  const bool overwrites = routes.splits_input() && input == output &&
                          (routes.operation() != Operation::reduce_scatter || lane.rank() != 0);
  const bool willing = !plan.declines_direct && !overwrites;
  // With a single sender and receiver, sharing the work gains less than a distant reader costs the next
  // write.
  const bool is_sole_sender = lane.size() == 2 && has_root(routes.operation()) &&
                              (lane.rank() == routes.root()) == (routes.operation() == Operation::broadcast);
  const bool sends_alone =
      is_sole_sender && team.algorithm == Algorithm::automatic && engine.has_distant_readers();
  const Reach reach{willing && !sends_alone && input < team.heap_stride,
                    willing && output < team.heap_stride};
  lane.post_notes([&](int peer) {
    return Notes{reach.input ? input + routes.outgoing(peer).offset : Notes::kPrivate,
                 reach.output ? output + routes.incoming(peer).offset : Notes::kPrivate, routes.part_bytes()};
  });
  return reach;
}

/// Turns the notes into addresses, and returns what all members offered. The sources are by rank, which fixes
/// the order of a sum; the targets start with this member's.
template <Group G>
SYMRA_INLINE Reach collect_offers(Lane<G>& lane, const Routes& routes) {
  LaneScratch& scratch = lane.scratch;
  Reach reach{true, true};
  for (const std::size_t distance : lane.duties(lane.size())) {
    const int peer = lane.peer_at(static_cast<int>(distance));
    const Notes notes = lane.notes_of(peer);
    reach.input &= notes.input != Notes::kPrivate;
    reach.output &= notes.output != Notes::kPrivate;
    if (distance == 0) {
      scratch.sources[peer] = routes.input() + routes.outgoing(peer).offset;
      scratch.targets[0] = routes.output() + routes.incoming(peer).offset;
    } else {
      scratch.sources[peer] = notes.input != Notes::kPrivate ? scratch.heaps[peer] + notes.input : nullptr;
      scratch.targets[distance] =
          notes.output != Notes::kPrivate ? scratch.heaps[peer] + notes.output : nullptr;
    }
  }
  return {lane.group.all(reach.input), lane.group.all(reach.output)};
}

/// Each member reduces its share of everyone's input and writes it to every output that wants it.
template <Group G, class Engine>
SYMRA_INLINE void reduce_directly(Lane<G>& lane, const Engine& engine, const Routes& routes) {
  Operands operands{lane.scratch.sources, lane.size(), lane.scratch.targets, 1, {0, routes.part_bytes()}};
  operands.slice = lane.slice();
  operands.slices = routes.slices();
  if (routes.operation() != Operation::reduce_scatter)
    operands.span = operands.span.share(lane.rank(), lane.size());
  if (routes.operation() == Operation::allreduce) operands.target_count = lane.size();
  if (routes.operation() == Operation::reduce) {
    operands.targets += routes.root() - lane.rank() + (routes.root() < lane.rank() ? lane.size() : 0);
    operands.first_is_own = routes.has_output();
  }
  engine.reduce(lane.group, operands);
}

template <Group G, class Engine>
SYMRA_INLINE void move_directly(Lane<G>& lane, const Engine& engine, const Routes& routes, Reach reach) {
  LaneScratch& scratch = lane.scratch;
  const bool pushes = reach.output;  // Writes are posted, while reads wait for the round trip.
  if (routes.operation() == Operation::broadcast && reach.input) {
    // Every member helps, so that the root is not the bottleneck.
    const Span share = routes.slice({0, routes.part_bytes()}).share(lane.rank(), lane.size());
    return engine.fan_out(lane.group,
                          {scratch.sources + routes.root(), 1, scratch.targets, lane.size(), share});
  }
  if (pushes && !routes.splits_input()) {
    const Span slice = routes.slice(routes.outgoing(lane.rank()));
    return engine.fan_out(lane.group,
                          {scratch.sources + lane.rank(), 1, scratch.targets, lane.size(), slice});
  }
  SYMRA_NO_UNROLL
  for (int distance = 0; distance < lane.size(); ++distance) {
    const int peer = lane.peer_at(distance);
    const Span part = pushes ? routes.outgoing(peer) : routes.incoming(peer);
    const Span slice = routes.slice({0, part.bytes});
    std::byte* target = pushes ? scratch.targets[distance] : routes.output() + part.offset;
    const std::byte* source = pushes ? routes.input() + part.offset : scratch.sources[peer];
    if (pushes && distance != 0) {
      engine.publish(lane.group, target + slice.offset, source + slice.offset, slice.bytes);
    } else if (target != source) {
      engine.copy(lane.group, target + slice.offset, source + slice.offset, slice.bytes);
    }
  }
}

}  // namespace symra::detail
