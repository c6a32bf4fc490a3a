#include <thread>

#include "support/harness.hpp"

namespace symra::tests {
namespace {

using ::testing::ElementsAre;

class OneSidedRing : public ::testing::TestWithParam<int> {};

INSTANTIATE_TEST_SUITE_P(Pes, OneSidedRing, ::testing::Values(1, 2, 3, 5, 8),
                         ::testing::PrintToStringParamName());

int next(const Instance& instance) { return (instance.pe() + 1) % instance.pe_count(); }
int previous(const Instance& instance) {
  return (instance.pe() + instance.pe_count() - 1) % instance.pe_count();
}

TEST_P(OneSidedRing, PutsAndGetsInEveryForm) {
  on_pes(GetParam(), [](Instance& instance) {
    Stream stream(instance);
    for (const std::size_t count : {1, 13, 70'001}) {
      const auto remote = instance.allocate<std::uint16_t>((3 * count) + 1);
      const auto local = instance.allocate_local<std::uint16_t>(3 * count);
      const auto values_of = [&](int pe) {
        return sequence(3 * count, static_cast<std::uint16_t>(100 * pe));
      };
      const auto own = values_of(instance.pe());
      std::uint16_t* target = remote.data() + 1;
      upload(instance, local.data(), own);

      instance.put(target, own, count, next(instance));
      instance.put_nbi(target + count, local + count, count, next(instance));
      instance.put(target + (2 * count), local + (2 * count), count, next(instance), stream);
      instance.quiet(stream);
      stream.synchronize();
      instance.barrier();
      EXPECT_EQ(download(instance, target, 3 * count), values_of(previous(instance)));
      EXPECT_EQ(instance.get_value(remote, instance.pe()), 0);

      std::vector<std::uint16_t> back(3 * count);
      upload(instance, local.data(), back);
      instance.get(back, target, count, next(instance));
      instance.get_nbi(&back[count], target + count, count, next(instance));
      instance.get(local, target + (2 * count), count, next(instance), stream);
      stream.copy(&back[2 * count], local, count);
      instance.quiet();
      stream.synchronize();
      EXPECT_EQ(back, own);
    }
  });
}

TEST_P(OneSidedRing, ASignalNeverOvertakesItsData) {
  on_pes(GetParam(), [](Instance& instance) {
    constexpr std::size_t kWords = 37;
    const auto payload = instance.allocate<std::uint64_t>(kWords);
    const auto arrived = instance.allocate<std::uint64_t>(1);
    const auto taken = instance.allocate<std::uint32_t>(1);
    const int total = rounds(instance.pe_count() <= 2 && !on_cuda() ? 1'000'000 : 20'000);
    std::vector<std::uint64_t> words(kWords);
    for (int round = 1; round <= total; ++round) {
      std::ranges::fill(words, round);
      instance.put_signal(payload, words, words.size(), arrived, round, SignalOp::set, next(instance));
      ASSERT_EQ(instance.wait_until(arrived, Compare::ge, round, previous(instance)), round);
      instance.copy(words, payload, kWords);
      ASSERT_EQ(std::count(words.begin(), words.end(), round), kWords) << "round " << round;
      instance.signal(taken, 1, SignalOp::add, previous(instance));
      instance.wait_until(taken, Compare::ge, round, next(instance));
    }
  });
}

TEST(OneSided, StridedAndTwoDimensional) {
  on_pes(2, [](Instance& instance) {
    const int peer = 1 - instance.pe();
    const auto remote = instance.allocate<int>(16);
    const auto local = instance.allocate_local<int>(16);
    const std::vector<int> values = sequence(16, 1);
    upload(instance, local.data(), values);
    instance.put_strided(remote, values, 3, 2, 3, peer);
    instance.put_2d(remote + 8, local + 1, {.rows = 2, .columns = 3, .target_pitch = 4, .source_pitch = 5},
                    peer);
    instance.barrier();
    EXPECT_THAT(download(instance, remote), ElementsAre(1, 0, 0, 3, 0, 0, 5, 0, 2, 3, 4, 0, 7, 8, 9, 0));

    std::vector<int> back(6, -1);
    instance.get_strided(back, remote, 2, 3, 3, peer);
    EXPECT_THAT(back, ElementsAre(1, -1, 3, -1, 5, -1));
    instance.get_2d(local, remote + 9, {2, 2, 2, 4}, peer);
    EXPECT_THAT(download(instance, local.data(), 5), ElementsAre(3, 4, 8, 9, 5));
  });
}

TEST(OneSided, ScalarsOfEverySize) {
  on_pes(2, [](Instance& instance) {
    const int peer = 1 - instance.pe();
    const auto bytes = instance.allocate<std::int8_t>(4);
    const auto halves = instance.allocate<BFloat16>(2);
    const auto doubles = instance.allocate<double>(1, HeapKind::host);
    instance.put_value(bytes + 1, -3, peer);
    instance.put_value(halves + 1, BFloat16(1.5F), peer);
    instance.fence();
    instance.put_value(doubles, -0.25, peer);
    instance.barrier();
    EXPECT_THAT(download(instance, bytes), ElementsAre(0, -3, 0, 0));
    EXPECT_EQ(instance.get_value(bytes + 1, peer), -3);
    EXPECT_EQ(static_cast<float>(instance.get_value(halves + 1, peer)), 1.5F);
    EXPECT_EQ(instance.get_value(doubles, peer), -0.25);
  });
}

template <class W>
void check_atomics(const Instance& instance) {
  const auto buffer = instance.allocate<W>(1);
  W* word = buffer.data();
  const int peer = 1 - instance.pe();
  EXPECT_EQ(instance.atomic_swap(word, 12, peer), 0);
  EXPECT_EQ(instance.fetch_and(word, 10, peer), 12);
  EXPECT_EQ(instance.fetch_or(word, 3, peer), 8);
  EXPECT_EQ(instance.fetch_xor(word, 6, peer), 11);
  EXPECT_EQ(instance.compare_swap(word, 99, 1, peer), 13);
  EXPECT_EQ(instance.compare_swap(word, 13, 1, peer), 13);
  EXPECT_EQ(instance.fetch_add(word, static_cast<W>(-3), peer), 1);
  EXPECT_EQ(instance.atomic_load(word, peer), static_cast<W>(-2));
}

TEST(OneSided, AtomicsReturnThePreviousValue) {
  on_pes(2, [](Instance& instance) {
    check_atomics<std::int32_t>(instance);
    check_atomics<std::uint32_t>(instance);
    check_atomics<std::int64_t>(instance);
    check_atomics<std::uint64_t>(instance);
  });
}

TEST(OneSided, ThreadsOfAllPesDrawDistinctTickets) {
  on_pes(3, [](Instance& instance) {
    const int each = rounds(3000);
    const int total = 3 * 4 * each;
    const auto counter = instance.allocate<int>(1);
    const auto drawn = instance.allocate<int>(total);
    {
      std::vector<std::jthread> threads(4);
      for (std::jthread& thread : threads) {
        thread = std::jthread([&] {
          for (int i = 0; i < each; ++i) {
            const int ticket = instance.fetch_add(counter, 1, 2);
            instance.put(drawn + ticket, &ticket, 1, 0);
          }
        });
      }
    }
    instance.barrier();
    if (instance.pe() == 0) {
      EXPECT_EQ(download(instance, drawn), sequence(total, 0));
    }
  });
}

TEST(OneSided, WaitsAndTestsOverSeveralWords) {
  on_pes(2, [](Instance& instance) {
    const auto words = instance.allocate<int>(4);
    const Conditions<int> negative{words, 4, Compare::lt, 0};
    const auto skip_even = instance.allocate<int>(4, HeapKind::host);
    const auto results = instance.allocate<std::size_t>(6, HeapKind::host);
    skip_even[0] = skip_even[2] = 1;
    const int skip_all[] = {1, 1, 1, 1};
    const int targets[] = {0, -5, 0, -7};
    std::size_t indices[4] = {};
    EXPECT_FALSE(instance.test(words, Compare::ne, 0));
    EXPECT_FALSE(instance.test_all(negative));
    EXPECT_EQ(instance.test_any(negative), kNoIndex);
    EXPECT_EQ(instance.test_some(negative, indices), 0U);
    EXPECT_EQ(instance.wait_any(Conditions<int>{words, 4, Compare::lt, 0, nullptr, skip_all}), kNoIndex);
    instance.barrier();

    instance.signal(words + 3, -7, SignalOp::set, 1 - instance.pe());
    EXPECT_EQ(instance.wait_any(negative), 3U);
    instance.barrier();
    Stream stream(instance);
    instance.signal(words + 1, -5, SignalOp::add, 1 - instance.pe(), stream);
    instance.wait_all(Conditions<int>{words, 4, Compare::lt, 0, nullptr, skip_even}, stream);
    instance.wait_any(negative, results, stream);
    instance.wait_some(negative, results + 2, results + 1, stream);
    instance.wait_all(Conditions<int>{words, 4, Compare::le, 0}, stream);
    stream.synchronize();
    EXPECT_THAT(download(instance, results.data(), 4), ElementsAre(1, 2, 1, 3));
    instance.wait_all(Conditions<int>{words, 4, Compare::eq, 0, targets});
    ASSERT_EQ(instance.wait_some(negative, indices), 2U);
    EXPECT_THAT(std::vector(indices, indices + 2), ElementsAre(1, 3));
    EXPECT_TRUE(instance.test(words + 1, Compare::gt, -6));
  });
}

template <class Source>
concept CanBePut =
    requires(Instance instance, int* target) { instance.put(target, std::declval<Source>(), 1, 0); };
static_assert(CanBePut<const std::vector<int>&> && CanBePut<std::span<int>> && CanBePut<int (&)[2]>);
static_assert(!CanBePut<std::vector<unsigned>&> && !CanBePut<unsigned*>);
// A queued call would outlive these.
static_assert(!CanBePut<std::vector<int>> && !CanBePut<Buffer<int>> &&
              !std::is_convertible_v<Buffer<int>, int*>);
template <class Target>
concept CanBeFilled =
    requires(Instance instance, int* source) { instance.get(std::declval<Target>(), source, 1, 0); };
static_assert(CanBeFilled<std::vector<int>&> && CanBeFilled<std::span<int>> &&
              !CanBeFilled<std::vector<int>>);

TEST(Arrays, BuffersSpansAndVectorsGoWherePointersDo) {
  on_pes(2, [](Instance& instance) {
    const int peer = 1 - instance.pe();
    const auto inbox = instance.allocate<int>(4);
    const auto word = instance.allocate<std::int64_t>(1);
    const std::vector<int> values = sequence(4, 10 * instance.pe());
    instance.put_signal(inbox, values, 2, word, 1, SignalOp::add, peer);
    instance.put(inbox + 2, std::span(values).last(2), 2, peer);
    instance.quiet();
    instance.fetch_add(word, 1, peer);
    instance.wait_all(Conditions{word, 1, Compare::eq, 2});
    EXPECT_EQ(instance.get_value(inbox, instance.pe()), 10 * peer);
    std::vector<int> all(8);
    instance.world().all_gather(all, inbox, 4);
    EXPECT_THAT(all, ElementsAre(10, 11, 12, 13, 0, 1, 2, 3));

    // Only the root needs an output.
    std::vector<int> sum(instance.pe() == 0 ? 2 : 0);
    instance.world().reduce(sum, values, 2, ReduceOp::sum, 0);
    EXPECT_EQ(sum, instance.pe() == 0 ? (std::vector{10, 12}) : std::vector<int>());
  });
}

TEST(Arrays, ThatAreTooShortAreRefusedAndWriteNothing) {
  on_pes(2, [](Instance& instance) {
    const auto four = instance.allocate<int>(4);
    const auto after = instance.allocate<int>(1000);  // so that the heap's own check passes
    std::vector<int> six(6, 1);
    const Team& world = instance.world();
    const std::size_t counts[] = {1, 4};
    Stream stream(instance);
    const auto refuses = [&](const char* message, const std::function<void()>& call) {
      expect_error(ErrorCode::invalid_argument, {"PE " + std::to_string(instance.pe()), message}, call);
    };
    refuses("put: it would write 5 elements to an array of 4", [&] { instance.put(four, six, 5, 0); });
    refuses("get: it would read 5 elements from an array of 4", [&] { instance.get_nbi(six, four, 5, 0); });
    refuses("put: it would write 5", [&] { instance.put_strided(four, six, 2, 1, 3, 0); });
    refuses("put_signal: it would read 7",
            [&] { instance.put_signal(after, six, 7, four, 1, SignalOp::set, 0); });
    refuses("copy: it would write 5", [&] { instance.copy(four, six, 5); });
    refuses("copy: it would read 7", [&] { stream.copy(after, six, 7); });
    refuses("allreduce: it would write 5", [&] { world.allreduce(four, six.data(), 5); });
    refuses("all_gather: it would write 6", [&] { world.all_gather(four, six, 3, stream); });
    refuses("all_gather: it would write 5", [&] { world.all_gather(four, six, counts); });
    refuses("reduce_scatter: it would read 8", [&] { world.reduce_scatter(four, six, 4); });
    instance.barrier();
    EXPECT_EQ(download(instance, four), std::vector<int>(4));
    EXPECT_EQ(download(instance, after), std::vector<int>(1000));
  });
}

TEST(OneSided, BadAccessesAreRefusedAndWriteNothing) {
  on_pes(2, [](Instance& instance) {
    constexpr auto kCode = ErrorCode::invalid_argument;
    const auto buffer = instance.allocate<int>(10);
    int* data = buffer.data();
    int* null = nullptr;
    std::vector<int> local(20, 1);
    Stream stream(instance);
    expect_error(kCode, {"put:", "PE 2 is out of range"}, [&] { instance.put(data, local.data(), 1, 2); });
    expect_error(kCode, {"PE -1 is out of range"}, [&] { instance.put_value(data, 1, -1); });
    expect_error(kCode, {"PE 2 is out of range"}, [&] { instance.put(null, null, 0, 2); });
    expect_error(kCode, {"outside the symmetric heap"}, [&] { instance.get(data, local.data(), 1, 0); });
    expect_error(kCode, {"outside the symmetric heap"},
                 [&] { (void)instance.peer_pointer(local.data(), 0); });
    expect_error(kCode, {"44 bytes", "past the end of the heap"},
                 [&] { instance.put(data, local.data(), 11, 1, stream); });
    expect_error(kCode, {"past the end of the heap"},
                 [&] { instance.put_strided(data, local.data(), 5, 1, 3, 1); });
    expect_error(kCode, {"past the end of the heap"}, [&] { instance.fetch_add(data + 10, 1, 1); });
    expect_error(kCode, {"overflows"}, [&] { instance.put(data, local.data(), SIZE_MAX / 2, 1); });
    expect_error(kCode, {"overflows"},
                 [&] { instance.put_strided(data, local.data(), SIZE_MAX / 8, 1, 9, 1); });
    expect_error(kCode, {"rows overlap"}, [&] { instance.put_strided(data, local.data(), 0, 1, 2, 1); });
    expect_error(kCode, {"null"}, [&] { instance.put(data, nullptr, 1, 1); });
    expect_error(kCode, {"not aligned"},
                 [&] { instance.signal(reinterpret_cast<std::int64_t*>(data + 1), 1, SignalOp::set, 1); });
    expect_error(kCode, {"put_signal", "outside"},
                 [&] { instance.put_signal(data, local.data(), 2, local.data(), 1, SignalOp::set, 1); });
    expect_error(kCode, {"wait_until", "outside"},
                 [&] { instance.wait_until(local.data(), Compare::eq, 1); });
    instance.put(null, null, 0, 1);
    instance.barrier();
    EXPECT_EQ(download(instance, buffer), std::vector<int>(10));
  });
}

}  // namespace
}  // namespace symra::tests
