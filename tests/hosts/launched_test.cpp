// Each PE of a job that launch.sh has started runs this.
#include <thread>

#include "hosts/meeting.hpp"
#include "support/harness.hpp"

namespace symra::tests {
namespace {

using ::testing::ElementsAre;

TEST(Launched, TheJobSpansTwoHosts) {
  const int pe = current_job().pe;
  ASSERT_EQ(current_job().pe_count, 5);
  if (pe == 1 || pe == 4) {
    EXPECT_THAT(meet({.members = {4, 1}}).hosts, ElementsAre(0, 1));
  }
  if (pe >= 3) {
    EXPECT_EQ(meet({.members = {3, 4}}).interface, "lo");
  }
  {
    const std::jthread other([] { EXPECT_NO_THROW(meet({.name = "other"})); });
    EXPECT_THAT(meet({}).hosts, ElementsAre(0, 0, 0, 3, 3));
  }
  if (pe != 0) {
    EXPECT_THAT(meet({.members = {3, 1, 4, 2}}).hosts, ElementsAre(0, 1, 0, 1));
  }
}

}  // namespace
}  // namespace symra::tests
