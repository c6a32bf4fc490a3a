#include <cstdint>

#include "fixture.hpp"
#include "symra/kernel/region.hpp"
#include "symra/launch.hpp"

namespace symra::tests {
namespace {

TEST_F(AclShmem, EachHeapHoldsItsSizeAndNoMore) {
  void* on_device = aclshmem_malloc(kHeapBytes);
  void* on_host = aclshmemx_malloc(kHeapBytes, HOST_SIDE);
  EXPECT_EQ(on_device, aclshmemx_get_heap_base());
  ASSERT_NE(on_host, nullptr);
  EXPECT_EQ(aclshmem_malloc(16), nullptr);
  EXPECT_TRUE(has_logged("aclshmem_malloc: 16 bytes are needed"));
  aclshmem_free(on_device);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(aclshmem_align(4096, 16)) % 4096, 0U);

  aclshmem_int32_p(static_cast<std::int32_t*>(on_host), me, next);
  aclshmem_barrier_all();
  EXPECT_EQ(*static_cast<std::int32_t*>(on_host), previous);

  EXPECT_EQ(aclshmem_malloc(me == 1 ? 32 : 64), nullptr);
  EXPECT_TRUE(has_logged("PEs disagree on a heap call"));
  aclshmemx_free(on_host, HOST_SIDE);
}

TEST_F(AclShmem, TransfersRunInOrder) {
  auto* cells = zeros<std::int16_t>(8);
  auto* arrived = zeros<std::int32_t>(2);
  const std::int16_t source[] = {1, 2, 3, 4};
  aclshmem_int16_put_nbi(cells, source, 4, next);
  aclshmem_int16_p(cells + 1, 9, next);
  aclshmem_iput16(cells + 4, source, 2, 3, 2, next);
  aclshmemx_putmem_signal(cells + 7, source + 2, 2, arrived, -5, ACLSHMEM_SIGNAL_ADD, next);
  aclshmem_signal_wait_until(arrived, ACLSHMEM_CMP_LT, 0);
  EXPECT_EQ(to_host(cells, 8), (std::vector<std::int16_t>{1, 9, 3, 4, 1, 0, 4, 3}));
  EXPECT_EQ(to_host(arrived, 2), (std::vector{-5, 0}));

  std::vector<std::int16_t> got(4);
  aclshmem_get32_nbi(got.data(), cells, 1, next);
  aclshmem_int16_iget(got.data() + 2, cells + 3, 1, 4, 2, next);
  EXPECT_EQ(got, (std::vector<std::int16_t>{1, 9, 4, 3}));
  EXPECT_EQ(aclshmem_int16_g(cells + 6, next), 4);
}

TEST_F(AclShmem, WaitsTakeNarrowTypesAndFloats) {
  auto* bytes = zeros<std::int8_t>(7);
  auto* real = zeros<float>(1);
  aclshmem_int8_p(bytes + 3, -1, next);
  aclshmem_int8_p(bytes + 6, -2, next);
  aclshmem_float_p(real, -0.5F, next);
  aclshmem_float_wait_until(real, ACLSHMEM_CMP_LT, -0.25F);
  const int skip[] = {1, 1, 0, 1, 1, 0};
  aclshmem_int8_wait_until_all(bytes + 1, 6, skip, ACLSHMEM_CMP_LT, 0);

  std::vector<std::size_t> indices(6);
  std::size_t result = 0;
  aclshmem_int8_test_some(bytes + 1, 6, indices.data(), nullptr, ACLSHMEM_CMP_NE, 0, &result);
  indices.resize(result);
  EXPECT_EQ(indices, (std::vector<std::size_t>{2, 5}));
  const std::int8_t wanted[] = {0, 0, -1, 0, 0, 0};
  aclshmem_int8_wait_until_any_vector(bytes + 1, 6, nullptr, ACLSHMEM_CMP_NE, wanted, &result);
  EXPECT_EQ(result, 5U);
  int holds = -1;
  aclshmem_float_test(real, ACLSHMEM_CMP_GT, -0.25F, &holds);
  EXPECT_EQ(holds, 0);
}

TEST_F(AclShmem, StreamsOrderTransfersSignalsAndBarriers) {
  auto* inbox = zeros<char>(10'000);
  auto* arrived = zeros<std::int32_t>(1);
  void* outbox = nullptr;
  void* result = nullptr;
  ASSERT_EQ(aclrtMalloc(&outbox, 10'000, ACL_MEM_MALLOC_HUGE_FIRST), ACL_SUCCESS);
  ASSERT_EQ(aclrtMallocHost(&result, 20'000), ACL_SUCCESS);
  auto* halves = static_cast<char*>(result);
  ASSERT_EQ(aclrtMemset(outbox, 10'000, 'a' + me, 10'000), ACL_SUCCESS);

  aclshmemx_putmem_on_stream(inbox, outbox, 10'000, next, stream);
  aclshmemx_quiet_on_stream(stream);
  aclshmemx_signal_op_on_stream(arrived, 1, ACLSHMEM_SIGNAL_SET, next, stream);
  aclshmemx_signal_wait_until_on_stream(arrived, ACLSHMEM_CMP_EQ, 1, stream);
  ASSERT_EQ(aclrtMemcpyAsync(halves, 10'000, inbox, 10'000, ACL_MEMCPY_DEVICE_TO_HOST, stream), ACL_SUCCESS);
  aclshmemx_handle_wait({ACLSHMEM_TEAM_WORLD}, stream);
  aclshmemx_getmem_on_stream(halves + 10'000, inbox, 10'000, previous, stream);
  aclshmemx_barrier_all_on_stream(stream);
  ASSERT_EQ(aclrtSynchronizeStream(stream), ACL_SUCCESS);
  EXPECT_TRUE(std::string(halves, 20'000) ==
              std::string(10'000, 'a' + previous) + std::string(10'000, 'a' + next));
  EXPECT_EQ(aclrtFree(outbox), ACL_SUCCESS);
  EXPECT_EQ(aclrtFreeHost(result), ACL_SUCCESS);
}

TEST_F(AclShmem, NestedTeamsKeepTheirNumbersApart) {
  aclshmem_team_t upper = 0;
  aclshmem_team_t last = 0;
  ASSERT_EQ(aclshmem_team_split_strided(ACLSHMEM_TEAM_WORLD, 1, 1, 2, &upper), ACLSHMEM_SUCCESS);
  EXPECT_EQ(aclshmem_team_my_pe(upper), me - 1);
  if (upper != ACLSHMEM_TEAM_INVALID) {
    ASSERT_EQ(aclshmem_team_split_strided(upper, 1, 1, 1, &last), ACLSHMEM_SUCCESS);
    EXPECT_EQ(aclshmem_team_translate_pe(last, 0, ACLSHMEM_TEAM_WORLD), me == 2 ? 2 : -1);
    aclshmem_barrier(upper);
    aclshmem_team_destroy(upper);
    EXPECT_EQ(aclshmem_team_n_pes(upper), ACLSHMEM_INVALID_PARAM);
    EXPECT_TRUE(has_logged("destroyed"));
  }
  aclshmem_team_t row = 0;
  aclshmem_team_t column = 0;
  ASSERT_EQ(aclshmem_team_split_2d(ACLSHMEM_TEAM_WORLD, 2, &row, &column), ACLSHMEM_SUCCESS);
  EXPECT_EQ(aclshmem_team_n_pes(row), me < 2 ? 2 : 1);
  EXPECT_EQ(aclshmem_team_my_pe(column), me / 2);
}

TEST_F(AclShmem, BadArgumentsAreLoggedAndChangeNothing) {
  auto* word = zeros<std::int32_t>(1);
  std::int32_t on_stack = 5;
  aclshmem_int32_p(word, 1, 3);
  EXPECT_TRUE(has_logged("3 PE " + std::to_string(me) + ": aclshmem_int32_p: PE 3 is out of range"));
  aclshmem_int32_put_signal(word, &on_stack, 1, word, 1, 2, next);
  EXPECT_TRUE(has_logged("2 is not a signal operation"));
  EXPECT_EQ(aclshmem_ptr(&on_stack, me), nullptr);
  aclshmem_team_t team = 0;
  EXPECT_EQ(aclshmem_team_split_strided(ACLSHMEM_TEAM_WORLD, 2, -1, 2, &team), ACLSHMEM_INVALID_PARAM);
  EXPECT_EQ(team, ACLSHMEM_TEAM_INVALID);
  EXPECT_EQ(aclrtMemcpy(word, 3, &on_stack, 4, ACL_MEMCPY_HOST_TO_DEVICE), ACL_ERROR_INVALID_PARAM);
  EXPECT_EQ(aclrtFree(word), ACL_ERROR_INVALID_PARAM);
  EXPECT_EQ(aclrtSynchronizeStream(word), ACL_ERROR_INVALID_PARAM);
  EXPECT_TRUE(has_logged("is not from aclrtCreateStream"));
  aclshmem_sync_all();
  EXPECT_EQ(aclshmem_int32_g(word, me), 0);
}

TEST_F(AclShmem, TheSecondViewShowsLaterBlocks) {
  void* peer_base = aclshmem_ptr(aclshmemx_get_heap_base(), next);
  if (peer_base == nullptr) GTEST_SKIP() << "the peer is not mapped";
  constexpr std::size_t kBytes = kHeapBytes + ACLSHMEM_EXTRA_SIZE;
  void* view = nullptr;
  ASSERT_EQ(aclrtReserveMemAddress(&view, kBytes, 0, nullptr, 0), ACL_SUCCESS);
  ASSERT_EQ(aclrtMemMapSelectedLink(view, kBytes, peer_base, ACL_RT_MEM_LINK_IDX_1), ACL_SUCCESS);

  ASSERT_NE(aclshmemx_malloc(kHeapBytes, HOST_SIDE), nullptr);
  char* last = zeros<char>(kHeapBytes) + kHeapBytes - 1;
  char* in_view = static_cast<char*>(view) + (last - static_cast<char*>(aclshmemx_get_heap_base()));
  EXPECT_NE(in_view, aclshmem_ptr(last, next));
  EXPECT_EQ(aclrtMemset(in_view, 1, 'a' + me, 1), ACL_SUCCESS);
  aclshmem_barrier_all();
  EXPECT_EQ(to_host(last, 1).front(), 'a' + previous);
  EXPECT_EQ(aclrtUnmapMem(view), ACL_SUCCESS);
  EXPECT_EQ(aclrtReleaseMemAddress(view), ACL_SUCCESS);
}

TEST_F(AclRuntime, EachEngineDeliversBeforeALaterSignal) {
  for (const data_op_engine_type_t engine : {ACLSHMEM_DATA_OP_SDMA, ACLSHMEM_DATA_OP_ROCE}) {
    aclshmemx_init_attr_t attr = attributes();
    attr.option_attr.data_op_engine_type = engine;
    const int code = aclshmemx_init_attr(ACLSHMEMX_INIT_WITH_MPI, &attr);
    if (code == ACLSHMEM_NOT_SUPPORTED) GTEST_SKIP() << logged;
    ASSERT_EQ(code, ACLSHMEM_SUCCESS) << logged;
    const Instance& instance = aclshmem::instance();
    EXPECT_EQ(instance.reaches(next, Link::network),
              engine == ACLSHMEM_DATA_OP_ROCE || !instance.reaches(next, Link::mapped));

    constexpr std::size_t kCount = 50'000;
    auto* cells = zeros<std::int32_t>(2 * kCount);
    auto* arrived = zeros<std::int32_t>(2);
    const std::vector<std::int32_t> sent(kCount, me + 1);
    aclshmem_int32_put_nbi(cells, sent.data(), kCount, next);
    aclshmem_int32_p(arrived, 1, next);
    aclshmem_signal_wait_until(arrived, ACLSHMEM_CMP_EQ, 1);
    aclshmemx_putmem_on_stream(cells + kCount, cells, kCount * sizeof *cells, previous, stream);
    aclshmemx_signal_op_on_stream(arrived + 1, 1, ACLSHMEM_SIGNAL_SET, previous, stream);
    aclshmem_signal_wait_until(arrived + 1, ACLSHMEM_CMP_EQ, 1);
    EXPECT_TRUE(to_host(cells + kCount, kCount) == sent);

    std::vector<std::int32_t> got(kCount);
    aclshmem_int32_get(got.data(), cells, kCount, next);
    EXPECT_TRUE(got == sent);
    EXPECT_EQ(aclrtSynchronizeStream(stream), ACL_SUCCESS);
    EXPECT_EQ(aclshmem_finalize(), ACLSHMEM_SUCCESS) << logged;
  }
}

void pass_through_frames(Block block, View view) {
  for (int pass = 0; pass < 3; ++pass) const Region region(block, view, 7);
  const Region named(block, view, "not a frame");
}

TEST_F(AclRuntime, TheProfileCountsFramesOnOnePe) {
  if (aclshmem::stream(stream).device() != Device::cpu) GTEST_SKIP() << "this kernel has no CUDA code";
  setenv("SHMEM_CYCLE_PROF_PE", "1", 1);
  aclshmemx_init_attr_t attr = attributes();
  ASSERT_EQ(aclshmemx_init_attr(ACLSHMEMX_INIT_WITH_MPI, &attr), ACLSHMEM_SUCCESS);
  launch<pass_through_frames>(aclshmem::stream(stream), {.blocks = 2}, aclshmem::instance(0));
  ASSERT_EQ(aclrtSynchronizeStream(stream), ACL_SUCCESS);
  aclshmem_prof_pe_t* profile = nullptr;
  ASSERT_EQ(aclshmemx_show_prof(&profile, false), ACLSHMEM_SUCCESS);
  EXPECT_EQ(profile->pe_id, 1);
  EXPECT_EQ(profile->block_prof[1].ccount[7], me == 1 ? 3 : 0);
  EXPECT_EQ(profile->block_prof[1].ccount[0] + profile->block_prof[2].ccount[7], 0);
  unsetenv("SHMEM_CYCLE_PROF_PE");
  EXPECT_EQ(aclshmem_finalize(0), ACLSHMEM_SUCCESS);
}

}  // namespace
}  // namespace symra::tests
