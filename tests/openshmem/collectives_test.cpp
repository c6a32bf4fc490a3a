#include <algorithm>
#include <cmath>
#include <thread>

#include "fixture.hpp"

namespace symra::tests {
namespace {

long sync_array[SHMEM_SYNC_SIZE];

struct Set {
  int start;
  int log_stride;
  int size;

  [[nodiscard]] int pe_of(int rank) const { return start + (rank << log_stride); }
};

/// Calls `body(set, rank)` on the members of the world, which has a team, and of sets that have none.
void on_active_sets(const std::function<void(Set, int)>& body) {
  const int pes = shmem_n_pes();
  for (const Set set : {Set{0, 0, pes}, Set{1, 0, pes - 1}, Set{1, 1, pes / 2}, Set{2, 0, 1}}) {
    for (int rank = 0; rank < set.size; ++rank) {
      if (set.pe_of(rank) == shmem_my_pe()) body(set, rank);
    }
    shmem_barrier_all();
    EXPECT_EQ(std::ranges::count(sync_array, SHMEM_SYNC_VALUE), SHMEM_SYNC_SIZE);
    shmem_barrier_all();
  }
}

TEST_F(OpenShmem, TeamsNestAndTranslate) {
  shmem_team_t reversed = SHMEM_TEAM_INVALID;
  shmem_team_t pair = SHMEM_TEAM_WORLD;
  shmem_team_config_t config{.num_contexts = 3};
  ASSERT_EQ(shmem_team_split_strided(SHMEM_TEAM_WORLD, pes - 1, -1, pes, &config, SHMEM_TEAM_NUM_CONTEXTS,
                                     &reversed),
            0);
  ASSERT_EQ(shmem_team_split_strided(reversed, 0, 2, 2, nullptr, 0, &pair), 0);
  const int rank = me == pes - 1 ? 0 : me == pes - 3 ? 1 : -1;
  EXPECT_EQ(shmem_team_my_pe(pair), rank);
  EXPECT_EQ(shmem_team_translate_pe(pair, 1, SHMEM_TEAM_WORLD), rank >= 0 ? pes - 3 : -1);
  config = {};
  EXPECT_EQ(shmem_team_get_config(reversed, SHMEM_TEAM_NUM_CONTEXTS, &config), 0);
  EXPECT_EQ(config.num_contexts, 3);

  shmem_ctx_t context = SHMEM_CTX_INVALID;
  shmem_team_t of_context = SHMEM_TEAM_INVALID;
  int* word = allocate<int>(1);
  ASSERT_EQ(shmem_team_create_ctx(reversed, 0, &context), 0);
  shmem_ctx_get_team(context, &of_context);
  EXPECT_EQ(of_context, reversed);
  shmem_ctx_int_p(context, word, me, me);
  shmem_ctx_quiet(context);
  shmem_team_sync(reversed);
  EXPECT_EQ(*word, pes - 1 - me);

  shmem_team_destroy(pair);
  shmem_team_destroy(reversed);
  shmem_team_t row = SHMEM_TEAM_INVALID;
  shmem_team_t column = SHMEM_TEAM_INVALID;
  ASSERT_EQ(shmem_team_split_2d(SHMEM_TEAM_WORLD, 3, nullptr, 0, &row, nullptr, 0, &column), 0);
  EXPECT_EQ(shmem_team_my_pe(row), me % 3);
  EXPECT_EQ(shmem_team_my_pe(column), me / 3);
  EXPECT_NE(shmem_team_sync(reversed), 0);  // and not the team that has its slot now
}

TEST_F(OpenShmem, RefusedCallsGiveACodeAndChangeNothing) {
  shmem_team_t team = SHMEM_TEAM_WORLD;
  shmem_ctx_t context = SHMEM_CTX_DEFAULT;
  int* words = allocate<int>(3);
  int on_stack = 0;
  EXPECT_NE(shmem_team_split_strided(SHMEM_TEAM_WORLD, 1, 1, pes, nullptr, 0, &team), 0);
  EXPECT_EQ(team, SHMEM_TEAM_INVALID);
  EXPECT_NE(shmem_team_split_strided(team, 0, 1, 1, nullptr, 0, &team), 0);
  EXPECT_NE(shmem_team_create_ctx(team, 0, &context), 0);
  EXPECT_EQ(context, SHMEM_CTX_INVALID);
  EXPECT_NE(shmem_int_broadcast(SHMEM_TEAM_WORLD, words, words, 1, pes), 0);
  EXPECT_NE(shmem_int_sum_reduce(SHMEM_TEAM_WORLD, words, words + 1, 2), 0);
  EXPECT_NE(shmem_int_sum_inscan(SHMEM_TEAM_WORLD, &on_stack, words, 1), 0);
  EXPECT_NE(shmem_int_alltoalls(SHMEM_TEAM_WORLD, words, words, 0, 1, 1), 0);
  int* rows = allocate<int>(4L * pes);
  EXPECT_NE(shmem_int_alltoalls(SHMEM_TEAM_WORLD, rows + 2, rows, 2, 2, 1), 0);
  EXPECT_EQ(shmem_int_sum_reduce(SHMEM_TEAM_WORLD, words, words, 3), 0);
}

TEST_F(OpenShmem, TeamsMoveData) {
  static constexpr short kConstant[] = {8, 9};
  const int total = pes * (pes - 1) / 2;
  auto* source = allocate<short>(2L * pes);
  auto* target = allocate<short>((3L * pes) + total);
  ASSERT_EQ(shmem_short_broadcast(SHMEM_TEAM_WORLD, target, kConstant, 2, 1), 0);
  EXPECT_EQ(values(target, 3), (std::vector<short>{8, 9, 0}));

  for (int i = 0; i < 2 * pes; ++i) source[i] = static_cast<short>((100 * me) + i);
  ASSERT_EQ(shmem_short_fcollect(SHMEM_TEAM_WORLD, target, source, 2), 0);
  for (int i = 0; i < 2 * pes; ++i) EXPECT_EQ(target[i], (100 * (i / 2)) + (i % 2));
  ASSERT_EQ(shmem_short_collect(SHMEM_TEAM_WORLD, target, source, me), 0);
  EXPECT_EQ(values(target, 6), (std::vector<short>{100, 200, 201, 300, 301, 302}));
  ASSERT_EQ(shmem_short_alltoall(SHMEM_TEAM_WORLD, target, source, 2), 0);
  for (int i = 0; i < 2 * pes; ++i) EXPECT_EQ(target[i], (100 * (i / 2)) + (2 * me) + (i % 2));
  ASSERT_EQ(shmem_short_alltoalls(SHMEM_TEAM_WORLD, target, source, 3, 2, 1), 0);
  for (long pe = 0; pe < pes; ++pe) EXPECT_EQ(target[3 * pe], (100 * pe) + (2L * me));

  // An overlapping source is read before the target is written.
  ASSERT_EQ(shmem_short_fcollect(SHMEM_TEAM_WORLD, source, source + 1, 1), 0);
  for (int pe = 0; pe < pes; ++pe) EXPECT_EQ(source[pe], (100 * pe) + 1);
}

TEST_F(OpenShmem, StridedExchangesMayInterleaveTheirArrays) {
  for (const long count : {0, 3, 1001}) {
    int* pairs = allocate<int>((2 * count * pes) + 1);
    for (long i = 0; i < count * pes; ++i) pairs[2 * i] = static_cast<int>((i * pes) + me);
    ASSERT_EQ(shmem_int_alltoalls(SHMEM_TEAM_WORLD, pairs + 1, pairs, 2, 2, count), 0);
    int wrong = 0;
    for (long i = 0; i < count * pes; ++i) {
      const long sent = (me * count) + (i % count);
      wrong += pairs[2 * i] != (i * pes) + me || pairs[(2 * i) + 1] != (sent * pes) + (i / count) ? 1 : 0;
    }
    EXPECT_EQ(wrong, 0) << count;
  }
}

TEST_F(OpenShmem, ReductionsCoverTheTypesThatTheCoreLacks) {
  static long double precise[2];
  static double _Complex turns[2];
  precise[0] = me == 1 ? 1 : 0x1p-60L;
  precise[1] = me == 2 ? NAN : 1;
  ASSERT_EQ(shmem_longdouble_sum_reduce(SHMEM_TEAM_WORLD, precise, precise, 1), 0);
  ASSERT_EQ(shmem_longdouble_max_reduce(SHMEM_TEAM_WORLD, precise + 1, precise + 1, 1), 0);
  EXPECT_EQ(precise[0], 1 + ((pes - 1) * 0x1p-60L));
  EXPECT_TRUE(std::isnan(precise[1]));

  auto* parts = reinterpret_cast<double*>(turns);
  std::ranges::copy(std::vector<double>{me < 3 ? 0.0 : 2.0, me < 3 ? 1.0 : 0.0, 1, -2}, parts);
  ASSERT_EQ(shmem_complexd_prod_reduce(SHMEM_TEAM_WORLD, turns, turns, 1), 0);
  ASSERT_EQ(shmem_complexd_sum_reduce(SHMEM_TEAM_WORLD, turns + 1, turns + 1, 1), 0);
  EXPECT_EQ(values(parts, 4), (std::vector<double>{0, -std::ldexp(1, pes - 3), 1.0 * pes, -2.0 * pes}));
}

TEST_F(OpenShmem, ScansAreRightAtEveryLengthAndInPlace) {
  for (const int count : {0, 1, 37, 301, 100'003}) {
    int* source = allocate<int>(count + 1);
    int* target = allocate<int>(count + 1);
    std::iota(source, source + count, me);
    ASSERT_EQ(shmem_int_sum_inscan(SHMEM_TEAM_WORLD, target, source, count), 0);
    ASSERT_EQ(shmem_int_sum_exscan(SHMEM_TEAM_WORLD, source, source, count), 0);
    int wrong = 0;
    for (int i = 0; i < count; ++i) {
      const int before = (me * i) + (me * (me - 1) / 2);
      wrong += source[i] != before || target[i] != before + me + i ? 1 : 0;
    }
    EXPECT_EQ(wrong, 0) << count;
    EXPECT_EQ(target[count], 0);
  }
}

TEST_F(OpenShmem, ActiveSetsMoveData) {
  static constexpr int kConstant[] = {8, 9};
  int* source = allocate<int>(2L * pes);
  int* target = allocate<int>(1L * pes * pes);
  std::iota(source, source + (2L * pes), 100 * me);
  on_active_sets([&](Set set, int rank) {
    const int root = set.size - 1;
    target[1] = -1;
    shmem_broadcast32(target, kConstant, 2, root, set.start, set.log_stride, set.size, sync_array);
    EXPECT_EQ(target[1], rank == root ? -1 : 9);
    shmem_broadcast32(target, source, 2, root, set.start, set.log_stride, set.size, sync_array);
    EXPECT_EQ(target[1], rank == root ? -1 : (100 * set.pe_of(root)) + 1);

    shmem_collect32(target, source, rank + 1, set.start, set.log_stride, set.size, sync_array);
    for (int r = 0; r < set.size; ++r) EXPECT_EQ(target[(r * (r + 1) / 2) + r], (100 * set.pe_of(r)) + r);
    shmem_fcollect64(target, source, 1, set.start, set.log_stride, set.size, sync_array);
    for (int r = 0; r < set.size; ++r) EXPECT_EQ(target[(2 * r) + 1], (100 * set.pe_of(r)) + 1);
    shmem_alltoall32(target, source, 2, set.start, set.log_stride, set.size, sync_array);
    for (int r = 0; r < set.size; ++r) EXPECT_EQ(target[(2 * r) + 1], (100 * set.pe_of(r)) + (2 * rank) + 1);
    shmem_alltoalls32(target, source, 3, 2, 1, set.start, set.log_stride, set.size, sync_array);
    for (int r = 0; r < set.size; ++r) EXPECT_EQ(target[3L * r], (100 * set.pe_of(r)) + (2 * rank));
  });
}

TEST_F(OpenShmem, ActiveSetsCollectInPlaceAndFromAnyOffset) {
  int* source = allocate<int>(pes);
  int* target = allocate<int>(pes);
  std::iota(source, source + pes, 100 * me);
  on_active_sets([&](Set set, int rank) {
    target[rank] = me;
    shmem_fcollect32(target, target + rank, 1, set.start, set.log_stride, set.size, sync_array);
    for (int r = 0; r < set.size; ++r) EXPECT_EQ(target[r], set.pe_of(r));
    shmem_fcollect32(target, source + me, 1, set.start, set.log_stride, set.size, sync_array);
    for (int r = 0; r < set.size; ++r) EXPECT_EQ(target[r], 101 * set.pe_of(r));
    shmem_collect32(target, rank == 0 ? source + 1 : nullptr, rank == 0 ? 1 : 0, set.start, set.log_stride,
                    set.size, sync_array);
    EXPECT_EQ(target[0], (100 * set.start) + 1);
  });
}

TEST_F(OpenShmem, ActiveSetsReduce) {
  using ToAll = decltype(&shmem_short_sum_to_all);
  using Combine = int (*)(int, int);
  const std::pair<ToAll, Combine> operations[] = {
      {shmem_short_sum_to_all, [](int a, int b) { return a + b; }},
      {shmem_short_prod_to_all, [](int a, int b) { return a * b; }},
      {shmem_short_min_to_all, [](int a, int b) { return std::min(a, b); }},
      {shmem_short_max_to_all, [](int a, int b) { return std::max(a, b); }},
      {shmem_short_and_to_all, [](int a, int b) { return a & b; }},
      {shmem_short_or_to_all, [](int a, int b) { return a | b; }},
      {shmem_short_xor_to_all, [](int a, int b) { return a ^ b; }}};
  static short word;
  static short work[SHMEM_REDUCE_MIN_WRKDATA_SIZE];
  const auto operand = [](int pe) { return static_cast<short>(700 - (pe * 333)); };
  on_active_sets([&](Set set, int /*rank*/) {
    for (const auto& [to_all, combine] : operations) {
      short expected = operand(set.start);
      for (int r = 1; r < set.size; ++r)
        expected = static_cast<short>(combine(expected, operand(set.pe_of(r))));
      word = operand(me);
      to_all(&word, &word, 1, set.start, set.log_stride, set.size, work, sync_array);
      EXPECT_EQ(word, expected);
    }
  });
}

TEST_F(OpenShmem, ActiveSetsReduceLongArraysInPlace) {
  constexpr int kCount = 50'021;
  long* numbers = allocate<long>(kCount);
  long* work = allocate<long>((kCount / 2) + 1);
  on_active_sets([&](Set set, int rank) {
    std::iota(numbers, numbers + kCount, rank);
    shmem_long_sum_to_all(numbers, numbers, kCount, set.start, set.log_stride, set.size, work, sync_array);
    int wrong = 0;
    for (long i = 0; i < kCount; ++i)
      wrong += numbers[i] != (set.size * i) + (set.size * (set.size - 1) / 2) ? 1 : 0;
    EXPECT_EQ(wrong, 0);
  });
}

TEST_F(OpenShmem, ConsecutiveBarriersShareOneArrayAndCompletePuts) {
  static int rounds[2];
  on_active_sets([&](Set set, int rank) {
    for (int round = 1; round <= 50; ++round) {
      shmem_int_p(rounds + (round % 2), round, set.pe_of((rank + 1) % set.size));
      shmem_barrier(set.start, set.log_stride, set.size, sync_array);
      EXPECT_EQ(rounds[round % 2], round);
    }
  });
}

TEST(OpenShmemThreads, UseTheSamePesAtOnceWithTheirOwnArrays) {
  static long syncs[2][SHMEM_SYNC_SIZE];
  static int sums[2];
  static int work[SHMEM_REDUCE_MIN_WRKDATA_SIZE];
  int level = 0;
  shmem_init_thread(SHMEM_THREAD_MULTIPLE, &level);
  const auto sum = [](int thread) {
    for (int round = 0; round < 20; ++round) {
      sums[thread] = round + thread;
      shmem_int_sum_to_all(sums + thread, sums + thread, 1, 0, 0, shmem_n_pes(), work, syncs[thread]);
      EXPECT_EQ(sums[thread], (round + thread) * shmem_n_pes());
    }
  };
  {
    const std::jthread other(sum, 1);
    sum(0);
  }
  shmem_finalize();
}

}  // namespace
}  // namespace symra::tests
