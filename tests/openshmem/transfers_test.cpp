#include <cstdint>
#include <set>
#include <thread>

#include "fixture.hpp"

namespace symra::tests {
namespace {

/// Through the generic names, each of which calls one typed function.
template <class T>
bool round_trips(int me, int next, int previous) {
  static T cells[4];
  const auto number = [](int pe, int index) {
    const int sum = pe + index;
    return static_cast<T>(sum);
  };
  const T sent[] = {number(me, 1), number(me, 2)};
  shmem_put(cells, sent, 2, next);
  shmem_p(SHMEM_CTX_DEFAULT, cells + 2, number(me, 3), next);
  shmem_barrier_all();
  T fetched[2] = {};
  shmem_get_nbi(fetched, cells + 1, 2, next);
  shmem_quiet();
  return cells[0] == number(previous, 1) && cells[2] == number(previous, 3) && cells[3] == 0 &&
         fetched[0] == number(me, 2) && fetched[1] == number(me, 3) && shmem_g(cells, next) == number(me, 1);
}

TEST_F(OpenShmem, EveryTypeIsPutAndGotAtItsOwnWidth) {
  std::vector<std::string> wrong;
#define SYMRA_CHECK_TYPE(T, N, UNUSED) \
  if (!round_trips<T>(me, next, previous)) wrong.emplace_back(#T);
  SYMRA_SHMEM_RMA_TYPES(SYMRA_CHECK_TYPE, SYMRA_SHMEM_NOTHING, )
  EXPECT_EQ(wrong, std::vector<std::string>{});
}

TEST_F(OpenShmem, SizedTransfersCountInTheirWidth) {
  auto* bytes = allocate<char>(64);
  const std::vector<char> ones(64, 1);
  shmem_put128(bytes, ones.data(), 1, next);
  shmem_put16_nbi(bytes + 32, ones.data(), 3, next);
  shmem_putmem(bytes + 61, ones.data(), 2, next);
  shmem_putmem(nullptr, nullptr, 0, next);
  shmem_barrier_all();
  for (int i = 0; i < 64; ++i)
    EXPECT_EQ(bytes[i] == 1, i < 16 || (i >= 32 && i < 38) || i == 61 || i == 62) << i;
}

TEST_F(OpenShmem, LongTransfersArriveWhole) {
  constexpr std::size_t kCount = 300'001;
  auto* target = allocate<int>(kCount);
  std::vector<int> sent(kCount);
  std::iota(sent.begin(), sent.end(), me);
  shmem_int_put(target, sent.data(), kCount, next);
  shmem_fence();
  std::vector<int> back(kCount);
  shmem_int_get_nbi(back.data(), target, kCount, next);
  shmem_barrier_all();
  EXPECT_TRUE(back == sent);
  EXPECT_EQ(target[kCount - 1], previous + static_cast<int>(kCount) - 1);
}

TEST_F(OpenShmem, StridesCountElementsAndBlocks) {
  auto* spread = allocate<int>(7);
  auto* blocks = allocate<int>(7);
  const int source[] = {1, 2, 3, 4, 5, 6};
  shmem_int_iput(spread, source, 3, 2, 3, next);
  shmem_ibput32(blocks, source, 4, 3, 2, 2, next);
  shmem_barrier_all();
  EXPECT_EQ(values(spread, 7), (std::vector{1, 0, 0, 3, 0, 0, 5}));
  EXPECT_EQ(values(blocks, 7), (std::vector{1, 2, 0, 0, 4, 5, 0}));
  std::vector<int> got(9);
  shmem_iget32(got.data(), spread, 1, 3, 3, previous);
  shmem_int_ibget(got.data() + 3, blocks, 3, 4, 2, 2, previous);
  EXPECT_EQ(got, (std::vector{1, 3, 5, 1, 2, 0, 4, 5, 0}));
}

TEST_F(OpenShmem, ASignalAnnouncesItsData) {
  auto* data = allocate<long>(100);
  auto* signals = allocate<std::uint64_t>(2);
  const std::vector<long> sent(100, me + 7);
  shmem_long_put_signal_nbi(data, sent.data(), 100, signals, 1UL << 40, SHMEM_SIGNAL_SET, next);
  EXPECT_EQ(shmem_signal_wait_until(signals, SHMEM_CMP_GT, 0), 1UL << 40);
  EXPECT_EQ(values(data, 100), std::vector<long>(100, previous + 7));

  shmem_signal_add(signals + 1, 2, 0);
  shmem_putmem_signal(nullptr, nullptr, 0, signals + 1, 1, SHMEM_SIGNAL_ADD, 0);
  shmem_barrier_all();
  EXPECT_EQ(shmem_signal_fetch(signals + 1), me == 0 ? 3U * pes : 0);
}

TEST_F(OpenShmem, AtomicsReturnTheOldValue) {
  static unsigned bits = 0b1100;
  static double real = 0.5;
  EXPECT_EQ(shmem_uint_atomic_fetch_or(&bits, 0b0110, next), 0b1100U);
  EXPECT_EQ(shmem_uint_atomic_fetch_and(&bits, 0b0111, next), 0b1110U);
  shmem_uint_atomic_xor(&bits, 0b0011, next);
  shmem_fence();
  EXPECT_EQ(shmem_uint_atomic_compare_swap(&bits, 1, 9, next), 0b0101U);
  EXPECT_EQ(shmem_uint_cswap(&bits, 0b0101, 9, next), 0b0101U);
  unsigned fetched = 0;
  shmem_uint_atomic_fetch_inc_nbi(&fetched, &bits, next);
  shmem_quiet();
  EXPECT_EQ(fetched, 9U);
  EXPECT_EQ(shmem_uint_atomic_fetch(&bits, next), 10U);

  EXPECT_EQ(shmem_double_atomic_swap(&real, -1.25, next), 0.5);
  EXPECT_EQ(shmem_double_atomic_fetch(&real, next), -1.25);
  shmem_double_atomic_set(&real, 3.5, next);
  shmem_barrier_all();
  EXPECT_EQ(real, 3.5);
}

TEST_F(OpenShmem, ThreadsWithContextsLoseNoUpdate) {
  static long counter;
  const auto count = [] {
    shmem_ctx_t context = SHMEM_CTX_INVALID;
    ASSERT_EQ(shmem_ctx_create(SHMEM_CTX_PRIVATE, &context), 0);
    shmem_ctx_session_start(context, SHMEM_CTX_SESSION_BATCH, nullptr, 0);
    for (int i = 0; i < 1000; ++i) shmem_ctx_long_atomic_add(context, &counter, 2, 0);
    shmem_ctx_session_stop(context);
    shmem_ctx_destroy(context);
  };
  {
    const std::jthread other(count);
    count();
  }
  shmem_sync_all();
  EXPECT_EQ(shmem_long_g(&counter, 0), 4000L * pes);
}

TEST_F(OpenShmem, WaitsCompareAsTheirTypeDoes) {
  auto* narrow = allocate<short>(3);
  auto* wide = allocate<unsigned long>(1);
  shmem_short_p(narrow + 1, 5, next);
  shmem_short_p(narrow + 2, -3, next);
  shmem_ulong_atomic_set(wide, ~0UL, next);
  shmem_short_wait_until(narrow + 2, SHMEM_CMP_LT, 0);
  shmem_short_wait(narrow + 1, 0);
  shmem_ulong_wait_until(wide, SHMEM_CMP_GT, 1);
  EXPECT_EQ(values(narrow, 3), (std::vector<short>{0, 5, -3}));
  EXPECT_EQ(shmem_short_test(narrow, SHMEM_CMP_NE, 0), 0);
  EXPECT_EQ(shmem_ushort_test(reinterpret_cast<unsigned short*>(narrow + 2), SHMEM_CMP_GT, 5), 1);
}

TEST_F(OpenShmem, ArraysAreSearchedWithTheirMask) {
  static int words[] = {1, 0, 1, 1};
  const int skip[] = {0, 0, 1, 0};
  const int skip_all[] = {1, 1, 1, 1};
  const int wanted[] = {1, 0, 7, 1};
  std::size_t indices[4] = {};
  ASSERT_EQ(shmem_int_wait_until_some(words, 4, indices, skip, SHMEM_CMP_EQ, 1), 2U);
  EXPECT_EQ(values(indices, 2), (std::vector<std::size_t>{0, 3}));
  EXPECT_EQ(shmem_int_test_all(words, 4, skip, SHMEM_CMP_EQ, 1), 0);
  EXPECT_EQ(shmem_int_test_all_vector(words, 4, skip, SHMEM_CMP_EQ, wanted), 1);
  EXPECT_EQ(shmem_int_test_any_vector(words, 4, nullptr, SHMEM_CMP_NE, wanted), 2U);
  EXPECT_EQ(shmem_int_test_any(words, 4, nullptr, SHMEM_CMP_EQ, 2), SIZE_MAX);
  EXPECT_EQ(shmem_int_wait_until_any(words, 4, skip_all, SHMEM_CMP_EQ, 2), SIZE_MAX);
  EXPECT_EQ(shmem_int_test_all(nullptr, 0, nullptr, SHMEM_CMP_EQ, 2), 1);

  std::set<std::size_t> returned;
  for (int i = 0; i < 200; ++i) returned.insert(shmem_int_wait_until_any(words, 4, skip, SHMEM_CMP_EQ, 1));
  EXPECT_EQ(returned, (std::set<std::size_t>{0, 3}));
}

TEST_F(OpenShmem, ALockProtectsPlainTransfers) {
  static long locks[2];
  static int counter;
  for (int i = 0; i < 50; ++i) {
    if (i % 5 != 0 || shmem_test_lock(locks) != 0) shmem_set_lock(locks);
    shmem_int_p(&counter, shmem_int_g(&counter, 1) + 1, 1);
    shmem_clear_lock(locks);
  }
  if (me == 2) shmem_set_lock(locks + 1);
  shmem_barrier_all();
  EXPECT_EQ(shmem_int_g(&counter, 1), 50 * pes);
  EXPECT_EQ(locks[0], 0);
  EXPECT_TRUE(me == 2 || shmem_test_lock(locks + 1) == 1);
  shmem_barrier_all();
  if (me == 2) shmem_clear_lock(locks + 1);
}

}  // namespace
}  // namespace symra::tests
