// How `symra perf` chooses paths, shares a round among lanes, and turns their times into figures.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "perf/lanes.hpp"
#include "perf/measure.hpp"
#include "perf/pair.hpp"
#include "perf/plan.hpp"
#include "symra/symra.hpp"

namespace symra::perf {
namespace {

std::vector<Series> plan_of(std::string_view name, const PathOptions& options, std::vector<int> hosts) {
  return plan(*std::ranges::find(operations(), name, &Operation::name), options,
              {Device::cpu, std::move(hosts)});
}

TEST(PerfPlan, ChoosesAPeerThatTheLinkIsMeantFor) {
  const auto series = plan_of("ping-pong", {.links = {std::nullopt, Link::copy}}, {0, 1, 0});
  ASSERT_EQ(series.size(), 2);
  EXPECT_EQ(series[0].path.peer, 1);
  EXPECT_EQ(series[0].path.links, std::vector{Link::network});
  EXPECT_FALSE(series[0].path.is_named);
  EXPECT_EQ(series[1].path.peer, 2);
  EXPECT_EQ(plan_of("ping-pong", {.links = {Link::network}}, {0, 0, 2}).at(0).path.peer, 2);
}

TEST(PerfPlan, RefusesALinkThatMissesAPeOfTheOperation) {
  EXPECT_EQ(plan_of("put-bandwidth", {.links = {Link::mapped}}, {0, 0, 2}).at(0).obstacle, "");
  EXPECT_THAT(plan_of("put", {.links = {Link::mapped}}, {0, 0, 2}).at(0).obstacle,
              testing::HasSubstr("PE 2"));
  EXPECT_THAT(plan_of("two-links", {.peer = 2}, {0, 0, 2}).at(0).obstacle, testing::HasSubstr("PE 2"));
}

TEST(PerfLanes, ShareBlocksAndBytesByTheRatio) {
  constexpr std::size_t kBytes = 5 << 20;
  const Path path{.links = {Link::mapped, Link::network}, .ratio = {3, 2}};
  const auto lanes =
      cut_lanes(path, {Pace::one_by_one, false, kBytes, kBytes, 1, true}, 1, 32, Sharing::bytes);
  ASSERT_EQ(lanes.size(), 32);
  EXPECT_EQ(std::ranges::count(lanes, Link::mapped, &Lane::link), 19);
  EXPECT_EQ(lanes[19].offset, 3 << 20);
}

TEST(PerfLanes, MoveEveryByteOfEveryCallOnce) {
  std::minstd_rand random(1);
  for (int trial = 0; trial < 300; ++trial) {
    Path path{.links = {Link::network, Link::mapped, Link::copy}};
    path.links.resize(1 + (random() % 3));
    for (std::size_t i = 0; i < path.links.size(); ++i) path.ratio.push_back(1 << (random() % 12));
    const std::size_t bytes = random() % (trial % 2 == 0 ? 9 : 6000);
    const std::size_t slots = 1 + (random() % 4);
    const std::size_t laps = 1 + (random() % 3);
    const Traffic traffic{Pace::burst, false, bytes, slots * bytes, 1, true};
    const auto lanes = cut_lanes(path, traffic, laps * slots, static_cast<int>(1 + (random() % 9)),
                                 random() % 2 == 0 ? Sharing::bytes : Sharing::calls);

    std::vector<std::size_t> moves(traffic.buffer_bytes);
    for (const Lane& lane : lanes) {
      for_each_call(traffic, lane, [&](std::size_t offset) {
        for (std::size_t i = 0; i < lane.bytes; ++i) ++moves.at(offset + i);
        return true;
      });
    }
    ASSERT_FALSE(lanes.empty());
    ASSERT_EQ(std::ranges::count(moves, laps), moves.size()) << "trial " << trial;
  }
}

TEST(PerfLanes, ThatRanInTurnDoNotCountAsParallel) {
  const Lane lanes[] = {{Link::mapped, true, false, 0, 500, 2}, {Link::network, true, true, 500, 300, 2}};
  const Interval intervals[] = {{1000, 1100}, {1200, 1500}};
  const RoundTimes times = summarise(lanes, intervals);
  EXPECT_DOUBLE_EQ(times.seconds, 500e-9);
  EXPECT_DOUBLE_EQ(times.parts.slowest_seconds, 300e-9);
  EXPECT_DOUBLE_EQ(times.parts.mean_seconds, 200e-9);
  EXPECT_THAT(times.parts.bytes_per_second,
              testing::ElementsAre(testing::DoubleEq(10e9), 0, testing::DoubleEq(2e9)));
}

/// Only the first of a round's calls is made, on a PE that is its own peer.
TEST(PerfPair, CatchesALostTransferInABurst) {
  const Instance instance({.job = Job{}, .device = Device::cpu});
  for (const bool gets : {false, true}) {
    Case what{.calls = 1, .path = {.links = {Link::mapped}}};
    const Transfer only_one = pair_transfer(instance, what, {Pace::burst, gets}, 64);
    what.calls = 2;
    Transfer both = pair_transfer(instance, what, {Pace::burst, gets}, 64);
    EXPECT_NO_THROW(measure(instance, *make_workload(instance, what, both), what, {0, 2, 2}));
    both.timed_round = only_one.timed_round;
    EXPECT_THROW(measure(instance, *make_workload(instance, what, both), what, {0, 2, 2}), WrongResult);
  }
}

}  // namespace
}  // namespace symra::perf
