#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdint>
#include <thread>

#include "fixture.hpp"

namespace symra::tests {
namespace {

int initialized_global = 41;
long large_global[1 << 18];

TEST_F(OpenShmem, TheHeapAlignsResizesAndRefuses) {
  auto* block = static_cast<int*>(shmem_align(1 << 16, sizeof(int)));
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(block) % (1 << 16), 0U);
  *block = me;
  block = static_cast<int*>(shmem_realloc(block, 1 << 20));
  EXPECT_EQ(shmem_int_g(block, next), next);
  EXPECT_EQ(shmem_realloc(block, SIZE_MAX / 2), nullptr);
  EXPECT_EQ(*block, me);
  EXPECT_EQ(shmem_realloc(block, 0), nullptr);
  EXPECT_EQ(shmem_addr_accessible(block + 1000, next), 0);

  EXPECT_EQ(shmem_calloc(SIZE_MAX / 2, 4), nullptr);
  EXPECT_EQ(shmem_align(24, 8), nullptr);
  if (me == 0) {  // These involve no other PE.
    EXPECT_EQ(shmem_malloc_with_hints(0, SHMEM_MALLOC_SIGNAL_REMOTE), nullptr);
    shmem_free(nullptr);
  }
}

TEST_F(OpenShmem, PointersExistForSymmetricObjectsOfTheSharedTeam) {
  int* in_heap = allocate<int>(1);
  int on_stack = 0;
  *in_heap = initialized_global = 100 + me;
  shmem_barrier_all();
  for (int pe = 0; pe < pes; ++pe) {
    const bool is_shared = shmem_team_translate_pe(SHMEM_TEAM_WORLD, pe, SHMEM_TEAM_SHARED) >= 0;
    for (const int* object : {in_heap, &initialized_global}) {
      const auto* pointer = static_cast<const int*>(shmem_ptr(object, pe));
      EXPECT_EQ(shmem_addr_accessible(object, pe), 1);
      EXPECT_EQ(pointer != nullptr ? *pointer : -1, is_shared ? 100 + pe : -1);
    }
  }
  EXPECT_EQ(shmem_ptr(&initialized_global, me), &initialized_global);
  EXPECT_EQ(shmem_ptr(&on_stack, next), nullptr);
  EXPECT_EQ(shmem_ptr(in_heap, pes), nullptr);
  EXPECT_EQ(shmem_team_ptr(SHMEM_TEAM_INVALID, in_heap, 0), nullptr);
  EXPECT_EQ(shmem_addr_accessible(&on_stack, next), 0);
}

TEST_F(OpenShmem, ConstantsCanBeRead) {
  static constexpr long kTable[] = {3, 1, 4, 1, 5};
  long got[3] = {};
  shmem_long_iget(got, kTable, 1, 2, 3, next);
  EXPECT_EQ(values(got, 3), (std::vector<long>{3, 4, 5}));
  EXPECT_EQ(shmem_long_g(kTable + 2, next), 4);
}

TEST_F(OpenShmem, AForkedChildHasItsOwnVariablesAsTheyWereAtTheFork) {
  int parent_has_written[2];
  ASSERT_EQ(pipe(parent_has_written), 0);
  large_global[1000] = 1;
  const pid_t child = fork();
  if (child == 0) {
    char ignored = 0;
    const bool is_snapshot = read(parent_has_written[0], &ignored, 1) == 1 && large_global[1000] == 1;
    *static_cast<volatile long*>(large_global + 2000) = 3;
    _exit(is_snapshot ? 0 : 1);
  }
  large_global[1000] = 2;
  ASSERT_EQ(write(parent_has_written[1], "x", 1), 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  shmem_barrier_all();
  EXPECT_EQ(shmem_long_g(large_global + 1000, next), 2);
  EXPECT_EQ(shmem_long_g(large_global + 2000, next), 0);
}

int is_initialized() {
  int initialized = -1;
  shmem_query_initialized(&initialized);
  return initialized;
}

TEST(OpenShmemLifetime, OnlyTheLastFinalizationEndsIt) {
  int level = -1;
  shmem_init();
  auto* word = static_cast<int*>(shmem_calloc(1, sizeof(int)));
  EXPECT_EQ(shmem_init_thread(SHMEM_THREAD_MULTIPLE, &level), 0);
  EXPECT_EQ(level, SHMEM_THREAD_MULTIPLE);
  shmem_int_atomic_inc(word, 0);
  shmem_finalize();
  EXPECT_EQ(is_initialized(), 1);
  EXPECT_EQ(shmem_int_g(word, 0), shmem_n_pes());
  shmem_finalize();
  EXPECT_EQ(is_initialized(), 0);
}

TEST(OpenShmemLifetime, TheProgramKeepsItsOwnHandlerForFaults) {
  const sighandler_t own = [](int) { _exit(EXIT_FAILURE); };
  const sighandler_t earlier = std::signal(SIGSEGV, own);
  shmem_init();
  EXPECT_EQ(std::signal(SIGSEGV, own), own);
  shmem_finalize();
  EXPECT_EQ(std::signal(SIGSEGV, earlier), own);
}

TEST(OpenShmemLifetime, VariablesKeepEveryWriteWhileTheyAreSharedAndUnshared) {
  static std::atomic<long> shared_count;
  static long received;
  long private_count = 0;
  std::jthread writer([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++private_count) {
      ++shared_count;
      if (private_count % 4096 == 0) std::this_thread::yield();
    }
  });
  constexpr int kRounds = 3;
  for (int round = 0; round < kRounds; ++round) {
    shmem_init();
    shmem_long_atomic_inc(&received, (shmem_my_pe() + 1) % shmem_n_pes());
    shmem_finalize();
  }
  writer = {};
  EXPECT_EQ(shared_count, private_count);
  EXPECT_EQ(received, kRounds);
}

}  // namespace
}  // namespace symra::tests
