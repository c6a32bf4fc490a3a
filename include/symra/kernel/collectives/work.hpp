#pragma once

#include "symra/kernel/collectives/plan.hpp"

namespace symra::detail {

/// The paths that an instantiation contains. A GPU kernel with fewer of them needs fewer registers.
enum class Family : std::uint8_t { moves, reductions };

/// A checked call and its plan.
struct Work {
  Call call;
  Digest digest;
  Plan plan;
};

/// `blocks` is how many blocks each member can give the call.
SYMRA_INLINE Work plan_work(const TeamView& team, const Call& call, Digest digest, int blocks = 1) {
  const Plan plan = choose(team, call, blocks);
  return {call, digest.with_lane_shift(plan.lane_shift), plan};
}

/// Which lane a group runs, and which of the call's slices it takes there.
struct Assignment {
  int lane;
  int slice;
  /// The call is all that its kernel does, so its header needs no fence to publish the buffers.
  bool at_kernel_start;

  const void* first_word = nullptr;
  bool is_step = false;  ///< Part of a collective across hosts, which the profiler counts as a whole.
};

/// Runs one lane on the calling thread. False if the instance has failed.
SYMRA_API bool run_cpu_lane(const TeamView& team, const Work& work, Assignment assignment);

}  // namespace symra::detail
