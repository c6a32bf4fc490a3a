// Each PE of a job that launch.sh has started runs this.
#include <thread>

#include "support/harness.hpp"

namespace symra::tests {
namespace {

/// Makes an instance, and checks a sum over all members and one over those on this host.
void expect_sums(const Options& options, int over_all, int over_host) {
  const Instance instance(options);
  EXPECT_EQ(sum_over(instance.world(), 1 << current_job().pe), over_all);
  EXPECT_EQ(sum_over(instance.host_team(), 1 << current_job().pe), over_host);
}

TEST(Launched, TheJobSpansTwoHosts) {
  const int pe = current_job().pe;
  ASSERT_EQ(current_job().pe_count, 5);
  const int this_host = pe < 3 ? 0b00111 : 0b11000;
  if (pe == 1 || pe == 4) expect_sums({.members = {4, 1}}, 0b10010, 1 << pe);
  if (pe >= 3) expect_sums({.members = {3, 4}}, this_host, this_host);
  {
    const std::jthread other([&] { EXPECT_NO_THROW(expect_sums({.name = "other"}, 0b11111, this_host)); });
    expect_sums({}, 0b11111, this_host);
  }
  if (pe != 0) expect_sums({.members = {3, 1, 4, 2}}, 0b11110, this_host & ~1);
}

}  // namespace
}  // namespace symra::tests
