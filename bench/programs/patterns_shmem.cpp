// For any OpenSHMEM: collectives on 64-bit integers, and the ways in which two PEs synchronise. A task's
// metric says where the symmetric arrays are: in the "heap", or in "global" variables.
//
// The first argument names the PEs of the collectives: "set" for the active set of all, "threaded-set" for
// the same under SHMEM_THREAD_MULTIPLE, or "team" for a split of the world. The rest are the harness's. What
// a library before 1.6 lacks is written as its users would write it.
#include <shmem.h>

#include <algorithm>
#include <cstdint>
#include <new>
#include <numeric>
#include <string_view>

#include "harness/harness.hpp"

#define SYMRA_HAS_NEW_CALLS (SHMEM_MINOR_VERSION >= 6)

namespace {

using namespace symra::bench;

constexpr long kArrayWords = 1 << 19;
constexpr long kFlags = 16;
constexpr long kTurns = 61;

/// How fast a cache line crosses depends on its address by a fifth, so the rounds take turns with many.
struct SyncWords {
  alignas(128) long sync[SHMEM_SYNC_SIZE];
  alignas(128) long barrier_sync[SHMEM_BARRIER_SYNC_SIZE];
  alignas(128) long flags[kFlags];
  alignas(128) long lock;
};

struct Symmetric {
  Symmetric() {
    for (SyncWords& turn : turns) {
      std::ranges::fill(turn.sync, SHMEM_SYNC_VALUE);
      std::ranges::fill(turn.barrier_sync, SHMEM_SYNC_VALUE);
    }
  }

  alignas(4096) long source[kArrayWords]{};
  long dest[kArrayWords]{};
  long work[kArrayWords]{};
  SyncWords turns[kTurns]{};
  SyncWords* words = turns;
};

struct SetCollectives {
  void barrier() const { shmem_barrier(0, 0, 2, s->words->barrier_sync); }
  void max_in_place(long n) const {
    shmem_long_max_to_all(s->source, s->source, n, 0, 0, 2, s->work, s->words->sync);
  }
  void sum(long n) const { shmem_long_sum_to_all(s->dest, s->source, n, 0, 0, 2, s->work, s->words->sync); }
  void broadcast(long n) const { shmem_broadcast64(s->dest, s->source, n, 0, 0, 0, 2, s->words->sync); }
  void fcollect(long n) const { shmem_fcollect64(s->dest, s->source, n, 0, 0, 2, s->words->sync); }
  void collect(long n) const { shmem_collect64(s->dest, s->source, n, 0, 0, 2, s->words->sync); }
  void alltoall(long n) const { shmem_alltoall64(s->dest, s->source, n, 0, 0, 2, s->words->sync); }
  void alltoalls(long n) const { shmem_alltoalls64(s->dest, s->source, 2, 2, n, 0, 0, 2, s->words->sync); }
  /// Between two PEs, a sum of which PE 0 keeps its own part.
  void scan(long n) const {
    sum(n);
    if (shmem_my_pe() == 0) std::copy_n(s->source, n, s->dest);
  }

  Symmetric* s;
};

#if SYMRA_HAS_NEW_CALLS
struct TeamCollectives {
  void barrier() const { shmem_team_sync(team); }
  void max_in_place(long n) const { shmem_long_max_reduce(team, s->source, s->source, n); }
  void sum(long n) const { shmem_long_sum_reduce(team, s->dest, s->source, n); }
  void broadcast(long n) const { shmem_long_broadcast(team, s->dest, s->source, n, 0); }
  void fcollect(long n) const { shmem_long_fcollect(team, s->dest, s->source, n); }
  void collect(long n) const { shmem_long_collect(team, s->dest, s->source, n); }
  void alltoall(long n) const { shmem_long_alltoall(team, s->dest, s->source, n); }
  void alltoalls(long n) const { shmem_long_alltoalls(team, s->dest, s->source, 2, 2, n); }
  void scan(long n) const { shmem_long_sum_inscan(team, s->dest, s->source, n); }

  Symmetric* s;
  shmem_team_t team;
};

void put_with_signal(long* to, const long* from, long count, long* flag, long value, int pe) {
  shmem_long_put_signal(to, from, count, reinterpret_cast<std::uint64_t*>(flag), value, SHMEM_SIGNAL_SET, pe);
}

long wait_for_any(long* flags, long value) {
  return shmem_long_wait_until_any(flags, kFlags, nullptr, SHMEM_CMP_EQ, value);
}
#else
void put_with_signal(long* to, const long* from, long count, long* flag, long value, int pe) {
  shmem_long_put(to, from, count, pe);
  shmem_fence();
  shmem_long_p(flag, value, pe);
}

long wait_for_any(long* flags, long value) {
  long index = 0;
  while (shmem_long_test(flags + index, SHMEM_CMP_EQ, value) == 0) index = (index + 1) % kFlags;
  return index;
}
#endif

/// One round of a task, on new data. Each function returns the microseconds of a call.
class Round {
 public:
  Round(Harness& harness, const Task& task, Symmetric& arrays)
      : harness_(harness), task_(task), s_(arrays), n_(static_cast<long>(task.bytes / sizeof(long))) {
    static long rounds = 0;
    first_ = ++rounds * 4 * kArrayWords;
    s_.words = s_.turns + (rounds % kTurns);
    if (4 * n_ > kArrayWords) fail(task, "too long");
    const long words = task.operation == "alltoalls" ? 4 * n_ : task.operation == "alltoall" ? 2 * n_ : n_;
    std::iota(s_.source, s_.source + words, input(me_, 0));
    shmem_barrier_all();
  }

