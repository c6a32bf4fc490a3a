// Progress and shutdown over the network link, between processes.
#include <unistd.h>

#include <csignal>
#include <thread>

#include "process/children.hpp"

namespace symra::tests {
namespace {

using namespace std::chrono_literals;

Instance open_over_network(Options options) {
  options.links = LinkPolicy::network;
  return Instance(options);
}

/// Puts, gets and atomics on PE 1, and checks of what they give.
void use_the_heap_of_pe_1(const Instance& instance, const Buffer<int>& words) {
  const std::vector<int> values = sequence(words.size() - 1, 1);
  std::vector<int> back(values.size());
  instance.put_nbi(words + 1, values, values.size(), 1);
  instance.quiet();
  instance.get(back, words + 1, back.size(), 1);
  EXPECT_TRUE(back == values);
  EXPECT_EQ(instance.fetch_add(words, 5, 1), 0);
  EXPECT_EQ(instance.get_value(words, 1), 5);
}

TEST(NetworkProgress, OperationsFinishWhileTheTargetSleeps) {
  const SharedCounter finished;
  Children children(2);
  children.start_all([&](const Options& options) {
    const Instance instance = open_over_network(options);
    const auto words = instance.allocate<int>(2'000'000);
    if (instance.pe() == 0) {
      use_the_heap_of_pe_1(instance, words);
      finished.add();
    }
    finished.await(1);  // which sleeps, outside the library
    EXPECT_EQ(instance.get_value(words, instance.pe()), 5 * instance.pe());
  });
}

TEST(NetworkProgress, AnIdleLinkSleeps) {
  Children children(2);
  children.start_all([](const Options& options) {
    const Instance instance = open_over_network(options);
    instance.barrier();
    const std::clock_t before = std::clock();
    if (instance.pe() == 0) std::this_thread::sleep_for(1s);
    instance.barrier();
    EXPECT_LT(std::clock() - before, CLOCKS_PER_SEC / 5);
  });
}

TEST(NetworkShutdown, APeThatHasClosedAndIsExitingStillServesTheOthers) {
  const SharedCounter closed;
  Children children(3);
  children.start_all([&](const Options& options) {
    Instance instance = open_over_network(options);
    const auto words = instance.allocate<int>(100'000);
    if (instance.pe() == 0) {
      closed.await(2);
      std::this_thread::sleep_for(2s);
      use_the_heap_of_pe_1(instance, words);
      EXPECT_THAT(instance.dead_pes(), ::testing::IsEmpty());
    }
    instance.close();
    closed.add();
  });
}

TEST(NetworkShutdown, APeThatIsRefusedAThreadAsItClosesStillServesTheOthers) {
  const SharedCounter closed;
  Children children(2);
  children.start_all([&](const Options& options) {
    Instance instance = open_over_network(options);
    const auto words = instance.allocate<int>(100);
    if (instance.pe() == 0) {
      closed.await(1);
      std::this_thread::sleep_for(100ms);
      return use_the_heap_of_pe_1(instance, words);
    }
    without_new_threads([&] { instance.close(); });
    closed.add();
  });
}

TEST(NetworkShutdown, AnExitWithoutClosingDeliversThePutsAndIsClean) {
  Children children(2);
  children.start_all([](const Options& options) {
    const Instance instance = open_over_network(options);
    const auto words = instance.allocate<int>(1000, HeapKind::host);
    if (instance.pe() == 1) {
      for (int& word : words) instance.put_value(&word, 3, 0);
      std::exit(0);
    }
    expect_error(ErrorCode::peer_lost, {"PE 1 died, or exited without closing"}, [&] { instance.barrier(); });
    EXPECT_EQ(download(instance, words), std::vector(1000, 3));
  });
}

TEST(NetworkShutdown, AnAbortIsHeardAlthoughTheProcessEndsAtOnce) {
  const SharedCounter started;
  Children children(3);
  children.start_all([&](const Options& options) {
    const Instance instance = open_over_network(options);
    started.add();
    if (instance.pe() == 2) {
      started.await(3);
      instance.abort("out of coffee");
      _exit(0);
    }
    expect_error(ErrorCode::aborted, {"PE 2 aborted", "out of coffee"}, [&] { instance.barrier(); });
  });
}

TEST(NetworkFailure, AGetFromADeadPeNamesIt) {
  const SharedCounter ready;
  Children children(2);
  children.start_all([&](const Options& options) {
    const Instance instance = open_over_network(options);
    const auto words = instance.allocate<int>(1'000'000);
    std::vector<int> back(words.size());
    expect_error(ErrorCode::peer_lost, {"PE 1 died", "get"}, [&] {
      for (ready.add();;) instance.get(back, words, back.size(), 1);
    });
    EXPECT_EQ(instance.dead_pes(), std::vector{1});
  });
  ready.await(2);
  children.kill(1);
}

TEST(NetworkFailure, APeThatFallsSilentIsGivenUp) {
  const SharedCounter ready;
  const SharedCounter noticed;
  Children children(3);
  children.start_all([&](const Options& options) {
    setenv("SYMRA_LINK_TIMEOUT", "2", 1);
    const Instance instance = open_over_network(options);
    const auto word = instance.allocate<int>(1);
    ready.add();
    expect_error(ErrorCode::peer_lost, {"PE 1 stopped answering", "SYMRA_LINK_TIMEOUT"},
                 [&] { instance.wait_until(word, Compare::ne, 0); });
    noticed.add();
  });
  ready.await(3);
  children.signal(1, SIGSTOP);
  noticed.await(2);
  children.kill(1);
}

TEST(NetworkFailure, APeThatOnlyReceivesIsNotGivenUp) {
  const SharedCounter finished;
  Children children(2);
  children.start_all([&](const Options& options) {
    setenv("SYMRA_LINK_TIMEOUT", "1", 1);
    const Instance instance = open_over_network(options);
    const auto words = instance.allocate<int>(1'000'000);
    const auto end = std::chrono::steady_clock::now() + 2s;
    while (instance.pe() == 0 && std::chrono::steady_clock::now() < end)
      instance.put_nbi(words, words, words.size(), 1);
    instance.pe() == 0 ? finished.add() : finished.await(1);
    EXPECT_EQ(sum_over(instance.world(), 1), 2);
  });
}

std::optional<Instance> global_instance;

TEST(NetworkShutdown, AGlobalInstanceNeitherCutsItShortNorWaitsForASilentPeer) {
  for (const bool peer_stops : {false, true}) {
    const SharedCounter exiting;
    Children children(2);
    children.start_all([&](const Options& options) {
      setenv("SYMRA_LINK_TIMEOUT", "1", 1);
      global_instance = open_over_network(options);
      if (peer_stops) {
        global_instance->barrier();
        if (options.job->pe == 0) std::raise(SIGSTOP);
        return;
      }
      const Instance local = open_over_network(options);
      const auto words = local.allocate<int>(100);
      if (local.pe() == 1) return exiting.add();
      exiting.await(1);
      std::this_thread::sleep_for(300ms);
      use_the_heap_of_pe_1(local, words);
    });
    if (peer_stops) {
      children.await(1);
      children.kill(0);
    }
  }
}

TEST(NetworkSideEffects, AForkedChildIsRefusedAndDisturbsNothing) {
  Children children(2);
  children.start_all([](const Options& options) {
    const Instance instance = open_over_network(options);
    const auto word = instance.allocate<int>(1);
    if (instance.pe() == 0) {
      Children grandchildren(2);
      grandchildren.start_all([&](const Options& own) {
        expect_error(ErrorCode::ended, {"closed"}, [&] { instance.put_value(word, 1, 1); });
        expect_error(ErrorCode::ended, {"closed"}, [&] { instance.barrier(); });
        expect_error(ErrorCode::unsupported, {"forked"}, [&] { (void)open_over_network(own); });
      });
    }
    EXPECT_EQ(sum_over(instance.world(), 1), 2);
    EXPECT_EQ(instance.get_value(word, 1), 0);
  });
}

TEST(NetworkSideEffects, UcxWarnsThroughTheLogAndNotOnStandardOutput) {
  Children children(2);
  children.start_all([](const Options& options) {
    setenv("UCX_NET_DEVICES", "absent0", 1);
    ::testing::internal::CaptureStdout();
    ::testing::internal::CaptureStderr();
    EXPECT_THROW((void)open_over_network(options), Error);
    const std::string logged = ::testing::internal::GetCapturedStderr();
    EXPECT_EQ(::testing::internal::GetCapturedStdout(), "");
    EXPECT_THAT(logged, ::testing::HasSubstr("symra: warning: UCX: "));
  });
}

TEST(NetworkSideEffects, TheProcessKeepsItsSignalHandlers) {
  Children children(2);
  children.start_all([](const Options& options) {
    const auto handler_of = [](int number) {
      struct sigaction action{};
      sigaction(number, nullptr, &action);
      return action.sa_handler;
    };
    const std::vector before{handler_of(SIGHUP), handler_of(SIGSEGV)};
    const Instance instance = open_over_network(options);
    EXPECT_EQ((std::vector{handler_of(SIGHUP), handler_of(SIGSEGV)}), before);
  });
}

}  // namespace
}  // namespace symra::tests
