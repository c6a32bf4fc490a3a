// Collectives inside kernels, with the meanings and in-place rules of Team's. Each returns false if the
// instance has failed.
//
// Called with a thread, a warp or a block, a collective joins the block of the same index on every member, so
// blocks run independent collectives on buffers of their own; one group per block may be in a team's at a
// time. Called with the grid, it is one collective, shared among the blocks, that sees what all of them wrote
// before and is complete for all of them after. The members' grids then have the same number of blocks.
#pragma once

#include "symra/kernel/collectives/work.hpp"
#include "symra/kernel/detail/remote.hpp"
#include "symra/kernel/group.hpp"
#ifdef __CUDACC__
#include "symra/kernel/collectives/gpu_engine.hpp"
#endif

namespace symra {

/// Waits for all blocks of this launch, on this PE only. The team lends the counter.
[[nodiscard]] SYMRA_HD inline bool sync(const Grid& grid, const TeamView& team) {
  const Block block = grid.block();
  block.sync();
  bool released = true;
  if (block.is_leader()) {
    // The generation changes only after all have arrived, so each reads the one that it is to wait out.
    detail::TeamHeader& header = *team.header;
    const std::uint64_t generation = detail::load_relaxed(&header.grid_generation);
    if (detail::apply_atomic(AtomicOp::add, &header.grid_arrivals, 1) + 1 ==
        static_cast<unsigned>(block.count())) {
      detail::store_relaxed(&header.grid_arrivals, 0);
      detail::store_release(&header.grid_generation, generation + 1);
    }
    released =
        detail::wait(team.monitor, {detail::Digest::of(detail::Operation::barrier), team.pe_of(team.rank())},
                     [&] { return detail::load_acquire(&header.grid_generation) > generation; });
  }
  return Block::all(released);
}

namespace detail {

template <Family kFamily, Number T, Group G>
SYMRA_INLINE bool run_in_kernel([[maybe_unused]] const G& group, const TeamView& team, const Work& work,
                                Assignment assignment) {
#ifdef __CUDA_ARCH__
  if (team.has_network) [[unlikely]] {
    group.sync();
    const bool joined =
        group.all(!group.is_leader() || join_remotely(team, work.call, work.digest, assignment.lane));
    if (!joined || !team.is_mapped()) return joined;
  }
  std::byte* lane_end =
      team.members[team.rank()].lanes + (assignment.lane + std::size_t{1}) * team.geometry.lane_bytes;
  LaneScratch& scratch = std::same_as<G, Block>
                             ? block_lane_scratch()
                             : *reinterpret_cast<LaneScratch*>(lane_end - kGpuLaneScratchBytes);
  const GpuEngine<T> engine{work.call.op};
  return work.plan.wire == WireKind::packets
             ? run_lane<kFamily, PacketWire>(group, team, scratch, engine, work, assignment)
             : run_lane<kFamily, StagingWire>(group, team, scratch, engine, work, assignment);
#else
  return run_cpu_lane(team, work, assignment);
#endif
}

template <Family kFamily, Number T, GroupOrGrid G>
SYMRA_HD bool collective(const G& group, const TeamView& team, Call call) {
  const Inspection inspection = inspect(call, team.rank(), team.size());
  if (inspection.problem != CallProblem::none) {
    report(team.monitor, FaultKind::bad_call, inspection.digest, kAnyPe,
           static_cast<unsigned>(inspection.problem));
    return false;
  }
  if constexpr (Group<G>) {
    if (group.block_index() >= team.max_blocks()) {
      report(team.monitor, FaultKind::too_many_blocks, inspection.digest, kAnyPe, team.max_blocks());
      return false;
    }
    return run_in_kernel<kFamily, T>(group, team, plan_work(team, call, inspection.digest),
                                     {group.block_index(), 0, false});
  } else {
    const Block block = group.block();
    const Work work = plan_work(team, call, inspection.digest, block.count());
    return sync(group, team) &&
           (block.index() >= work.plan.lanes() ||
            run_in_kernel<kFamily, T>(block, team, work, {block.index(), block.index(), false})) &&
           sync(group, team);
  }
}

template <GroupOrGrid G>
SYMRA_INLINE bool move(const G& group, const TeamView& team, const Call& call) {
  return collective<Family::moves, std::uint8_t>(group, team, call);
}

template <GroupOrGrid G, Copyable T>
SYMRA_INLINE bool move_equal_parts(const G& group, const TeamView& team, Operation operation, T* output,
                                   const T* input, std::size_t count, int root) {
  return detail::move(group, team,
                      {operation, unit_type_of<T>(), {}, root, units_of<T>(count), output, input});
}

template <GroupOrGrid G, Number T>
SYMRA_INLINE bool move_unequal_parts(const G& group, const TeamView& team, Operation operation, T* output,
                                     const std::size_t* receive_counts, const T* input,
                                     const std::size_t* send_counts) {
  return detail::move(group, team,
                      {operation, data_type_of<T>(), {}, 0, 0, output, input, receive_counts, send_counts});
}

template <GroupOrGrid G, Number T>
SYMRA_INLINE bool reduction(const G& group, const TeamView& team, Operation operation, T* output,
                            const T* input, std::size_t count, ReduceOp op, int root) {
  return collective<Family::reductions, T>(group, team,
                                           {operation, data_type_of<T>(), op, root, count, output, input});
}

}  // namespace detail

/// Completes the group's earlier puts, and returns once every member has done so.
template <GroupOrGrid G>
[[nodiscard]] SYMRA_INLINE bool barrier(const G& group, const TeamView& team) {
  return detail::move(group, team, {detail::Operation::barrier});
}

template <GroupOrGrid G, Number T>
[[nodiscard]] SYMRA_INLINE bool allreduce(const G& group, const TeamView& team, T* output, const T* input,
                                          std::size_t count, ReduceOp op = ReduceOp::sum) {
  return detail::reduction(group, team, detail::Operation::allreduce, output, input, count, op, 0);
}

template <GroupOrGrid G, Number T>
[[nodiscard]] SYMRA_INLINE bool reduce(const G& group, const TeamView& team, Value<T>* output, const T* input,
                                       std::size_t count, ReduceOp op, int root) {
  return detail::reduction(group, team, detail::Operation::reduce, output, input, count, op, root);
}

template <GroupOrGrid G, Number T>
[[nodiscard]] SYMRA_INLINE bool reduce_scatter(const G& group, const TeamView& team, T* output,
                                               const T* input, std::size_t count,
                                               ReduceOp op = ReduceOp::sum) {
  return detail::reduction(group, team, detail::Operation::reduce_scatter, output, input, count, op, 0);
}

template <GroupOrGrid G, Copyable T>
[[nodiscard]] SYMRA_INLINE bool all_gather(const G& group, const TeamView& team, T* output, const T* input,
                                           std::size_t count) {
  return detail::move_equal_parts(group, team, detail::Operation::all_gather, output, input, count, 0);
}

/// `counts` has one entry per member.
template <GroupOrGrid G, Number T>
[[nodiscard]] SYMRA_INLINE bool all_gather_uneven(const G& group, const TeamView& team, T* output,
                                                  const T* input, const std::size_t* counts) {
  return detail::move_unequal_parts(group, team, detail::Operation::all_gather_uneven, output, counts, input,
                                    nullptr);
}

template <GroupOrGrid G, Copyable T>
[[nodiscard]] SYMRA_INLINE bool all_to_all(const G& group, const TeamView& team, T* output, const T* input,
                                           std::size_t count) {
  return detail::move_equal_parts(group, team, detail::Operation::all_to_all, output, input, count, 0);
}

template <GroupOrGrid G, Number T>
[[nodiscard]] SYMRA_INLINE bool all_to_all_uneven(const G& group, const TeamView& team, T* output,
                                                  const std::size_t* receive_counts, const T* input,
                                                  const std::size_t* send_counts) {
  return detail::move_unequal_parts(group, team, detail::Operation::all_to_all_uneven, output, receive_counts,
                                    input, send_counts);
}

template <GroupOrGrid G, Copyable T>
[[nodiscard]] SYMRA_INLINE bool broadcast(const G& group, const TeamView& team, T* output,
                                          const Value<T>* input, std::size_t count, int root) {
  return detail::move_equal_parts(group, team, detail::Operation::broadcast, output, input, count, root);
}

}  // namespace symra
