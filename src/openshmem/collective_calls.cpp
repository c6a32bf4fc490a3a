// The collectives' C functions: on a team they return a code, and on an active set they cannot.
#include "openshmem/folds.hpp"

namespace symra::openshmem {
namespace {

using Counts = Members::Counts;

template <class Body>
int on_members(shmem_team_t team, Call call, Body body) {
  return status_of(call.name, [&](Runtime& own) { body(Members(own.teams.entry(team_of(team)))); });
}

template <class Body>
void on_members(ActiveSet set, Call call, Body body) {
  or_end_job(call.name, [&](Runtime& own) { body(Members(own, set)); });
}

// `who` is a team or an active set.

template <class Who>
__attribute__((noinline)) auto run_collect(Who who, const Arrays& arrays, Counts counts, Call call) {
  return on_members(who, call, [&](const Members& members) { collect(members, arrays, counts, call); });
}

template <class Who>
__attribute__((noinline)) auto run_all_to_all(Who who, const Arrays& arrays, std::ptrdiff_t dst,
                                              std::ptrdiff_t sst, Call call) {
  return on_members(who, call, [&](const Members& members) { all_to_all(members, arrays, dst, sst, call); });
}

template <class Who>
__attribute__((noinline)) auto run_reduce(Who who, const Arrays& arrays, const Reduction& reduction,
                                          Reach reach, Call call) {
  return on_members(who, call,
                    [&](const Members& members) { reduce(members, arrays, reduction, reach, call); });
}

int on_collect(shmem_team_t team, void* dest, const void* source, std::size_t count, Call call) {
  return run_collect(team, {dest, source, count}, Counts::unequal, call);
}
void on_collect(void* dest, const void* source, std::size_t count, ActiveSet set, Call call) {
  run_collect(set, {dest, source, count}, Counts::unequal, call);
}

int on_fcollect(shmem_team_t team, void* dest, const void* source, std::size_t count, Call call) {
  return run_collect(team, {dest, source, count}, Counts::equal, call);
}
void on_fcollect(void* dest, const void* source, std::size_t count, ActiveSet set, Call call) {
  run_collect(set, {dest, source, count}, Counts::equal, call);
}

int on_alltoall(shmem_team_t team, void* dest, const void* source, std::size_t count, Call call) {
  return run_all_to_all(team, {dest, source, count}, 1, 1, call);
}
void on_alltoall(void* dest, const void* source, std::size_t count, ActiveSet set, Call call) {
  run_all_to_all(set, {dest, source, count}, 1, 1, call);
}

int on_alltoalls(shmem_team_t team, void* dest, const void* source, std::ptrdiff_t dst, std::ptrdiff_t sst,
                 std::size_t count, Call call) {
  return run_all_to_all(team, {dest, source, count}, dst, sst, call);
}
void on_alltoalls(void* dest, const void* source, std::ptrdiff_t dst, std::ptrdiff_t sst, std::size_t count,
                  ActiveSet set, Call call) {
  run_all_to_all(set, {dest, source, count}, dst, sst, call);
}

__attribute__((noinline)) int on_broadcast(shmem_team_t team, void* dest, const void* source,
                                           std::size_t count, int root, Call call) {
  return on_members(team, call,
                    [&](const Members& members) { broadcast(members, {dest, source, count}, root, call); });
}
void on_broadcast(void* dest, const void* source, std::size_t count, int root, ActiveSet set, Call call) {
  on_members(set, call, [&](const Members& members) {
    // The root's dest stays as it is.
    broadcast(members, {members.rank() == root ? const_cast<void*>(source) : dest, source, count}, root,
              call);
  });
}

std::size_t checked_count(int count, Call call) {
  if (count < 0) call.report(Error(ErrorCode::invalid_argument, "nreduce is negative"));
  return count;
}

#define SYMRA_REDUCTION_FORMS(NAME, OP)                                                                      \
  template <class T>                                                                                         \
  int on_##NAME##_reduce(shmem_team_t team, T* dest, const T* source, std::size_t count, Call call) {        \
    return run_reduce(team, {dest, source, count}, reduction_of<ReduceOp::OP, T, !Number<T>>(), Reach::all,  \
                      call);                                                                                 \
  }                                                                                                          \
  template <class T>                                                                                         \
  void on_##NAME##_to_all(T* dest, const T* source, int count, T* /*work*/, ActiveSet set, Call call) {      \
    run_reduce(set, {dest, source, checked_count(count, call)}, reduction_of<ReduceOp::OP, T>(), Reach::all, \
               call);                                                                                        \
  }

SYMRA_REDUCTION_FORMS(sum, sum)
SYMRA_REDUCTION_FORMS(prod, product)
SYMRA_REDUCTION_FORMS(min, min)
SYMRA_REDUCTION_FORMS(max, max)
SYMRA_REDUCTION_FORMS(and, bit_and)
SYMRA_REDUCTION_FORMS(or, bit_or)
SYMRA_REDUCTION_FORMS(xor, bit_xor)

template <class T>
int on_sum_inscan(shmem_team_t team, T* dest, const T* source, std::size_t count, Call call) {
  return run_reduce(team, {dest, source, count}, reduction_of<ReduceOp::sum, T>(), Reach::up_to_own, call);
}

template <class T>
int on_sum_exscan(shmem_team_t team, T* dest, const T* source, std::size_t count, Call call) {
  return run_reduce(team, {dest, source, count}, reduction_of<ReduceOp::sum, T>(), Reach::before_own, call);
}

void synchronize(const Members& members) { members.barrier(); }

}  // namespace

SYMRA_BEGIN_C_API

SYMRA_SHMEM_COLLECTIVE_CALLS(SYMRA_OPENSHMEM_DEFINE, SYMRA_OPENSHMEM_DEFINE_TWINS, SYMRA_SHMEM_KEEP)

void shmem_barrier_all() {
  or_end_job(__func__, [](Runtime& own) { own.teams.world().barrier(); });
}

void shmem_sync_all() {
  or_end_job(__func__, [](Runtime& own) { own.teams.world().barrier(); });
}

int shmem_team_sync(shmem_team_t team) { return on_members(team, Call{{__func__}}, synchronize); }

void shmem_barrier(int pe_start, int log_pe_stride, int pe_size, long* psync) {
  on_members(ActiveSet{pe_start, log_pe_stride, pe_size, psync}, Call{{__func__}}, synchronize);
}

void shmem_sync(int pe_start, int log_pe_stride, int pe_size, long* psync) {
  on_members(ActiveSet{pe_start, log_pe_stride, pe_size, psync}, Call{{__func__}}, synchronize);
}

SYMRA_PSHMEM_BARRIERS(SYMRA_PSHMEM_ALIAS)
SYMRA_PSHMEM_ALIAS(shmem_sync)

SYMRA_END_C_API

}  // namespace symra::openshmem