  double run(const auto& members) {
    const std::string_view name = task_.operation;
    const auto time = [&](auto call, const long* result, long count, auto wanted, long stride = 1) {
      const double microseconds = harness_.time_aligned(call);
      for (long i = 0; i < count; ++i) expect(result[i * stride] == wanted(i));
      return microseconds;
    };
    const auto of = [&](int pe) { return [this, pe](long i) { return input(pe, i); }; };
    const auto sum = [&](long i) { return input(0, i) + input(1, i); };
    const auto joined = [&](long i) { return i < n_ ? input(0, i) : input(1, i - n_); };
    const auto exchanged = [&](long stride) {
      return [this, stride](long i) { return input(i < n_ ? 0 : 1, ((me_ * n_) + (i % n_)) * stride); };
    };
    const auto scanned = [&](long i) { return me_ == 0 ? input(0, i) : sum(i); };

    if (name == "barrier") return time([&] { members.barrier(); }, s_.dest, 0, sum);
    if (name == "max-in-place") return time([&] { members.max_in_place(n_); }, s_.source, n_, of(1));
    if (name == "sum") return time([&] { members.sum(n_); }, s_.dest, n_, sum);
    if (name == "scan") return time([&] { members.scan(n_); }, s_.dest, n_, scanned);
    if (name == "broadcast") return time([&] { members.broadcast(n_); }, s_.dest, me_ * n_, of(0));
    if (name == "fcollect") return time([&] { members.fcollect(n_); }, s_.dest, 2 * n_, joined);
    if (name == "collect") return time([&] { members.collect(n_); }, s_.dest, 2 * n_, joined);
    if (name == "alltoall") return time([&] { members.alltoall(n_); }, s_.dest, 2 * n_, exchanged(1));
    if (name == "alltoalls") return time([&] { members.alltoalls(n_); }, s_.dest, 2 * n_, exchanged(2), 2);
    if (name == "put-signal") return put_signal();
    if (name == "wait-any") return wait_any();
    if (name == "test-loop") return test_loop();
    if (name == "lock") return lock(1);
    if (name == "contended-lock") return lock(2);
    fail(task_, "unknown operation");
  }

 private:
  static constexpr long kTrips = 64;

  [[nodiscard]] long input(int pe, long i) const { return first_ + (pe * kArrayWords) + i; }

  void expect(bool is_right) const {
    if (!is_right) fail(task_, "wrong result");
  }

  /// Half a round trip.
  double ping_pong(auto send, auto receive) {
    const auto trips = [&] {
      for (long value = first_; value < first_ + kTrips; ++value) {
        if (me_ == 0) send(value);
        receive(value);
        if (me_ != 0) send(value);
      }
    };
    return harness_.time_aligned(trips) / (2 * kTrips);
  }

  double put_signal() {
    const auto send = [&](long value) {
      s_.source[n_ - 1] = value;
      put_with_signal(s_.dest, s_.source, n_, s_.words->flags, value, 1 - me_);
    };
    return ping_pong(send, [&](long value) {
      shmem_long_wait_until(s_.words->flags, SHMEM_CMP_EQ, value);
      expect(s_.dest[n_ - 1] == value);
    });
  }

  double wait_any() {
    return ping_pong([&](long value) { shmem_long_p(s_.words->flags + (value % kFlags), value, 1 - me_); },
                     [&](long value) { expect(wait_for_any(s_.words->flags, value) == value % kFlags); });
  }

  double test_loop() {
    return ping_pong([&](long value) { shmem_long_p(s_.words->flags, value, 1 - me_); },
                     [&](long value) {
                       while (shmem_long_test(s_.words->flags, SHMEM_CMP_EQ, value) == 0) continue;
                     });
  }

  /// The first `pes` count up a word of PE 0's under the lock.
  double lock(int pes) {
    const double microseconds = harness_.time_aligned([&] {
      for (long trip = 0; trip < kTrips && me_ < pes; ++trip) {
        shmem_set_lock(&s_.words->lock);
        shmem_long_p(s_.source, shmem_long_atomic_fetch(s_.source, 0) + 1, 0);
        shmem_clear_lock(&s_.words->lock);
      }
    });
    shmem_barrier_all();
    expect(me_ != 0 || s_.source[0] == first_ + (pes * kTrips));
    return microseconds / static_cast<double>(pes * kTrips);
  }

  Harness& harness_;
  const Task& task_;
  Symmetric& s_;
  long n_;
  long first_;
  int me_ = shmem_my_pe();
};

void run_tasks(Harness& harness, auto members) {
  static Symmetric global;
  auto* in_heap = new (shmem_align(alignof(Symmetric), sizeof(Symmetric))) Symmetric;
  for (const Task& task : harness.tasks()) {
    members.s = task.metric == "global" ? &global : in_heap;
    harness.report_median(task, [&] { return Round(harness, task, *members.s).run(members); });
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view members = argv[1];
  int level = 0;
  shmem_init_thread(members == "threaded-set" ? SHMEM_THREAD_MULTIPLE : SHMEM_THREAD_SINGLE, &level);
  Harness harness(argc - 1, argv + 1, shmem_my_pe(), shmem_n_pes());
  if (members != "team") run_tasks(harness, SetCollectives{});
#if SYMRA_HAS_NEW_CALLS
  if (TeamCollectives team{}; members == "team") {
    shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, 2, nullptr, 0, &team.team);
    run_tasks(harness, team);
  }
#endif
  shmem_finalize();
}
