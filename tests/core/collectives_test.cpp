#include <cmath>
#include <cstring>
#include <random>
#include <thread>

#include "support/harness.hpp"
#include "support/reference.hpp"

namespace symra::tests {
namespace {

using enum Algorithm;

constexpr Algorithm kAlgorithms[] = {automatic, packets, packets_two_hop, staged, staged_two_hop, direct};
constexpr std::size_t kKiB = 1024;

class Collectives : public ::testing::TestWithParam<int> {};

INSTANTIATE_TEST_SUITE_P(Pes, Collectives, ::testing::Values(1, 2, 3, 4, 5, 8),
                         ::testing::PrintToStringParamName());

TEST_P(Collectives, EveryAlgorithmOnEveryPlacement) {
  for (const Algorithm algorithm : kAlgorithms) {
    SCOPED_TRACE(name_of(algorithm));
    const auto body = [](Instance& instance) {
      const Checker checker(instance, 8 * 20 * kKiB);
      Stream stream(instance);
      std::uint64_t seed = 0;
      for (int kind = 0; kind < kKinds; ++kind) {
        for (int placement = 0; placement < kPlacements; ++placement) {
          for (const std::size_t count : {0, 1, 7, 251, 4999}) {
            ++seed;
            checker.run(instance.world(),
                        {Kind(kind), count, Placement(placement), DataType::f32, ReduceOp::sum, seed},
                        seed % 3 == 0 ? &stream : nullptr);
          }
        }
      }
    };
    on_pes(GetParam(), body, {.algorithm = algorithm});
  }
}

TEST_P(Collectives, SizesAroundEveryThreshold) {
  on_pes(GetParam(), [](Instance& instance) {
    const std::size_t largest = (on_cuda() ? 2048 : 512) * kKiB / (rounds(100) < 100 && !on_cuda() ? 4 : 1);
    const Checker checker(instance, (largest + 1) * instance.pe_count());
    std::uint64_t seed = 0;
    for (std::size_t power = 16; power <= largest; power *= 2) {
      for (const std::size_t count : {power - 1, power, power + 1, power * 3 / 4, (power * 3 / 4) + 1}) {
        for (int kind = 0; kind < kKinds; ++kind) {
          // The long ones take turns, since the reference is slow.
          if (++seed % 3 != 0 && power > 32 * kKiB) continue;
          checker.run(instance.world(), {Kind(kind), count, Placement(seed / 9 % kPlacements), DataType::u8,
                                         ReduceOp::sum, seed});
        }
      }
    }
  });
}

TEST_P(Collectives, EveryTypeAndOperation) {
  for (const Algorithm algorithm : {automatic, packets, direct}) {
    SCOPED_TRACE(name_of(algorithm));
    const auto body = [](Instance& instance) {
      const Checker checker(instance, 8 * 8 * 2 * kKiB);
      std::uint64_t seed = 0;
      for (int type = 0; type <= static_cast<int>(DataType::f64); ++type) {
        const auto last = is_integer(DataType(type)) ? ReduceOp::bit_xor : ReduceOp::average;
        for (int op = 0; op <= static_cast<int>(last); ++op) {
          for (const std::size_t count : {3, 1031}) {
            ++seed;
            checker.run(instance.world(),
                        {Kind(seed % 3), count, seed % 5 == 0 ? Placement::shifted : Placement::symmetric,
                         DataType(type), ReduceOp(op), seed});
          }
        }
      }
    };
    on_pes(GetParam(), body, {.algorithm = algorithm});
  }
}

/// Each column holds one awkward combination across the ranks.
std::vector<float> awkward_row(int rank, std::size_t length) {
  const float values[] = {0.0F,    -0.0F,    NAN,         -NAN,   INFINITY, -INFINITY, 1.0F,    -1.0F,
                          3.0e38F, -3.0e38F, 0.00390625F, 256.0F, 1.0e-40F, 6.0e-8F,   65504.0F};
  std::mt19937 random(rank);
  std::vector<float> row(length);
  for (std::size_t i = 0; i < length; ++i)
    row[i] = values[i < std::size(values) ? i : random() % std::size(values)];
  return row;
}

template <class T>
void check_same_bits_everywhere(const Instance& instance, ReduceOp op) {
  constexpr std::size_t kRow = 333;
  std::vector<Bytes> rows;
  for (int rank = 0; rank < instance.pe_count(); ++rank) {
    std::vector<T> row;
    for (const float value : awkward_row(rank, kRow)) row.emplace_back(value);
    rows.emplace_back(kRow * sizeof(T));
    std::memcpy(rows.back().data(), row.data(), rows.back().size());
  }
  const Bytes expected = reference_reduce(rows, data_type_of<T>(), op, hosts_of(instance, instance.world()));
  const auto batch = instance.allocate<T>(40'000);
  Stream stream(instance);
  for (const auto& [offset, count] :
       {std::pair<std::size_t, std::size_t>{0, kRow}, {1, kRow + 1}, {1000, 3000}, {39'000 - kRow, 39'000}}) {
    auto* row = reinterpret_cast<std::uint8_t*>(batch.data() + offset);
    upload(instance, row, rows[instance.pe()]);
    instance.world().allreduce(batch.data(), batch.data(), count, op);
    EXPECT_EQ(download(instance, row, expected.size()), expected)
        << name_of(data_type_of<T>()) << ' ' << name_of(op) << " at " << offset;

    upload(instance, row, rows[instance.pe()]);
    stream.replay(stream.capture(
        [&, length = count] { instance.world().allreduce(batch.data(), batch.data(), length, op, stream); }));
    stream.synchronize();
    EXPECT_EQ(download(instance, row, expected.size()), expected) << "in a graph";
  }
}

TEST_P(Collectives, ReductionsHaveTheSameBitsWhateverTheAlgorithmOrPosition) {
  for (const Algorithm algorithm : kAlgorithms) {
    SCOPED_TRACE(name_of(algorithm));
    const auto body = [](Instance& instance) {
      for (const ReduceOp op : {ReduceOp::sum, ReduceOp::max})
        check_same_bits_everywhere<BFloat16>(instance, op);
      check_same_bits_everywhere<Float16>(instance, ReduceOp::average);
      check_same_bits_everywhere<float>(instance, ReduceOp::sum);
      check_same_bits_everywhere<double>(instance, ReduceOp::min);
    };
    on_pes(GetParam(), body, {.algorithm = algorithm});
  }
}

/// Back-to-back calls whose input is overwritten as soon as each returns.
void run_stamped_allreduces(const Instance& instance, int calls,
                            const std::function<std::size_t(int)>& count_of) {
  const auto input = instance.allocate<std::int32_t>(300'000);
  const auto output = instance.allocate<std::int32_t>(300'000);
  const int pes = instance.pe_count();
  std::mt19937 random(instance.pe());
  upload(instance, input.data(), std::vector(count_of(0), instance.pe()));
  for (int call = 0; call < calls; ++call) {
    if (instance.pe() == pes / 2 && random() % 16 == 0)
      std::this_thread::sleep_for(std::chrono::microseconds(random() % 200));
    instance.world().allreduce(output.data(), input.data(), count_of(call));
    upload(instance, input.data(), std::vector(count_of(call + 1), instance.pe() + call + 1));
    ASSERT_EQ(download(instance, output.data(), count_of(call)),
              std::vector(count_of(call), (pes * call) + (pes * (pes - 1) / 2)))
        << "call " << call;
  }
}

TEST_P(Collectives, BuffersMayBeReusedAtOnceWhileOnePeLags) {
  on_pes(GetParam(), [](Instance& instance) {
    const std::size_t counts[] = {1, 20'000, 12, 13, 1025, 2, on_cuda() ? 200'000U : 600U};
    run_stamped_allreduces(instance, std::max(rounds(2000), 200),
                           [&](int call) { return counts[call % std::size(counts)]; });
  });
}

TEST_P(Collectives, RoundCountersCrossPowersOfTwo) {
  for (const int bits : {16, 31, 32, 33}) {
    for (const Algorithm algorithm : {automatic, packets}) {
      const auto body = [](Instance& instance) {
        // The flags of the first large message lie untouched until the last.
        const int calls = std::max(rounds(1000), 120);
        run_stamped_allreduces(instance, calls, [&](int call) {
          return call == 0 || call == calls - 1 ? 6000 : 1 + (call % 5);
        });
      };
      on_pes(GetParam(), body, {.algorithm = algorithm, .first_round = (std::uint64_t{1} << bits) - 100});
    }
  }
}

TEST(CollectiveCalls, ManyPiecesOfEveryKind) {
  on_pes(3, [](Instance& instance) {
    const std::size_t count = on_cuda() ? 3'000'017 : 100'003;
    const Checker checker(instance, 3 * 4 * count);
    for (int kind = 0; kind < kKinds; ++kind) {
      for (const Placement placement : {Placement::symmetric, Placement::in_place_ordinary}) {
        checker.run(instance.world(),
                    {Kind(kind), count, placement, DataType::i32, ReduceOp::max, 2U + kind});
      }
    }
  });
}

TEST(CollectiveCalls, PairsTradeManyPiecesAtEveryPlacement) {
  on_pes(2, [](Instance& instance) {
    constexpr std::size_t kCount = 100'003;
    const Checker checker(instance, 2 * 2 * kCount);
    std::uint64_t seed = 0;
    for (int kind = 0; kind < kKinds; ++kind) {
      for (int placement = 0; placement < kPlacements; ++placement) {
        checker.run(instance.world(),
                    {Kind(kind), kCount, Placement(placement), DataType::bf16, ReduceOp::sum, ++seed});
      }
    }
  });
}

TEST(CollectiveCalls, OutputsLargerThanTheCacheAreRight) {
  if (rounds(100) < 100 && !on_cuda()) GTEST_SKIP() << "too slow in this build";
  on_pes(2, [](Instance& instance) {
    constexpr std::size_t kCount = 1'600'003;
    const Checker checker(instance, 2 * 8 * kCount);
    for (const Kind kind : {Kind::allreduce, Kind::all_to_all, Kind::broadcast}) {
      for (const Placement placement : {Placement::mixed, Placement::shifted})
        checker.run(instance.world(), {kind, kCount, placement, DataType::i64, ReduceOp::max, 1});
    }
  });
}

TEST(CollectiveCalls, TakeStructsAndPlainHostMemory) {
  struct Record {
    char tag[3];
  };
  on_pes(3, [](Instance& instance) {
    const Record own{{'p', 'e', static_cast<char>('0' + instance.pe())}};
    Record all[3] = {};
    instance.world().all_gather(all, &own, 1);
    EXPECT_EQ(std::string(all[0].tag, sizeof all), "pe0pe1pe2");

    std::vector<double> values = sequence<double>(100'000, instance.pe());
    instance.world().allreduce(values.data(), values.data(), values.size(), ReduceOp::average);
    EXPECT_EQ(values, sequence<double>(100'000, 1));
    instance.world().broadcast(values.data(), instance.pe() == 2 ? values.data() + 10 : nullptr, 5, 2);
    EXPECT_EQ(values[4], 15);
  });
}

TEST(CollectiveCalls, BadArgumentsAreRefusedAndChangeNothing) {
  on_pes(2, [](Instance& instance) {
    constexpr auto kCode = ErrorCode::invalid_argument;
    const Team& world = instance.world();
    const auto buffer = instance.allocate<float>(100);
    float* data = buffer.data();
    const std::size_t counts[] = {1, 2};
    const std::size_t others[] = {3, 4};
    expect_error(kCode, {"broadcast", "root 2", "team of 2"}, [&] { world.broadcast(data, data, 1, 2); });
    expect_error(kCode, {"bitwise"}, [&] { world.allreduce(data, data, 1, ReduceOp::bit_or); });
    expect_error(kCode, {"null"}, [&] { world.allreduce(data, nullptr, 1); });
    expect_error(kCode, {"overlap"}, [&] { world.allreduce(data + 1, data, 10); });
    expect_error(kCode, {"limit"}, [&] { world.all_gather(data, data, SIZE_MAX / 2); });
    expect_error(kCode, {"past the end of the heap"}, [&] { world.allreduce(data, data, 101); });
    expect_error(kCode, {"aligned"}, [&] {
      world.allreduce(reinterpret_cast<char*>(data) + 1, data + 50, 1, DataType::f32, ReduceOp::sum);
    });
    expect_error(kCode, {"1 counts", "team of 2"},
                 [&] { world.all_gather(data, data + 50, std::span(counts, 1)); });
    expect_error(kCode, {"itself"}, [&] { world.all_to_all(data, counts, data + 50, others); });
    EXPECT_EQ(sum_over(world, 21), 42);
  });
}

}  // namespace
}  // namespace symra::tests
