#include "support/harness.hpp"

namespace symra::tests {
namespace {

TEST(Huge, CollectivesAndPutsReachPast4GiB) {
  constexpr std::size_t kCount = (std::size_t{4} << 30) + 4099;
  constexpr std::size_t kProbes[] = {0, (std::size_t{1} << 31) + 5, kCount / 2, (std::size_t{1} << 32) + 1,
                                     kCount - 1};
  if (rounds(100) < 100 && !on_cuda()) GTEST_SKIP() << "too slow in this build";
  if (list_devices().front().memory_bytes < 3 * kCount) GTEST_SKIP() << "needs 12 GiB of memory";
  for (const Algorithm algorithm : {Algorithm::automatic, Algorithm::staged_two_hop}) {
    const auto body = [&](Instance& instance) {
      const auto buffer = instance.allocate<std::uint8_t>(kCount);
      const auto mark = [&](int base) {
        for (const std::size_t at : kProbes) instance.put_value(buffer + at, base + (at % 7), instance.pe());
      };
      const auto expect_marks = [&](int base, int factor) {
        for (const std::size_t at : kProbes)
          EXPECT_EQ(instance.get_value(buffer + at, instance.pe()), base + (factor * (at % 7))) << at;
      };
      mark(1 + instance.pe());
      instance.world().allreduce(buffer, buffer, kCount);
      expect_marks(3, 2);
      mark(10 * instance.pe());
      instance.world().broadcast(buffer, buffer, kCount, 1);
      expect_marks(10, 1);
      if (algorithm != Algorithm::automatic) return;
      mark(20 + instance.pe());
      instance.barrier();
      if (instance.pe() == 0) instance.put(buffer, buffer, kCount, 1);
      instance.barrier();
      expect_marks(20, 1);
    };
    on_pes(2, body, {.algorithm = algorithm});
  }
}

}  // namespace
}  // namespace symra::tests
