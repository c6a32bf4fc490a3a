#include <random>
#include <thread>

#include "support/harness.hpp"

namespace symra::tests {
namespace {

TEST(Streams, WorkWaitsForASignalWhileTheCallerGoesOn) {
  on_pes(2, [](Instance& instance) {
    const int peer = 1 - instance.pe();
    const auto flags = instance.allocate<std::uint32_t>(2);
    const auto data = instance.allocate<int>(200'000);
    const auto source = instance.allocate_local<int>(200'000);
    upload(instance, source.data(), sequence(200'000, instance.pe()));
    Stream sender(instance);
    Stream follower(instance);
    instance.wait_until(flags, Compare::eq, 1, sender);
    const Event released = sender.record();
    follower.wait(released);
    instance.put_signal(data, source, 200'000, flags + 1, 5, SignalOp::add, peer, follower);

    EXPECT_FALSE(released.done());
    EXPECT_FALSE(instance.test(flags + 1, Compare::ne, 0));
    instance.barrier();
    instance.signal(flags, 1, SignalOp::set, peer);
    EXPECT_EQ(instance.wait_until(flags + 1, Compare::ne, 0), 5U);
    EXPECT_EQ(download(instance, data), sequence(200'000, peer));
    released.synchronize();
    EXPECT_TRUE(released.done());
    follower.synchronize();
  });
}

TEST(Streams, OneTeamsCallsKeepTheirOrderAcrossStreams) {
  on_pes(3, [](Instance& instance) {
    const auto value = instance.allocate<std::uint64_t>(1);
    upload<std::uint64_t>(instance, value.data(), {1});
    Stream streams[] = {Stream(instance), Stream(instance)};
    std::mt19937 random(instance.pe());
    std::uint64_t expected = 1;
    for (int call = 0; call < 300; ++call, expected *= 3) {
      const unsigned where = random() % 3;
      instance.world().allreduce(value, value, 1, ReduceOp::sum,
                                 where < 2 ? OnStream(streams[where]) : OnStream());
    }
    instance.barrier();
    EXPECT_EQ(download(instance, value).front(), expected);
  });
}

TEST(Streams, DestroyingOneFinishesItsWorkButDoesNotWaitForPeers) {
  on_pes(2, [](Instance& instance) {
    const auto words = instance.allocate<int>(2);
    {
      Stream stream(instance);
      instance.put_value(words, 9, 1 - instance.pe(), stream);
    }
    instance.barrier();
    EXPECT_EQ(download(instance, words).front(), 9);
    {
      Stream stream(instance);
      instance.wait_until(words + 1, Compare::ne, 0, stream);
    }
    expect_error(ErrorCode::aborted, {"stream was destroyed"}, [&] { instance.check(); });
  });
}

TEST(Graphs, ReplaysMixWithEagerCallsAndNeedNoUpkeep) {
  on_pes(3, [](Instance& instance) {
    constexpr std::size_t kLarge = 3000;
    const Team& world = instance.world();
    const auto input = instance.allocate<int>(kLarge);
    const auto output = instance.allocate<int>(kLarge);
    const auto gathered = instance.allocate_local<int>(3);
    std::vector<std::size_t> counts{1, 1, 1};
    Stream stream(instance);
    const Graph one = stream.capture([&] { world.allreduce(output, input, 1, ReduceOp::sum, stream); });
    stream.replay(one);
    const Graph three = stream.capture([&] {
      world.allreduce(output, input, kLarge, ReduceOp::sum, stream);
      world.all_gather(gathered, input, counts, stream);
      world.allreduce(output, gathered + 2, 1, ReduceOp::sum, stream);
    });
    counts = {0, 0, 0};
    stream.synchronize();

    std::mt19937 random(7);
    for (int round = 0; round < (on_cuda() ? 10'000 : rounds(10'000)); ++round) {
      upload(instance, input.data(), std::vector(kLarge, round + instance.pe()));
      if (random() % 64 == 0 && instance.pe() == 1)
        std::this_thread::sleep_for(std::chrono::microseconds(300));
      const bool long_one = random() % 2 == 0;
      stream.replay(long_one ? three : one);
      if (random() % 4 == 0) world.barrier();
      stream.synchronize();
      std::vector<int> expected(long_one ? kLarge : 1, (3 * round) + 3);
      if (long_one) expected.front() = 3 * (round + 2);
      ASSERT_EQ(download(instance, output.data(), expected.size()), expected) << "round " << round;
    }
  });
}

TEST(Graphs, OtherStreamsJoinACaptureThroughEvents) {
  on_pes(2, [](Instance& instance) {
    const auto words = instance.allocate<int>(2);
    Stream main(instance);
    Stream side(instance);
    const Graph graph = main.capture([&] {
      side.wait(main.record());
      instance.signal(words, 1, SignalOp::add, 1 - instance.pe(), side);
      instance.barrier(side);
      main.wait(side.record());
      instance.world().allreduce(words + 1, words, 1, ReduceOp::sum, main);
      instance.barrier(main);  // The next replay's signal must not change an input that is still being read.
    });
    instance.barrier();
    EXPECT_EQ(download(instance, words), (std::vector{0, 0}));
    instance.barrier();
    for (int replay = 0; replay < 5; ++replay) side.replay(graph);
    side.synchronize();
    EXPECT_EQ(download(instance, words), (std::vector{5, 10}));
  });
}

TEST(Graphs, WhatCannotBeCapturedIsRefused) {
  on_pes(2, [](Instance& instance) {
    Stream stream(instance);
    const Event earlier = stream.record();
    const Graph empty = stream.capture([] {});
    const std::function<void()> calls[] = {
        [&] { stream.synchronize(); },
        [&] { instance.barrier(); },
        [&] { (void)instance.allocate<int>(1); },
        [&] { stream.wait(earlier); },
        [&] { stream.replay(empty); },
        [&] { (void)instance.world().split(0); },
        [&] { (void)stream.capture([] {}); },
        [&] { stream.record().synchronize(); },
    };
    for (const auto& call : calls)
      expect_error(ErrorCode::invalid_argument, {"capture"}, [&] { (void)stream.capture(call); });

    Team team = instance.world().split(0);
    const Graph graph = stream.capture([&] { team.barrier(stream); });
    stream.replay(graph);
    stream.synchronize();
    team.destroy();
    expect_error(ErrorCode::ended, {"replay", "destroyed"}, [&] { stream.replay(graph); });
    EXPECT_EQ(sum_over(instance.world(), 1), 2);
  });
}

}  // namespace
}  // namespace symra::tests
