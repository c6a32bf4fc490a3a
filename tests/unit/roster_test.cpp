#include "runtime/roster.hpp"

#include "support/harness.hpp"

namespace symra::detail {
namespace {

Roster roster_of(const std::vector<Introduction>& pes, int pe = 0) {
  std::vector<Message> messages;
  messages.reserve(pes.size());
  for (const Introduction& introduction : pes) messages.push_back({introduction.bytes(), {}});
  return {messages, pe};
}

TEST(Roster, DifferentVersionsAreBothShown) {
  std::vector<Introduction> pes(2, Introduction(Settings(), nullptr));
  std::strcpy(pes[1].version, "99.1.0");
  tests::expect_error(ErrorCode::mismatch, {"PE 0 has " + version(), "PE 1 has 99.1.0"},
                      [&] { roster_of(pes); });
}

TEST(Roster, GpusAreToldApartByUuid) {
  std::vector<Introduction> pes(4);
  for (int pe = 0; pe < 4; ++pe) {
    pes[pe].process = pe;
    pes[pe].gpu = {.uuid = {pe == 0 ? 'a' : 'b'}, .multiprocessors = 132};
  }
  EXPECT_EQ(roster_of(pes, 0).gpu_sharers(), 1);
  EXPECT_EQ(roster_of(pes, 3).gpu_sharers(), 3);
  EXPECT_EQ(roster_of(pes, 0).cuda_lanes(), 64);
  const AtomicReach over_pcie = roster_of(pes, 2).atomic_reach([](const GpuFacts&) { return false; });
  EXPECT_EQ(over_pcie.device_heaps, 0b1110U);
  EXPECT_FALSE(over_pcie.host_heaps);
  for (int pe = 0; pe < 4; ++pe) EXPECT_EQ(roster_of(pes, pe).should_recommend_mps(), pe == 1);
}

TEST(Roster, PesThatShareACpuDoNotSpin) {
  std::vector<Introduction> pes(3);
  for (int pe = 0; pe < 3; ++pe) CPU_SET(pe / 2, &pes[pe].cpus);
  EXPECT_EQ(roster_of(pes, 0).wait_pace(1, 8).spins, 0U);
  EXPECT_TRUE(roster_of(pes, 2).shares_cores(2)) << "all must choose the same algorithms";
  EXPECT_GT(roster_of(pes, 2).wait_pace(1, 8).spins, 0U);
  EXPECT_EQ(roster_of(pes, 2).wait_pace(1, 0.5).spins, 0U) << "a quota below the job's size is crowding too";
}

}  // namespace
}  // namespace symra::detail
