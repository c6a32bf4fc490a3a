// Instances on several hosts, which are pretend ones here. ../hosts has real ones.
#include <thread>

#include "support/harness.hpp"
#include "support/reference.hpp"

namespace symra::tests {
namespace {

Options on_hosts(std::string_view hosts) {
  return {.links = LinkPolicy::automatic, .pretend_hosts = {hosts.begin(), hosts.end()}};
}

class HostLayout : public ::testing::TestWithParam<std::string> {};

// Blocks of unequal size, interleaved ones, and enough hosts for a second round of Bruck's pattern.
INSTANTIATE_TEST_SUITE_P(Hosts, HostLayout, ::testing::Values("ab", "aaabb", "abcab", "abcdeff", "abcdef"),
                         [](const auto& layout) { return layout.param; });

TEST_P(HostLayout, EveryCollectiveMatchesTheReference) {
  const int size = static_cast<int>(GetParam().size());
  const auto body = [&](Instance& instance) {
    // The longest takes several pieces of a whole buffer, and the one before it of a part, the last one
    // short.
    const std::size_t counts[] = {0, 1, 37, 2049, size == 2 ? 130'570U : 65'290U, 300'007};
    const Checker checker(instance, 4 * std::max(counts[4] * size, counts[5]));
    std::uint64_t seed = 0;
    for (int kind = 0; kind < kKinds; ++kind) {
      const bool has_parts = kind >= static_cast<int>(Kind::reduce_scatter) && Kind(kind) != Kind::broadcast;
      for (const std::size_t count : std::span(counts).first(has_parts ? 5 : 6)) {
        for (int repeat = 0; repeat < (count < 10'000 ? 3 : 1); ++repeat, ++seed)
          checker.run(instance.world(), {Kind(kind), count, Placement(seed * 3 % kPlacements), DataType::f32,
                                         ReduceOp::sum, seed});
      }
    }
  };
  on_pes(size, body, on_hosts(GetParam()));
}

TEST_P(HostLayout, NothingIsRoundedBetweenHosts) {
  const int size = static_cast<int>(GetParam().size());
  const auto body = [&](Instance& instance) {
    const Checker checker(instance, std::size_t{8} * 5003 * size);
    std::uint64_t seed = 0;
    for (const DataType type :
         {DataType::i8, DataType::u64, DataType::f16, DataType::bf16, DataType::f32, DataType::f64}) {
      for (const ReduceOp op : {ReduceOp::sum, ReduceOp::product, ReduceOp::max, ReduceOp::average}) {
        for (const Kind kind : {Kind::allreduce, Kind::reduce, Kind::reduce_scatter}) {
          ++seed;
          checker.run(instance.world(),
                      {kind, seed % 2 == 0 ? 19U : 5003U, Placement(seed % kPlacements), type, op, seed});
        }
      }
    }
  };
  on_pes(size, body, on_hosts(GetParam()));
}

TEST(Hosts, OnlyNeighboursAreMapped) {
  const auto body = [](Instance& instance) {
    const auto words = instance.allocate<int>(5, HeapKind::host);
    const Team& host = instance.host_team();
    const bool on_first = instance.pe() % 2 == 0;
    EXPECT_EQ(host.size(), on_first ? 3 : 2);
    EXPECT_EQ(sum_over(host, instance.pe()), on_first ? 6 : 4);
    EXPECT_TRUE(host.is_mapped());
    EXPECT_FALSE(instance.world().is_mapped());
    for (int pe = 0; pe < 5; ++pe) {
      const bool is_neighbour = host.rank_of(pe) >= 0;
      EXPECT_EQ(instance.reaches(pe, Link::mapped), is_neighbour);
      EXPECT_EQ(instance.reaches(pe, Link::network), !is_neighbour);
      if (is_neighbour) {
        *instance.peer_pointer(&words[instance.pe()], pe) = 10 * pe;
      } else {
        expect_error(ErrorCode::unsupported, {"peer_pointer", "only over the network"},
                     [&] { (void)instance.peer_pointer(words, pe); });
        instance.put_value(&words[instance.pe()], 10 * pe, pe);
      }
    }
    instance.barrier();
    EXPECT_EQ(download(instance, words), std::vector(5, 10 * instance.pe()));
  };
  on_pes(5, body, on_hosts("ab"));
}

TEST(Hosts, TheMappedPolicyRefusesThem) {
  on_job(2, [](Options options) {
    options.links = LinkPolicy::mapped;
    options.pretend_hosts = {0, 1};
    expect_error(ErrorCode::invalid_setting, {"SYMRA_LINKS", "several hosts"},
                 [&] { const Instance instance(options); });
  });
}

// PEs 0 and 1 are neighbours, and take turns at a counter on PE 2 under a lock that needs no network.
TEST(Hosts, ALockOnOneHostProtectsPutsToAnother) {
  const auto body = [](Instance& instance) {
    const auto words = instance.allocate<int>(2);
    for (int turn = 0; turn < 100 && instance.pe() < 2; ++turn) {
      while (instance.compare_swap(words, 0, 1, 0) != 0) std::this_thread::yield();
      instance.put_value(words + 1, instance.get_value(words + 1, 2) + 1, 2);
      instance.atomic_swap(words, 0, 0);
    }
    instance.barrier();
    EXPECT_EQ(instance.get_value(words + 1, 2), 200);
  };
  on_pes(3, body, on_hosts("aab"));
}

TEST(Hosts, ABarrierOfOneHostCompletesPutsToAnother) {
  const auto body = [](Instance& instance) {
    const auto word = instance.allocate<int>(1);
    for (int round = 1; round <= 100 && instance.pe() < 2; ++round) {
      if (instance.pe() == 0) instance.put_value(word, round, 2);
      instance.host_team().barrier();
      ASSERT_EQ(instance.get_value(word, 2), round);
      instance.host_team().barrier();
    }
  };
  on_pes(3, body, on_hosts("aab"));
}

TEST(Hosts, TransfersLongerThanAMessageKeepTheirShape) {
  const auto body = [](Instance& instance) {
    const int peer = 1 - instance.pe();
    for (const Shape2d shape :
         {Shape2d{3, 100'003, 100'010, 100'004}, Shape2d{200'001, 1, 3, 2}, Shape2d{1, 3'000'017, 0, 0}}) {
      const std::size_t room = (shape.rows * shape.target_pitch) + shape.columns;
      const auto remote = instance.allocate<int>(room);
      const std::vector<int> values = sequence(room, 1);
      std::vector<int> expected(room);
      std::vector<int> expected_back(room);
      for (std::size_t row = 0; row < shape.rows; ++row) {
        std::copy_n(&values[row * shape.source_pitch], shape.columns, &expected[row * shape.target_pitch]);
        std::copy_n(&values[row * shape.source_pitch], shape.columns,
                    &expected_back[row * shape.source_pitch]);
      }
      std::vector<int> back(room);
      instance.put_2d(remote, values, shape, peer);
      instance.get_2d(back, remote, {shape.rows, shape.columns, shape.source_pitch, shape.target_pitch},
                      peer);
      EXPECT_TRUE(back == expected_back) << shape.rows << " rows";
      instance.barrier();
      EXPECT_TRUE(download(instance, remote) == expected) << shape.rows << " rows";
    }
  };
  on_pes(2, body, on_hosts("ab"));
}

// Copied or lent, in one message or several, and with the signal in the last one's data or in its header.
TEST(Hosts, ASignalFollowsAPutOfAnyLength) {
  const auto body = [](Instance& instance) {
    const auto inbox = instance.allocate<int>(50'000);
    const auto arrived = instance.allocate<int>(1);
    int round = 0;
    for (const std::size_t count : {2048, 2049, 16'320, 16'321, 32'640, 50'000}) {
      const std::vector<int> values = sequence(count, ++round);
      instance.put_signal(inbox, values, count, arrived, 1, SignalOp::add, 1 - instance.pe());
      EXPECT_EQ(instance.wait_until(arrived, Compare::ge, round), round);
      EXPECT_TRUE(std::equal(values.begin(), values.end(), download(instance, inbox).begin())) << count;
      instance.barrier();
    }
  };
  on_pes(2, body, on_hosts("ab"));
}

TEST(Hosts, APutNeedsNoFurtherCallToArrive) {
  const auto body = [](Instance& instance) {
    const auto words = instance.allocate<int>(2, HeapKind::host);
    const auto await_without_the_library = [&](int index) {
      while (std::atomic_ref(words[index]).load() == 0) std::this_thread::yield();
    };
    if (instance.pe() == 1) await_without_the_library(0);
    instance.put_value(&words[instance.pe()], 7 + instance.pe(), 1 - instance.pe());
    if (instance.pe() == 0) await_without_the_library(1);
    EXPECT_EQ(std::atomic_ref(words[1 - instance.pe()]).load(), 8 - instance.pe());
  };
  on_pes(2, body, on_hosts("ab"));
}

}  // namespace
}  // namespace symra::tests
