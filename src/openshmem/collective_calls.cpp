// The collectives' C functions, which hand a call to the C++ API where its members are a team that has it.
//
// `who` is a team, on which a call returns a code, or an active set, on which it cannot. The functions that
// are not inlined take no more arguments than there are registers for, so that an entry point only jumps to
// them.
#include "openshmem/collectives.hpp"
#include "openshmem/folds.hpp"

namespace symra::openshmem {
namespace {

template <class Who, class Body>
__attribute__((always_inline)) inline auto on_members(Who who, const char* call, Body body) {
  const auto run = [&](Runtime& own) __attribute__((always_inline)) { body(Members(own, who)); };
  if constexpr (std::same_as<Who, ActiveSet>) {
    or_end_job(call, run);
  } else {
    return status_of(call, run);
  }
}

template <class Who>
__attribute__((noinline)) auto run_broadcast(Who who, void* dest, const void* source, std::size_t bytes,
                                             int root, const char* call) {
  return on_members(who, call, [&](const Members& members) {
    if (members.team() == nullptr) return broadcast_by_gets(members, {dest, source, bytes}, root, call);
    const bool keeps_dest = std::same_as<Who, ActiveSet> && members.rank() == root;
    members.team()->broadcast(Call::in_heap(keeps_dest ? const_cast<void*>(source) : dest),
                              Call::in_heap(source), bytes, DataType::u8, root);
  });
}

auto on_broadcast(auto who, void* dest, const void* source, std::size_t count, int root, Call call) {
  return run_broadcast(who, dest, source, call.bytes(count), root, call.name);
}

__attribute__((noinline)) auto on_collect(auto who, void* dest, const void* source, std::size_t count,
                                          Call call) {
  return on_members(who, call.name, [&](const Members& members) {
    collect(members, {dest, source, call.bytes(count)}, call.name);
  });
}

// The C++ API refuses any count for which the products here would overflow.

__attribute__((noinline)) auto on_fcollect(auto who, void* dest, const void* source, std::size_t count,
                                           Call call) {
  return on_members(who, call.name, [&](const Members& members) {
    const Team* team = members.team();
    const std::size_t bytes = call.bytes(count);
    if (team == nullptr) return fcollect_by_puts(members, {dest, source, bytes}, call.name);
    move_on_team({dest, bytes * members.size(), source, bytes}, bytes * members.rank(), call.name,
                 [=](void* to, const void* from) { team->all_gather(to, from, bytes, DataType::u8); });
  });
}

__attribute__((noinline)) auto on_alltoall(auto who, void* dest, const void* source, std::size_t count,
                                           Call call) {
  return on_members(who, call.name, [&](const Members& members) {
    const Team* team = members.team();
    const std::size_t bytes = call.bytes(count);
    if (team == nullptr) return all_to_all_strided(members, {dest, source, bytes}, 1, 1, call);
    const std::size_t total = bytes * members.size();
    move_on_team({dest, total, source, total}, 0, call.name,
                 [=](void* to, const void* from) { team->all_to_all(to, from, bytes, DataType::u8); });
  });
}

__attribute__((noinline)) auto on_alltoalls(auto who, void* dest, const void* source, std::ptrdiff_t dst,
                                            std::ptrdiff_t sst, std::size_t count, Call call) {
  if (dst == 1 && sst == 1) return on_alltoall(who, dest, source, count, call);
  return on_members(who, call.name, [&](const Members& members) {
    all_to_all_strided(members, {dest, source, call.bytes(count)}, dst, sst, call);
  });
}

/// A reduction as the C++ API names it.
struct Arithmetic {
  DataType type;
  ReduceOp op;
};

__attribute__((noinline)) int run_allreduce(shmem_team_t team, void* dest, const void* source,
                                            std::size_t count, Arithmetic arithmetic, const char* call) {
  return on_members(team, call, [&](const Members& members) {
    members.team()->allreduce(Call::in_heap(dest), Call::in_heap(source), count, arithmetic.type,
                              arithmetic.op);
  });
}

__attribute__((noinline)) auto run_reduce(auto who, const Arrays& arrays, const Reduction& reduction,
                                          Reach reach, const char* call) {
  return on_members(who, call, [&](const Members& members) {
    if (members.team() == nullptr || !reduction.type || reach != Reach::all)
      return reduce_by_folding(members, arrays, reduction.fold, reach, call);
    const std::size_t count = arrays.bytes >> std::countr_zero(size_of(*reduction.type));
    members.team()->allreduce(Call::in_heap(arrays.target), Call::in_heap(arrays.source), count,
                              *reduction.type, reduction.op);
  });
}

/// A number takes the shorter way, and so needs no fold of its own.
template <ReduceOp kOp, class T>
int reduce_on_team(shmem_team_t team, T* dest, const T* source, std::size_t count, Call call) {
  if constexpr (Number<T>) {
    return run_allreduce(team, dest, source, count, {data_type_of<T>(), kOp}, call.name);
  } else {
    return run_reduce(team, {dest, source, call.bytes(count)}, reduction_of<kOp, T>(), Reach::all, call.name);
  }
}

std::size_t checked_bytes(int count, Call call) {
  if (count < 0) call.report(Error(ErrorCode::invalid_argument, "nreduce is negative"));
  return call.bytes(count);
}

#define SYMRA_REDUCTION_FORMS(NAME, OP)                                                                      \
  template <class T>                                                                                         \
  int on_##NAME##_reduce(shmem_team_t team, T* dest, const T* source, std::size_t count, Call call) {        \
    return reduce_on_team<ReduceOp::OP>(team, dest, source, count, call);                                    \
  }                                                                                                          \
  template <class T>                                                                                         \
  void on_##NAME##_to_all(ActiveSet set, T* dest, const T* source, int count, T* /*work*/, Call call) {      \
    run_reduce(set, {dest, source, checked_bytes(count, call)}, reduction_of<ReduceOp::OP, T>(), Reach::all, \
               call.name);                                                                                   \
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
  return run_reduce(team, {dest, source, call.bytes(count)}, reduction_of<ReduceOp::sum, T>(),
                    Reach::up_to_own, call.name);
}

