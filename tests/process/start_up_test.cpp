#include <sched.h>
#include <unistd.h>

#include <cstdlib>
#include <thread>

#include "process/children.hpp"

namespace symra::tests {
namespace {

using namespace std::chrono_literals;

std::string tcp_address(const char* host = "127.0.0.1") {
  return std::string("tcp://") + host + ":" + std::to_string(1024 + (getpid() % 60'000));
}

void expect_sum(const Options& options) {
  const Instance instance(options);
  EXPECT_EQ(sum_over(instance.world(), 5), 5 * instance.pe_count());
}

TEST(StartUp, WithNothingSetIsOnePe) {
  const Instance instance;
  EXPECT_EQ(instance.pe_count(), 1);
  EXPECT_EQ(sum_over(instance.world(), 4), 4);
}

TEST(StartUp, ByHandFromVariablesInAnyOrderAndSpelling) {
  const std::string addresses[] = {tcp_address(), tcp_address("localhost"), " " + tcp_address("LOCALHOST")};
  Children children(3);
  for (const int pe : {2, 1, 0}) {
    children.start(pe, [&](const Options&) {
      setenv("SYMRA_PE", std::to_string(pe).c_str(), 1);
      setenv("SYMRA_PE_COUNT", "3", 1);
      setenv("SYMRA_JOB", addresses[pe].c_str(), 1);
      EXPECT_EQ(Instance().pe(), pe);
    });
    std::this_thread::sleep_for(20ms);
  }
}

TEST(StartUp, JobsWithTheSameEnvironmentStayApart) {
  Children jobs[] = {Children(2), Children(2)};
  for (const int job : {0, 1}) {
    jobs[job].start_all([&](const Options& options) {
      for (int round = 0; round < 50; ++round) ASSERT_EQ(sum_over(Instance(options).world(), job), 2 * job);
    });
  }
}

TEST(StartUp, AProcessWithAnotherSecretCannotJoin) {
  const SharedCounter refused;
  Children children(2, tcp_address());
  const auto with_secret = [](const char* secret) { setenv("SYMRA_SECRET", secret, 1); };
  children.start(1, [&](const Options& options) {
    with_secret("wrong");
    expect_error(ErrorCode::rendezvous, {"another job"}, [&] { const Instance instance(options); });
    refused.add();
  });
  for (const int pe : {0, 1}) {
    if (pe == 1) refused.await(1);
    children.start(pe, [&](const Options& options) {
      with_secret("right");
      expect_sum(options);
    });
  }
}

TEST(StartUp, AnotherUserCannotJoin) {
  if (geteuid() != 0) GTEST_SKIP() << "needs root to become another user";
  Children children(2, make_unique_id("lo"));
  children.start_all([](Options options) {
    if (options.job->pe == 1) {
      ASSERT_EQ(setuid(65'534), 0);
    }
    options.timeout = 300ms;
    expect_error(ErrorCode::timeout, {"for PE " + std::to_string(1 - options.job->pe) + " to join"},
                 [&] { const Instance instance(options); });
  });
}

TEST(StartUp, ADuplicatePeOrAnotherCountFailsEveryone) {
  for (const int twice : {0, 1}) {
    Children children(3);
    for (const int pe : {0, 1, twice}) {
      children.start(pe, [&](const Options& options) {
        expect_error(ErrorCode::mismatch, {"two processes claim to be PE " + std::to_string(twice)},
                     [&] { const Instance instance(options); });
      });
    }
  }
  Children children(2);
  children.start_all([](Options options) {
    options.job->pe_count += options.job->pe;
    expect_error(ErrorCode::mismatch, {"PE 0 has 2, PE 1 has 3"}, [&] { const Instance instance(options); });
  });
}

TEST(StartUp, BadAddressesAreExplained) {
  const auto join = [](const char* address, int pe = 0) {
    return [=] { const Instance instance({.job = Job{pe, 2, address}}); };
  };
  expect_error(ErrorCode::invalid_setting, {"SYMRA_JOB", "missing"}, join(""));
  expect_error(ErrorCode::invalid_setting, {"malformed"}, join("localhost:1234"));
  expect_error(ErrorCode::invalid_setting, {"port"}, join("tcp://localhost"));
  expect_error(ErrorCode::invalid_setting, {"port"}, join("tcp://localhost:70000"));
  expect_error(ErrorCode::invalid_setting, {"host is missing"}, join("tcp://:1234"));
  expect_error(ErrorCode::invalid_setting, {"malformed"}, join("symra://cut-short"));
  expect_error(ErrorCode::invalid_setting, {"PE 2 is out of range"}, join("tcp://localhost:1", 2));
}

TEST(StartUp, MisspeltSettingsNameTheVariableAndTheChoices) {
  const std::array<const char*, 3> cases[] = {
      {"SYMRA_DEVICE", "gpu", "cpu, cuda"},   {"SYMRA_ALGORITHM", "dirct", "direct"},
      {"SYMRA_TIMEOUT", "soon", "0.5s"},      {"SYMRA_TIMEOUT", "-1", "not a time"},
      {"SYMRA_TIMEOUT", "nan", "not a time"}, {"SYMRA_HEAP_LIMIT", "4 gigs", "64K"},
      {"SYMRA_PE", "1.5", "whole number"},    {"SYMRA_PROFILE", "0,,1", "whole number"},
      {"SYMRA_LINKS", "pigeon", "mapped"},    {"SYMRA_TLS", "maybe", "on, off"},
  };
  for (const auto& [name, value, hint] : cases) {
    setenv(name, value, 1);
    expect_error(ErrorCode::invalid_setting, {name, hint}, [] { const Instance instance; });
    unsetenv(name);
  }
}

TEST(StartUp, SettingsAreReadAsPeopleTypeThem) {
  Children children(1);
  children.start(0, [](const Options&) {
    for (const auto& [name, value] : {std::pair{"SYMRA_DEVICE", " CPU\r"},
                                      {"SYMRA_ALGORITHM", "Staged_Two_Hop"},
                                      {"SYMRA_TIMEOUT", "100 ms"},
                                      {"SYMRA_HEAP_LIMIT", "2mb"},
                                      {"SYMRA_PROFILE", "3, 0"},
                                      {"SYMRA_LOG", ""},
                                      {"SYMRA_TIMOUT", "1"}}) {
      setenv(name, value, 1);
    }
    ::testing::internal::CaptureStderr();
    const Instance instance;
    EXPECT_THAT(::testing::internal::GetCapturedStderr(),
                ::testing::HasSubstr("SYMRA_TIMOUT is not a setting"));
    const auto word = instance.allocate<int>(1);
    EXPECT_FALSE(instance.profiler().totals().empty());
    expect_error(ErrorCode::out_of_memory, {"limit of 2 MiB"},
                 [&] { (void)instance.allocate_bytes(3 << 20); });
    expect_error(ErrorCode::timeout, {"timed out"}, [&] { instance.wait_until(word, Compare::ne, 0); });
  });
}

TEST(Surroundings, NeitherHostNamesNorNetworksNorOtherLaunchersVariablesMatter) {
  bool privileged = false;
  std::thread([&] { privileged = unshare(CLONE_NEWNET) == 0; }).join();
  if (!privileged) GTEST_SKIP() << "needs the privilege to make namespaces";
  Children outer(1);
  outer.start(0, [](const Options&) {
    ASSERT_EQ(unshare(CLONE_NEWNET), 0);
    Children children(4);
    children.start_all([](const Options& options) {
      ASSERT_EQ(unshare(CLONE_NEWUTS), 0);
      ASSERT_EQ(sethostname(options.job->pe < 2 ? "left" : "away", 4), 0);
      setenv("LOCAL_WORLD_SIZE", "2", 1);
      const Instance instance(options);
      EXPECT_EQ(sum_over(instance.host_team(), 1), 4);
    });
  });
}

TEST(Surroundings, SixtyFourPesWork) {
  Children children(64);
  children.start_all([](const Options& options) {
    const Instance instance(options);
    const auto values = instance.allocate<int>(64'000);
    upload(instance, values.data(), std::vector(values.size(), instance.pe()));
    std::vector<int> result(values.size());
    instance.world().all_to_all(result, values, 1000);
    EXPECT_EQ(result[63'999] - result[5000], 58);
    instance.world().allreduce(values, values, values.size());
    instance.world().allreduce(result, values, values.size(), ReduceOp::max);
    EXPECT_EQ(result, std::vector(values.size(), 2016));
    EXPECT_EQ(sum_over(instance.world().split_2d(8).second, 1), 8);
  });
}

}  // namespace
}  // namespace symra::tests
