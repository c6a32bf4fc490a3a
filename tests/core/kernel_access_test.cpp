// The kernel API's transfers, signals, atomics and packets, and the launch itself.
#include "support/harness.hpp"
#include "support/kernel_groups.hpp"
#include "symra/kernel.hpp"

namespace symra::tests {
namespace {

using ::testing::ElementsAre;

SYMRA_HD int next(const View& view) { return (view.pe() + 1) % view.pe_count(); }

SYMRA_HD void pass_bytes(Block block, View view, Scope scope, std::uint8_t* remote,
                         const std::uint8_t* source, std::uint8_t* back, std::size_t count) {
  with_group(block, scope, [&](auto group) {
    put_nbi(group, view, remote, source, count, next(view));
    quiet(group, view);
    get(group, view, back, remote, count, next(view));
  });
}

SYMRA_HD void put_by_grid(Block block, View view, std::uint8_t* remote, const std::uint8_t* source,
                          std::size_t count) {
  put(block.grid(), view, remote, source, count, next(view));
}

SYMRA_HD void pass_through_scratch(Block block, View view, std::uint8_t* remote, const std::uint8_t* source,
                                   std::uint8_t* back, std::size_t count, std::size_t scratch_bytes) {
  put_through(block, view, remote, source, count, next(view), {block.scratch(), scratch_bytes});
  get_through(block, view, back, remote, count, next(view), {block.scratch(), scratch_bytes});
}

TEST(KernelTransfers, MoveEveryLengthAtEveryAlignment) {
  on_pes(3, [](Instance& instance) {
    constexpr std::size_t kRoom = 100'100;
    Stream stream(instance);
    const auto source = instance.allocate_local<std::uint8_t>(kRoom);
    const auto back = instance.allocate_local<std::uint8_t>(kRoom);
    const auto remote = instance.allocate<std::uint8_t>(kRoom);
    std::vector<std::uint8_t> values(kRoom);
    for (std::size_t i = 0; i < kRoom; ++i) values[i] = 1 + ((i + instance.pe()) % 251);
    upload(instance, source.data(), values);
    for (const std::size_t count : {0, 1, 47, 4096, 100'003}) {
      for (const std::size_t offset : {0, 3, 4}) {
        for (int method = 0; method < 6; ++method) {
          std::uint8_t* target = remote.data() + offset;
          upload(instance, remote.data(), std::vector<std::uint8_t>(kRoom));
          upload(instance, back.data(), std::vector<std::uint8_t>(kRoom));
          instance.barrier();
          if (method < 3) {
            launch<pass_bytes>(stream, {.threads = 100}, instance, Scope(method), target, source, back,
                               count);
          } else if (method == 3) {
            launch<put_by_grid>(stream, {.blocks = 3}, instance, target, source, count);
            instance.get(back, target, count, (instance.pe() + 1) % 3, stream);
          } else {
            const std::size_t scratch_bytes = method == 4 ? 100 : 64 * 1024;
            launch<pass_through_scratch>(stream, {1, 64, scratch_bytes}, instance, target, source, back,
                                         count, scratch_bytes);
          }
          instance.barrier(stream);
          stream.synchronize();
          std::vector<std::uint8_t> expected(kRoom);
          std::copy_n(values.begin(), count, expected.begin());
          ASSERT_EQ(download(instance, back), expected)
              << count << " bytes at " << offset << " by method " << method;
          const auto landed = download(instance, remote);
          ASSERT_EQ(kRoom - std::count(landed.begin(), landed.end(), 0), count);
        }
      }
    }
  });
}

SYMRA_HD void transpose_through_scratch(Block block, View view, int* matrix) {
  int* tile = block.scratch<int>();
  get_2d(block, view, tile, matrix + 1, {2, 3, 3, 4}, next(view));
  put_strided(block, view, matrix + 8, tile, 2, 1, 3, next(view));
  put_strided(block, view, matrix + 9, tile + 3, 2, 1, 3, next(view));
  get_strided(block, view, tile, matrix, 1, 4, 2, next(view));
  put_2d(block, view, matrix + 14, tile, {1, 2, 2, 2}, next(view));
  if (block.is_leader())
    put_value(view, matrix + 16, get_value(view, matrix + 7, next(view)) * 10, next(view));
}

TEST(KernelTransfers, StridedAndScalarFormsUseScratch) {
  on_pes(2, [](Instance& instance) {
    for (const HeapKind heap : {HeapKind::device, HeapKind::host}) {
      const auto matrix = instance.allocate<int>(17, heap);
      upload(instance, matrix.data(), sequence(8, 1));
      Stream stream(instance);
      instance.barrier(stream);
      launch<transpose_through_scratch>(stream, {1, 64, 64}, instance, matrix);
      instance.barrier(stream);
      stream.synchronize();
      EXPECT_THAT(download(instance, matrix.data() + 8, 9), ElementsAre(2, 6, 3, 7, 4, 8, 1, 5, 80));
    }
  });
}

constexpr std::size_t kWords = 301;

struct Ring {
  std::uint32_t payload[kWords];
  Packet packets[packets_for<std::uint32_t>(kWords)];
  Packet ack;
  std::uint64_t arrived;
  std::uint64_t correct_words;
};

SYMRA_HD int previous(const View& view) { return (view.pe() + view.pe_count() - 1) % view.pe_count(); }

/// By signal or by packets, in turn.
template <class G>
SYMRA_HD bool pass_on(const G& group, const View& view, Ring* ring, const std::uint32_t* words, int round) {
  if (round % 2 == 0) {
    put_signal(group, view, ring->payload, words, kWords, &ring->arrived, 2, SignalOp::add, next(view));
    return wait_until(group, view, &ring->arrived, Compare::ge, round, previous(view));
  }
  group.sync();
  send_packets(group, view, ring->packets, words, kWords, round, next(view));
  return group.all(receive_packets(group, view, ring->payload, ring->packets, kWords, round));
}

SYMRA_HD bool acknowledge(const View& view, Ring* ring, int round) {
  int acknowledged = 0;
  send_packet(view, &ring->ack, round, round, previous(view));
  return receive_packet(view, acknowledged, &ring->ack, round) && acknowledged >= round;
}

/// Sends each round's stamp round the ring, and counts what arrives right.
SYMRA_HD void stamp_ring(Block block, View view, Scope scope, Ring* ring, int total) {
  with_group(block, scope, [&](auto group) {
    auto* words = block.scratch<std::uint32_t>();
    std::uint64_t correct = 0;
    for (int round = 1; round <= total; ++round) {
      for (const std::size_t i : group.indices(kWords)) words[i] = round + i;
      if (!pass_on(group, view, ring, words, round)) return;
      for (const std::size_t i : group.indices(kWords)) correct += ring->payload[i] == round + i ? 1 : 0;
      fence(group);
      if (!group.all(!group.is_leader() || acknowledge(view, ring, round))) return;
    }
    fetch_add(view, &ring->correct_words, correct, view.pe());
  });
}

TEST(KernelSignals, NeverOvertakeTheirData) {
  on_pes(2, [](Instance& instance) {
    Stream stream(instance);
    for (const Scope scope : {Scope::thread, Scope::warp, Scope::block}) {
      const int total = on_cuda() ? (scope == Scope::thread ? 1000 : 200'000) : rounds(20'000);
      const auto ring = instance.allocate<Ring>(1);
      launch<stamp_ring>(stream, {1, 128, 4 * kWords}, instance, scope, ring, total);
      stream.synchronize();
      EXPECT_EQ(download(instance, ring).front().correct_words, total * kWords);
    }
  });
}

SYMRA_HD void await_words(Block block, View view, int* words, std::size_t* results) {
  const Conditions<int> set{words, 3, Compare::gt, 0};
  const int skip_first[] = {1, 0, 0};
  if (block.index() == 1) {
    if (wait_until(block, view, words + 3, Compare::eq, 1))
      signal(block, view, words + 2, 1, SignalOp::add, view.pe());
    if (wait_until(block.warp(), view, words + 3, Compare::eq, 2) && block.is_leader())
      signal(block.thread(), view, words + 1, 1, SignalOp::add, view.pe());
    return;
  }
  std::size_t seen[6];
  seen[0] = test_any(block, view, set);
  signal(block, view, words + 3, 1, SignalOp::set, view.pe());
  seen[1] = wait_any(block, view, set);
  seen[2] = test_all(block, view, set) || !test(block, view, words + 2, Compare::eq, 1) ? 1 : 0;
  signal(block, view, words + 3, 2, SignalOp::set, view.pe());
  seen[3] = wait_all(block, view, Conditions<int>{words, 3, Compare::gt, 0, nullptr, skip_first}) ? 1 : 0;
  seen[4] = wait_some(block, view, set, results + 6);
  seen[5] = test_some(block, view, set, results + 6);
  for (int i = 0; i < 6 && block.rank() == block.size() - 1; ++i) results[i] = seen[i];
}

TEST(KernelSignals, BlocksOfOneLaunchWaitForEachOther) {
  on_pes(1, [](Instance& instance) {
    const auto words = instance.allocate<int>(4);
    const auto results = instance.allocate<std::size_t>(8);
    Stream stream(instance);
    launch<await_words>(stream, {2, 64}, instance, words, results);
    stream.synchronize();
    EXPECT_THAT(download(instance, results), ElementsAre(kNoIndex, 2, 0, 1, 2, 2, 1, 2));
  });
}

struct Counters {
  double wide;
  float single;
  Float16 half;
  BFloat16 brain;
  std::int16_t narrow;
  std::uint32_t bits;
  std::uint32_t toggled;
  std::int64_t lock;
  std::int64_t guarded;
};

SYMRA_HD void count_on_pe_0(Block block, View view, Counters* counters) {
  if (!block.is_leader()) return;
  const std::uint32_t bit = 1U << ((view.pe() * block.count()) + block.index());
  fetch_or(view, &counters->bits, bit | (bit << 16), 0);
  fetch_and(view, &counters->bits, ~(bit << 16), 0);
  for (int i = 0; i < 15; ++i) {
    fetch_add(view, &counters->wide, 0.5, 0);
    fetch_add<Order::relaxed>(view, &counters->single, 2.0F, 0);
    fetch_add(view, &counters->half, Float16(1.0F), 0);
    fetch_add(view, &counters->brain, BFloat16(-1.0F), 0);
    fetch_add(view, &counters->narrow, 3, 0);
    fetch_xor(view, &counters->toggled, bit, 0);
    if (!wait_for(view, [&] { return compare_swap(view, &counters->lock, 0, 1, 0) == 0; })) return;
    const std::int64_t one = atomic_load(view, &counters->lock, 0);
    if (is_mapped(view, 0)) {
      *peer_pointer(view, &counters->guarded, 0) += one;
    } else {
      put_value(view, &counters->guarded, get_value(view, &counters->guarded, 0) + one, 0);
    }
    atomic_swap(view, &counters->lock, 0, 0);
  }
}

TEST(KernelAtomics, LoseNoUpdate) {
  on_pes(3, [](Instance& instance) {
    const auto counters = instance.allocate<Counters>(1);
    Stream stream(instance);
    launch<count_on_pe_0>(stream, {4, 32}, instance, counters);
    instance.barrier(stream);
    stream.synchronize();
    if (instance.pe() != 0) return;
    const Counters seen = download(instance, counters).front();
    EXPECT_THAT((std::vector<double>{seen.wide, seen.single, static_cast<float>(seen.half),
                                     static_cast<float>(seen.brain)}),
                ElementsAre(90, 360, 180, -180));
    EXPECT_THAT((std::vector<std::int64_t>{seen.narrow, seen.bits, seen.toggled, seen.guarded}),
                ElementsAre(540, 0xfff, 0xfff, 180));
  });
}

SYMRA_HD void put_one(Block block, View view, int* target, int pe) {
  put(block, view, target, block.scratch<int>(), 1, pe);
}

TEST(KernelFaults, ABadAccessSurfacesAtTheNextSynchronisation) {
  for (const bool bad_pe : {true, false}) {
    on_pes(1, [&](Instance& instance) {
      const auto word = instance.allocate<int>(1);
      Stream stream(instance);
      launch<put_one>(stream, {1, 64, 4}, instance, word + (bad_pe ? 0 : 1), bad_pe ? 7 : 0);
      expect_error(ErrorCode::invalid_argument,
                   {"put in a kernel", bad_pe ? "PE 7 is out of range" : "past the end"},
                   [&] { stream.synchronize(); });
    });
  }
}

SYMRA_HD void wait_for_pe(Block block, View view, const int* word, int pe) {
  (void)wait_until(block, view, word, Compare::ne, 0, pe);
}

TEST(KernelFaults, AWaitForAPeThatDoesNotExistEnds) {
  for (const int pe : {7, -2}) {
    on_pes(1, [&](Instance& instance) {
      const auto word = instance.allocate<int>(1);
      Stream stream(instance);
      launch<wait_for_pe>(stream, {1, 64}, instance, word, pe);
      expect_error(ErrorCode::invalid_argument, {"PE " + std::to_string(pe) + " is out of range"},
                   [&] { stream.synchronize(); });
    });
  }
}

SYMRA_HD void throw_or_wait(Block block, View view, const int* word) {
#ifndef __CUDA_ARCH__
  if (block.index() == 1 && view.pe() == 1) throw std::runtime_error("own trouble");
#endif
  (void)wait_until(block, view, word, Compare::ne, 0);
}

TEST(KernelFaults, AnExceptionEndsTheWaitsOfEveryBlockAndPe) {
  if (on_cuda()) GTEST_SKIP() << "only a CPU kernel can throw";
  on_pes(2, [](Instance& instance) {
    const auto word = instance.allocate<int>(1);
    Stream stream(instance);
    expect_error(ErrorCode::aborted, {"PE 1 aborted", "a kernel threw: own trouble"}, [&] {
      instance.barrier();
      launch<throw_or_wait>(stream, {.blocks = 2}, instance, word);
      stream.synchronize();
    });
  });
}

SYMRA_HD void wait_for_word(Block block, View view, const int* word) {
  (void)wait_until(block, view, word, Compare::ne, 0);
}
SYMRA_HD void first_ever_signal(Block block, View view, int* word) {
  signal(block, view, word, 1, SignalOp::set, view.pe());
}

TEST(Launch, AKernelsFirstLaunchDoesNotWaitForARunningOne) {
  on_pes(1, [](Instance& instance) {
    const View early = instance.view();  // from before the allocation
    const auto word = instance.allocate<int>(1);
    Stream waiter(instance);
    Stream signaller(instance);
    launch<wait_for_word>(waiter, {}, early, word);
    launch<first_ever_signal>(signaller, {}, instance, word);
    waiter.synchronize();
    EXPECT_EQ(download(instance, word).front(), 1);
  });
}

TEST(Launch, AWaitThatCannotEndTimesOutAndLeavesTheDeviceUsable) {
  const auto stuck = [](Instance& instance) {
    const auto word = instance.allocate<int>(1);
    Stream stream(instance);
    launch<wait_for_word>(stream, {.blocks = 2}, instance, word);
    expect_error(ErrorCode::timeout, {"PE 0 waited in wait"}, [&] { stream.synchronize(); });
  };
  on_pes(1, stuck, {.timeout = Seconds(0.2)});
  on_pes(1, [](Instance& instance) { EXPECT_EQ(sum_over(instance.world(), 3), 3); });
}

TEST(Launch, AGridThatCannotBeResidentIsRefused) {
  on_pes(1, [](Instance& instance) {
    Stream stream(instance);
    for (const LaunchShape shape :
         {LaunchShape{.blocks = 1'000'000}, LaunchShape{.scratch_bytes = 1 << 30}}) {
      expect_error(ErrorCode::limit_exceeded, {"cannot all be resident"},
                   [&] { launch<wait_for_word>(stream, shape, instance, nullptr); });
    }
    expect_error(ErrorCode::invalid_argument, {"0 blocks"},
                 [&] { launch<wait_for_word>(stream, {.blocks = 0}, instance, nullptr); });
    stream.synchronize();
  });
}

SYMRA_HD void bridge(Block block, View from, const int* source, View to, int* target) {
  get(block, from, block.scratch<int>(), source, 1, 0);
  put(block, to, target, block.scratch<int>(), 1, 1);
}

TEST(Launch, OneKernelUsesTwoInstances) {
  on_job(3, [](Options options) {
    const int pe = options.job->pe;
    std::optional<Instance> instances[2];
    Buffer<int> words[2];
    for (int which = 0; which < 2; ++which) {
      options.members = {which, which + 1};
      if (pe != which && pe != which + 1) continue;
      words[which] = instances[which].emplace(options).allocate<int>(1);
      upload(*instances[which], words[which].data(), {100 + pe});
      instances[which]->barrier();
    }
    if (pe == 1) {
      Stream stream(*instances[0]);
      launch<bridge>(stream, {1, 32, 4}, *instances[0], words[0], *instances[1], words[1]);
      stream.synchronize();
    }
    for (const auto& instance : instances) {
      if (instance) instance->barrier();
    }
    if (pe == 2) {
      EXPECT_EQ(download(*instances[1], words[1]).front(), 100);
    }
  });
}

}  // namespace
}  // namespace symra::tests