template <class T>
int on_sum_exscan(shmem_team_t team, T* dest, const T* source, std::size_t count, Call call) {
  return run_reduce(team, {dest, source, call.bytes(count)}, reduction_of<ReduceOp::sum, T>(),
                    Reach::before_own, call.name);
}

auto synchronize(auto who, const char* call) {
  return on_members(who, call, [](const Members& members) { members.barrier(); });
}

}  // namespace

SYMRA_BEGIN_C_API

SYMRA_SHMEM_COLLECTIVE_CALLS(SYMRA_OPENSHMEM_DEFINE, SYMRA_OPENSHMEM_DEFINE_TWINS, SYMRA_SHMEM_KEEP)

void shmem_barrier_all() {
  or_end_job(__func__, [](Runtime& own) { own.teams.world().barrier(); });
}

void shmem_sync_all() {
  or_end_job(__func__, [](Runtime& own) { own.teams.world().barrier(); });
}

int shmem_team_sync(shmem_team_t team) { return synchronize(team, __func__); }

void shmem_barrier(int pe_start, int log_pe_stride, int pe_size, long* psync) {
  synchronize(ActiveSet{pe_start, log_pe_stride, pe_size, psync}, __func__);
}

void shmem_sync(int pe_start, int log_pe_stride, int pe_size, long* psync) {
  synchronize(ActiveSet{pe_start, log_pe_stride, pe_size, psync}, __func__);
}

SYMRA_PSHMEM_BARRIERS(SYMRA_PSHMEM_ALIAS)
SYMRA_PSHMEM_ALIAS(shmem_sync)

SYMRA_END_C_API

}  // namespace symra::openshmem
