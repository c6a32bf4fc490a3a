#include <thread>

#include "support/harness.hpp"
#include "support/reference.hpp"

namespace symra::tests {
namespace {

std::vector<int> members_of(const Team& team) {
  std::vector<int> pes(team.size());
  const int own = team.pe_of(team.rank());
  team.all_gather(pes, &own, 1);
  for (int rank = 0; rank < team.size(); ++rank) EXPECT_EQ(team.pe_of(rank), pes[rank]);
  return pes;
}

TEST(Teams, SplitsNestAndTranslate) {
  on_pes(8, [](Instance& instance) {
    const int pe = instance.pe();
    const Team odd = instance.world().split_strided(1, 2, 4);
    ASSERT_EQ(static_cast<bool>(odd), pe % 2 == 1);
    if (odd) {
      EXPECT_EQ(members_of(odd), (std::vector{1, 3, 5, 7}));
      const Team inner = odd.split_strided(3, -2, 2);
      ASSERT_EQ(static_cast<bool>(inner), pe == 3 || pe == 7);
      if (inner) {
        EXPECT_EQ(members_of(inner), (std::vector{7, 3}));
        EXPECT_EQ(inner.translate(0, odd), 3);
        EXPECT_EQ(odd.translate(2, inner), -1);
        EXPECT_EQ(instance.world().translate(3, inner), 1);
      }
    }
    const auto [row, column] = instance.world().split_2d(3);
    EXPECT_EQ(members_of(row), sequence(pe < 6 ? 3 : 2, pe / 3 * 3));
    EXPECT_EQ(members_of(column),
              pe % 3 == 2 ? (std::vector{2, 5}) : (std::vector{pe % 3, (pe % 3) + 3, (pe % 3) + 6}));

    const Team coloured = instance.world().split(pe == 4 ? -1 : pe / 5, -pe);
    if (pe != 4) {
      EXPECT_EQ(members_of(coloured), pe < 4 ? (std::vector{3, 2, 1, 0}) : (std::vector{7, 6, 5}));
    }
    EXPECT_EQ(instance.host_team().size() == 8, !over_network());
  });
}

TEST(Teams, OverlappingTeamsWorkFromSeparateThreads) {
  on_pes(4, [](Instance& instance) {
    const Team teams[] = {instance.world().split_strided(0, 1, 3), instance.world().split_strided(3, -1, 3)};
    const Checker checkers[] = {{instance, 1 << 20}, {instance, 1 << 20}};
    std::vector<std::jthread> threads;
    for (int which = 0; which < 2; ++which) {
      if (!teams[which]) continue;
      threads.emplace_back([&, which] {
        for (std::uint64_t seed = 0; seed < 192; ++seed) {
          const std::size_t counts[] = {3, 900, 20'000};
          checkers[which].run(teams[which], {Kind(seed % kKinds), counts[seed % 3], Placement(seed / 24),
                                             DataType::i32, ReduceOp::sum, seed + which});
        }
        EXPECT_EQ(sum_over(teams[which].split(0), 1), 3);
      });
    }
    threads.clear();
    EXPECT_EQ(sum_over(instance.world().split(0), 1), 4);
  });
}

TEST(Teams, SlotsAreRecycledClean) {
  on_pes(3, [](Instance& instance) {
    for (int round = 0; round < rounds(on_cuda() ? 2000 : 10'000); ++round) {
      Team team = instance.world().split(instance.pe() == round % 4 ? -1 : 0, (instance.pe() + round) % 3);
      if (!team) continue;
      for (int call = 0; call < round % 3; ++call)
        ASSERT_EQ(sum_over(team, round + call), team.size() * (round + call));
      if (round % 2 == 0) team.destroy();
    }
  });
}

TEST(Teams, TheLimitIsAnErrorThatDestroyingATeamLifts) {
  if (on_cuda()) GTEST_SKIP() << "the limit is in host memory, and so many teams would fill a GPU";
  on_pes(2, [](Instance& instance) {
    std::vector<Team> teams;
    for (int made = 1; made < kMaxTeams; ++made) teams.push_back(instance.world().split(instance.pe() - 1));
    expect_error(ErrorCode::limit_exceeded, {"1024 teams", "on PE 1"},
                 [&] { (void)instance.world().split(0); });
    teams.pop_back();
    EXPECT_EQ(sum_over(instance.world().split(0), 2), 4);
  });
}

TEST(Teams, MisuseIsRefused) {
  on_pes(2, [](Instance& instance) {
    const Team& world = instance.world();
    expect_error(ErrorCode::invalid_argument, {"split_strided(1, 1, 2)", "team of 2"},
                 [&] { (void)world.split_strided(1, 1, 2); });
    expect_error(ErrorCode::invalid_argument, {"split_2d(0)"}, [&] { (void)world.split_2d(0); });
    expect_error(ErrorCode::mismatch, {"split_strided(0, 1, 1)", "split_strided(1, 1, 1)"},
                 [&] { (void)world.split_strided(instance.pe(), 1, 1); });
    expect_error(ErrorCode::invalid_argument, {"world"}, [&] { Team(world).destroy(); });
    expect_error(ErrorCode::ended, {"barrier", "not a member"}, [&] { world.split(-1).barrier(); });

    Team team = world.split(0);
    const Team copy = team;
    const Team survivor = world.split(0);
    team.destroy();
    expect_error(ErrorCode::ended, {"destroyed"}, [&] { copy.barrier(); });
    survivor.barrier();
    instance.close();
    expect_error(ErrorCode::ended, {"closed"}, [&] { survivor.barrier(); });
  });
}

}  // namespace
}  // namespace symra::tests
