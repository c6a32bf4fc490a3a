#include <filesystem>
#include <fstream>
#include <thread>

#include "support/harness.hpp"

namespace symra::tests {
namespace {

struct Holdings {
  std::ptrdiff_t descriptors = count("/proc/self/fd");
  std::ptrdiff_t threads = count("/proc/self/task");
  std::ptrdiff_t mappings = 0;

  Holdings() {
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);)
      mappings += line.find("symra-") != std::string::npos ? 1 : 0;
  }

  static std::ptrdiff_t count(const char* folder) {
    return std::distance(std::filesystem::directory_iterator(folder), {});
  }
};

void cycle_instances(int cycles) {
  on_job(4, [&](Options options) {
    const int pe = options.job->pe;
    const auto form = [&](std::vector<int> members) {
      options.members = std::move(members);
      const bool belongs = std::count(options.members.begin(), options.members.end(), pe) > 0;
      return belongs ? std::make_optional<Instance>(options) : std::nullopt;
    };
    for (int cycle = 0; cycle < cycles; ++cycle) {
      auto four = form({0, 1, 2, 3});
      auto two = form({3, 1});
      if (two) {
        EXPECT_EQ(two->pe(), pe == 3 ? 0 : 1);
      }
      EXPECT_EQ(sum_over(four->world(), pe), 6);
      (cycle % 2 == 0 ? four : two).reset();
      const auto three = form({2, 0, 3});
      if (three) {
        EXPECT_EQ(sum_over(three->world(), pe), 5);
      }
      if (two) {
        EXPECT_EQ(sum_over(two->world(), pe), 4);
      }
    }
  });
}

/// Over the network, a closed instance stays until its peers have closed too.
void await_lingering_instances() {
  const auto lingers = [](const std::filesystem::path& thread) {
    std::string name;
    std::ifstream(thread / "comm") >> name;
    return name == "symra-linger" || name == "symra-network";
  };
  for (int attempt = 0; attempt < 3000; ++attempt) {
    if (std::none_of(std::filesystem::directory_iterator("/proc/self/task"), {}, lingers)) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

TEST(Instances, OverlapEndInAnyOrderAndLeaveNothing) {
  cycle_instances(2);
  await_lingering_instances();
  const Holdings before;
  cycle_instances(rounds(200));
  await_lingering_instances();
  // A joined thread can stay listed for a moment.
  for (int attempt = 0; attempt < 100 && Holdings().threads > before.threads; ++attempt)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  const Holdings after;
  EXPECT_EQ(after.descriptors, before.descriptors);
  EXPECT_LE(after.threads, before.threads);
  EXPECT_EQ(after.mappings, 0);
}

TEST(Instances, NamesTellApartThoseMadeAtOnce) {
  on_job(2, [](const Options& options) {
    std::vector<std::jthread> threads(3);
    for (int which = 0; which < 3; ++which) {
      threads[which] = std::jthread([own = options, which]() mutable {
        own.name = "thread " + std::to_string(which);
        EXPECT_EQ(sum_over(Instance(own).world(), which), 2 * which);
      });
    }
  });
}

TEST(Instances, BadMembersAreRefused) {
  const Job job{1, 4, make_unique_id("lo")};
  expect_error(ErrorCode::invalid_argument, {"not a member"},
               [&] { Instance({.job = job, .members = {0, 2}}); });
  expect_error(ErrorCode::invalid_argument, {"member 4"}, [&] { Instance({.job = job, .members = {1, 4}}); });
  expect_error(ErrorCode::invalid_argument, {"twice"}, [&] { Instance({.job = job, .members = {1, 1}}); });
  expect_error(ErrorCode::limit_exceeded, {"256"},
               [&] { Instance({.job = Job{0, 2'000'000'000, job.address}}); });
}

}  // namespace
}  // namespace symra::tests
