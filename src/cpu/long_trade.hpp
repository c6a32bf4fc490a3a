// A long staged call with equal parts between two members. Each stretch of a cell is refilled as soon as it
// has been read, so the local copying is hidden behind the wait for the peer's cache lines.
#pragma once

#include "cpu/host_slots.hpp"

namespace symra::detail {

inline bool is_long_trade(const TeamView& team, const Work& work) {
  return work.call.part_bytes() > team.geometry.staging_capacity && is_mutual(team, work.call, work.plan) &&
         work.call.receive_counts == nullptr;
}

/// `streams` says that the output bypasses the cache.
[[nodiscard]] bool run_long_trade(Lane<Thread>& lane, const Plan& plan, const Routes& routes, bool streams);

/// Takes the place of a wire, and of the algorithm on it.
template <class G, class Engine>
class LongTrade {
 public:
  LongTrade(Lane<G>& lane, const Engine& engine, const Plan& plan)
      : lane_(lane), engine_(engine), plan_(plan) {}

  [[nodiscard]] bool run(const Routes& routes) const {
    return run_long_trade(lane_, plan_, routes, engine_.outgrows_cache());
  }

 private:
  Lane<G>& lane_;
  const Engine& engine_;
  Plan plan_;
};

}  // namespace symra::detail
