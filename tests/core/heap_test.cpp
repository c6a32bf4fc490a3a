#include <thread>

#include "support/harness.hpp"

namespace symra::tests {
namespace {

constexpr std::size_t kMiB = 1 << 20;

void expect_heap_works(const Instance& instance) {
  const auto word = instance.allocate<int>(1);
  instance.put_value(word, instance.pe() + 1, (instance.pe() + 1) % instance.pe_count());
  instance.barrier();
  EXPECT_EQ(download(instance, word).front(),
            ((instance.pe() + instance.pe_count() - 1) % instance.pe_count()) + 1);
}

TEST(Heap, BlocksAreAlignedZeroedAndSymmetric) {
  on_pes(3, [](Instance& instance) {
    for (const HeapKind heap : {HeapKind::device, HeapKind::host}) {
      for (const auto& [bytes, alignment] : {std::pair<std::size_t, std::size_t>{1, 1},
                                             {1000, 4096},
                                             {1000, 4096},
                                             {3 * kMiB, 64},
                                             {10, 64 * kMiB}}) {
        auto* block = static_cast<char*>(instance.allocate_bytes(bytes, {alignment, true, heap}));
        EXPECT_EQ(reinterpret_cast<std::uintptr_t>(block) % alignment, 0U);
        EXPECT_EQ(download(instance, block, bytes), std::vector<char>(bytes));
        upload(instance, block, std::vector<char>(bytes, static_cast<char>('a' + instance.pe())));
        instance.barrier();
        for (int pe = 0; pe < 3; ++pe) {
          EXPECT_EQ(instance.get_value(block + bytes - 1, pe), 'a' + pe);
          if (!instance.reaches(pe, Link::mapped)) continue;
          EXPECT_EQ(download(instance, instance.peer_pointer(block + bytes - 1, pe), 1).front(), 'a' + pe);
        }
        instance.free(block);
      }
    }
    EXPECT_EQ(instance.allocate_bytes(0), nullptr);
    instance.free(nullptr);
  });
}

TEST(Heap, TheHostHeapCanBeIndexed) {
  on_pes(2, [](Instance& instance) {
    const auto host = instance.allocate<int>(2, HeapKind::host);
    host[0] = 10 + instance.pe();
    instance.world().allreduce(host + 1, host, 1);
    EXPECT_EQ(host[1], 21);
    if (instance.world().is_mapped()) {
      EXPECT_EQ(*instance.peer_pointer(host, 1 - instance.pe()), 11 - instance.pe());
    }
    instance.barrier();
  });
}

TEST(Heap, ResizeKeepsContentsAndAlignment) {
  on_pes(2, [](Instance& instance) {
    void* block = instance.allocate_bytes(400, {.alignment = 1024});
    upload(instance, static_cast<int*>(block), sequence(100, instance.pe()));
    for (const std::size_t bytes : {5 * kMiB, std::size_t{800}, std::size_t{40}}) {
      block = instance.resize(block, bytes);
      EXPECT_EQ(reinterpret_cast<std::uintptr_t>(block) % 1024, 0U);
      EXPECT_EQ(instance.get_value(static_cast<int*>(block) + 9, 1 - instance.pe()), 10 - instance.pe());
    }
    expect_error(ErrorCode::out_of_memory, {"resize"},
                 [&] { (void)instance.resize(block, std::size_t{1} << 55); });
    EXPECT_EQ(download(instance, static_cast<int*>(block), 10), sequence(10, instance.pe()));
    EXPECT_EQ(instance.resize(block, 0), nullptr);
    EXPECT_NE(instance.resize(nullptr, 8), nullptr);
  });
}

TEST(Heap, ABufferIsReclaimedOnlyWhenEveryPeHasDroppedIt) {
  on_pes(3, [](Instance& instance) {
    auto kept = instance.allocate<int>(kMiB);
    auto gone = instance.allocate<int>(kMiB);
    int* const kept_at = kept.data();
    int* const gone_at = gone.data();
    instance.put_value(kept_at, 7, instance.pe());
    gone = {};
    if (instance.pe() != 1) kept = {};

    const auto next = instance.allocate<int>(kMiB);
    EXPECT_EQ(next.data(), gone_at);
    if (instance.pe() == 1) {
      EXPECT_EQ(instance.get_value(kept_at, 0), 7);
    }
    kept = {};
    const auto last = instance.allocate<int>(kMiB);
    EXPECT_EQ(last.data(), kept_at);
    EXPECT_EQ(download(instance, last.data(), 1).front(), 0);
  });
}

TEST(Heap, ABufferOutlivesItsInstance) {
  on_pes(2, [](Instance& instance) {
    const auto buffer = instance.allocate<int>(1, HeapKind::host);
    buffer[0] = 5;
    instance.close();
    EXPECT_EQ(buffer[0], 5);
    expect_error(ErrorCode::ended, {"put_value", "closed"}, [&] { instance.put_value(buffer, 1, 0); });
    expect_error(ErrorCode::ended, {"allocate", "closed"}, [&] { (void)instance.allocate_bytes(1); });
  });
}

TEST(Heap, BadRequestsLeaveItIntact) {
  on_pes(2, [](Instance& instance) {
    constexpr auto kCode = ErrorCode::invalid_argument;
    const auto owned = instance.allocate<char>(64);
    auto* block = static_cast<char*>(instance.allocate_bytes(64));
    int local = 0;
    expect_error(kCode, {"free", "no block starts"}, [&] { instance.free(block + 8); });
    instance.free(block);
    expect_error(kCode, {"double free"}, [&] { instance.free(block); });
    expect_error(kCode, {"outside the heap"}, [&] { instance.free(&local); });
    expect_error(kCode, {"Buffer"}, [&] { instance.free(owned); });
    expect_error(kCode, {"overflows"}, [&] { (void)instance.allocate<double>(SIZE_MAX / 4); });
    expect_error(kCode, {"power of two", "48"}, [&] { (void)instance.allocate_bytes(8, {.alignment = 48}); });
    expect_error(ErrorCode::out_of_memory, {"1125899906842624 bytes"},
                 [&] { (void)instance.allocate_bytes(std::size_t{1} << 50); });
    expect_heap_works(instance);
  });
}

TEST(Heap, MoreThanTheMachineHasIsAnErrorOnEveryPe) {
  constexpr std::size_t kBytes = std::size_t{1} << 38;
#if defined(__SANITIZE_THREAD__) || defined(SYMRA_EMULATED)
  GTEST_SKIP() << "this build cannot reserve that much address space";
#endif
  if (list_devices().front().memory_bytes > kBytes) GTEST_SKIP() << "this machine has that much memory";
  const auto body = [&](Instance& instance) {
    expect_error(ErrorCode::out_of_memory, {std::to_string(kBytes) + " bytes", "needed"},
                 [&] { (void)instance.allocate_bytes(kBytes); });
    expect_heap_works(instance);
  };
  on_pes(2, body, {.heap_limit = 2 * kBytes});
}

TEST(Heap, DisagreementIsAnErrorOnEveryPeThatShowsBothVersions) {
  on_pes(3, [](Instance& instance) {
    constexpr auto kCode = ErrorCode::mismatch;
    const bool odd = instance.pe() == 2;
    expect_error(kCode, {"PE 0 allocates 1000 bytes", "PE 2 allocates 1001 bytes"},
                 [&] { (void)instance.allocate_bytes(odd ? 1001 : 1000); });
    void* first = instance.allocate_bytes(64);
    void* second = instance.allocate_bytes(64);
    expect_error(kCode, {"PE 0 frees offset 0", "PE 2 frees offset 64"},
                 [&] { instance.free(odd ? second : first); });
    expect_error(kCode, {"frees", "allocates"},
                 [&] { odd ? (void)instance.allocate_bytes(8) : instance.free(first); });
    expect_error(kCode, {"an address outside the heap"}, [&] { instance.free(odd ? &instance : first); });
    instance.free(first);
    instance.free(second);
    expect_heap_works(instance);
  });
}

}  // namespace
}  // namespace symra::tests
