// Failures that need no process to die. Those that do are in ../process.
#include <thread>

#include "support/harness.hpp"

namespace symra::tests {
namespace {

using namespace std::chrono_literals;

/// PE 2 passes true to `call` and the others false. All must fail, with both versions in the message.
void expect_disagreement(const std::string& usual, const std::string& odd,
                         const std::function<void(const Team&, float*, bool)>& call) {
  on_pes(3, [&](Instance& instance) {
    const auto buffer = instance.allocate<float>(1 << 20);
    expect_error(ErrorCode::mismatch, {usual, odd, "PE 2"}, [&] {
      instance.barrier();
      call(instance.world(), buffer, instance.pe() == 2);
    });
    expect_error(ErrorCode::mismatch, {usual, odd}, [&] { instance.barrier(); });
  });
}

TEST(Disagreement, OnAnyArgumentShowsBothVersions) {
  expect_disagreement(
      "allreduce(1000 x f32, sum)", "allreduce(1001 x f32, sum)",
      [](const Team& team, float* data, bool odd) { team.allreduce(data, data, odd ? 1001 : 1000); });
  expect_disagreement("x f32", "x i32", [](const Team& team, float* data, bool odd) {
    team.allreduce(data, data, 4, odd ? DataType::i32 : DataType::f32, ReduceOp::sum);
  });
  expect_disagreement("min)", "max)", [](const Team& team, float* data, bool odd) {
    team.allreduce(data, data, 0, odd ? ReduceOp::max : ReduceOp::min);
  });
  expect_disagreement("root 0", "root 2", [](const Team& team, float* data, bool odd) {
    team.broadcast(data, data, 4, odd ? 2 : 0);
  });
  expect_disagreement("all_to_all(", "barrier", [](const Team& team, float* data, bool odd) {
    odd ? team.barrier() : team.all_to_all(data, data, 4);
  });
  expect_disagreement("barrier", "split", [](const Team& team, float* /*data*/, bool odd) {
    odd ? (void)team.split(0) : team.barrier();
  });
  expect_disagreement("all_gather(unequal", "checksum", [](const Team& team, float* data, bool odd) {
    team.all_gather(data, data + 100, std::vector<std::size_t>{odd ? 2U : 1U, odd ? 1U : 2U, 3});
  });
}

TEST(Disagreement, IsFoundWhenTheAlgorithmsDiffer) {
  for (const bool odd_is_large : {false, true}) {
    expect_disagreement("(2 x f32", "(1048576 x f32", [=](const Team& team, float* data, bool odd) {
      team.allreduce(data, data, odd == odd_is_large ? 1 << 20 : 2);
    });
  }
}

TEST(Disagreement, OnOnePairsCountFailsEveryPe) {
  on_pes(3, [](Instance& instance) {
    const auto buffer = instance.allocate<int>(100);
    const std::vector<std::size_t> receive{4, 4, 4};
    const std::vector<std::size_t> send{instance.pe() == 2 ? 5U : 4U, 4, 4};
    expect_error(ErrorCode::mismatch, {"4 x i32 for this pair", "5 x i32 for this pair"}, [&] {
      instance.barrier();  // That pair's failure must not find the third PE still allocating.
      instance.world().all_to_all(buffer, receive, buffer + 50, send);
      instance.barrier();  // The PEs outside that pair may have all that was meant for them.
    });
  });
}

TEST(Disagreement, OnASettingIsFoundAtStartUp) {
  on_job(3, [](Options options) {
    const bool odd = options.job->pe == 1;
    options.algorithm = odd ? Algorithm::direct : Algorithm::staged;
    expect_error(ErrorCode::mismatch, {"SYMRA_ALGORITHM", "PE 0 has staged", "PE 1 has direct"},
                 [&] { const Instance instance(options); });
    options.algorithm = {};
    options.heap_limit = odd ? 1 << 30 : 1 << 29;
    expect_error(ErrorCode::mismatch, {"SYMRA_HEAP_LIMIT", "536870912", "1073741824"},
                 [&] { const Instance instance(options); });
  });
}

/// Keeps a PE outside the library until its instance has failed.
void stay_away(const Instance& instance) {
  for (int tick = 0; tick < 6000; ++tick) {
    instance.check();
    std::this_thread::sleep_for(10ms);
  }
}

TEST(Stalls, ATimeoutSaysWhoWaitsWhereAndWhoIsMissing) {
  on_job(3, [](Options options) {
    const Instance aligned(options);  // so that the short deadline does not cover start-up
    options.timeout = 2s;
    const Instance instance(options);
    const auto buffer = instance.allocate<float>(8);
    // A PE that shares its host with PE 0 waits for that leader instead.
    const std::string waiters = instance.host_team().size() == 3 ? "PEs 0, 2" : "";
    expect_error(
        ErrorCode::timeout, {waiters + ": waiting in allreduce(8 x f32, sum) for PE 1", "PE 1: not arrived"},
        [&] { instance.pe() == 1 ? stay_away(instance) : instance.world().allreduce(buffer, buffer, 8); });
    aligned.barrier();
  });
}

TEST(Stalls, APauseWithinTheDeadlineIsNoError) {
  on_pes(3, [](Instance& instance) {
    if (instance.pe() == 1) std::this_thread::sleep_for(700ms);
    EXPECT_EQ(sum_over(instance.world(), 1), 3);
  });
}

TEST(Abort, AnyThreadEndsEveryPesWaits) {
  on_job(3, [](const Options& options) {
    const Instance bystander(options);
    const Instance instance(options);
    const auto words = instance.allocate<int>(2);
    Stream stream(instance);
    instance.wait_until(words, Compare::ne, 0, stream);
    instance.signal(words + 1, 1, SignalOp::set, instance.pe(), stream);
    bystander.barrier();
    const std::jthread aborter([&] {
      std::this_thread::sleep_for(50ms);
      if (instance.pe() == 1) instance.abort("the user pressed stop");
    });
    expect_error(ErrorCode::aborted, {"PE 1 aborted", "pressed stop"},
                 [&] { instance.wait_until(words, Compare::ne, 0); });
    expect_error(ErrorCode::aborted, {"synchronize", "pressed stop"}, [&] { stream.synchronize(); });
    EXPECT_EQ(download(instance, words), (std::vector{0, 0})) << "nothing is announced after a failed wait";
    EXPECT_EQ(sum_over(bystander.world(), 1), 3);
  });
}

TEST(Departure, APeThatClosesEarlyIsNamed) {
  on_pes(3, [](Instance& instance) {
    if (instance.pe() != 1)
      expect_error(ErrorCode::peer_lost, {"PE 1 closed the instance", "barrier"},
                   [&] { instance.barrier(); });
  });
  for (const int from : {1, kAnyPe}) {
    on_pes(2, [&](Instance& instance) {
      const auto word = instance.allocate<int>(1);
      if (instance.pe() == 0)
        expect_error(ErrorCode::peer_lost, {"PE 1 closed"},
                     [&] { instance.wait_until(word, Compare::ne, 0, from); });
    });
  }
}

TEST(Departure, APeThatIsDoneDoesNotDisturbTheRest) {
  on_pes(3, [](Instance& instance) {
    const auto word = instance.allocate<int>(1);
    if (instance.pe() == 1) {
      std::this_thread::sleep_for(700ms);
      instance.signal(word, 4, SignalOp::set, 0);
    }
    if (instance.pe() == 0) {
      EXPECT_EQ(instance.wait_until(word, Compare::ne, 0), 4);
    }
  });
}

TEST(Departure, AnExceptionFailsThePeers) {
  on_job(2, [](const Options& options) {
    const bool throws = options.job->pe == 1;
    expect_error(throws ? ErrorCode::system : ErrorCode::aborted, {throws ? "own trouble" : "exception"},
                 [&] {
                   const Instance instance(options);
                   if (throws) throw Error(ErrorCode::system, "own trouble");
                   instance.barrier();
                 });
  });
}

TEST(Misuse, TwoThreadsInOneTeamAreRefused) {
  if (on_cuda()) GTEST_SKIP() << "on CUDA the second call queues behind the first";
  on_pes(2, [](Instance& instance) {
    const auto enter = [&] {
      expect_error(ErrorCode::invalid_argument, {"same team"},
                   [&] { instance.pe() == 0 ? instance.barrier() : stay_away(instance); });
    };
    const std::jthread other(enter);
    enter();
  });
}

}  // namespace
}  // namespace symra::tests
