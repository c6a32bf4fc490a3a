// One lane's share of a collective, from its header to its last piece.
#pragma once

#include "symra/kernel/collectives/direct.hpp"

namespace symra::detail {

template <Family kFamily, Group G, class Engine>
SYMRA_INLINE bool go_direct(Lane<G>& lane, const Engine& engine, const Routes& routes, Reach reach) {
  if constexpr (kFamily == Family::reductions) {
    reduce_directly(lane, engine, routes);
  } else {
    move_directly(lane, engine, routes, reach);
  }
  return lane.meet();
}

template <Family kFamily, class Wire, Group G, class Engine>
SYMRA_INLINE bool follow_plan(Lane<G>& lane, const Engine& engine, const Work& work) {
  constexpr bool kMayGoDirect = !std::same_as<Wire, PacketWire<G, Engine>>;
  const Plan& plan = work.plan;
  if (kFamily == Family::moves && work.call.operation == Operation::barrier) return lane.meet();
  const Routes routes(lane, work.call, plan);
  if (lane.size() == 1) {
    copy_own_part(lane, engine, routes, 0, SIZE_MAX);
    return true;
  }
  // A member whose own buffers rule out the direct path starts on the wire without waiting to hear the
  // others.
  if ((kMayGoDirect || kFamily == Family::moves) && plan.exchanges_notes &&
      offer_buffers(lane, engine, routes, plan).suffices_for(routes.operation(), lane.size())) {
    if constexpr (kMayGoDirect) {
      if (!lane.exchange_headers()) return false;
      if (const Reach reach = collect_offers(lane, routes);
          reach.suffices_for(routes.operation(), lane.size())) {
        return go_direct<kFamily>(lane, engine, routes, reach);
      }
    }
  }
  const Wire wire(lane, engine, plan);
  if constexpr (requires { wire.run(routes); }) {
    return wire.run(routes);
  } else if constexpr (kFamily == Family::moves) {
    return move_over_wire(lane, engine, wire, routes);
  } else {
    return plan.two_hop ? reduce_in_two_hops(lane, wire, routes) : reduce_in_one_hop(lane, wire, routes);
  }
}

/// False if the instance has failed.
template <Family kFamily, template <class, class> class Wire, Group G, class Engine>
SYMRA_INLINE bool run_lane(const G& group, const TeamView& team, LaneScratch& scratch, const Engine& engine,
                           const Work& work, Assignment assignment) {
  Lane<G> lane(group, team, scratch, assignment, work.call, work.digest);
  if (!lane.enter() || !follow_plan<kFamily, Wire<G, Engine>>(lane, engine, work)) return false;
  lane.leave();
  return true;
}

}  // namespace symra::detail
