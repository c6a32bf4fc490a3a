#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "process/children.hpp"

namespace symra::tests {
namespace {

using namespace std::chrono_literals;

std::string pe_name(int pe) { return "PE " + std::to_string(pe); }

TEST(Death, SurvivorsOfACollectiveNameThePeAndGoOn) {
  for (const int victim : {2, 0}) {
    const SharedCounter looping;
    Children children(4);
    children.start_all([&](Options options) {
      const bool survives = options.job->pe != victim;
      std::vector<int> survivors = sequence(4, 0);
      std::erase(survivors, victim);
      const auto other = survives
                             ? std::make_optional<Instance>(Options{.job = options.job, .members = survivors})
                             : std::nullopt;
      Instance instance(options);
      const auto buffer = instance.allocate<float>(50'000);
      Stream stream(instance);
      looping.add();
      expect_error(ErrorCode::peer_lost, {pe_name(victim) + " died", "allreduce(50000 x f32"}, [&] {
        for (const bool queued = instance.pe() == 1;; stream.synchronize()) {
          instance.world().allreduce(buffer, buffer, buffer.size(), ReduceOp::max,
                                     queued ? OnStream(stream) : OnStream());
        }
      });
      EXPECT_EQ(instance.dead_pes(), std::vector{victim});
      instance.close();
      EXPECT_EQ(sum_over(other->world(), 1), 3);
      options.members = survivors;
      EXPECT_EQ(sum_over(Instance(options).world(), 2), 6);
    });
    looping.await(4);
    std::this_thread::sleep_for(30ms);
    children.kill(victim);
  }
}

TEST(Death, EndsWaitsForASignalThatNamesNoSender) {
  Children children(4);
  children.start_all([](const Options& options) {
    const Instance instance(options);
    const auto word = instance.allocate<int>(1);
    Stream stream(instance);
    if (instance.pe() == 3) _exit(0);
    expect_error(ErrorCode::peer_lost, {"PE 3 died", "wait"}, [&] {
      if (instance.pe() == 0) instance.wait_until(word, Compare::ne, 0);
      if (instance.pe() == 1) instance.wait_until(word, Compare::ne, 0, stream);
      stream.synchronize();
      while (!instance.test(word, Compare::ne, 0)) std::this_thread::yield();
    });
  });
}

TEST(Death, IsNotHiddenByAChildThatLivesOn) {
  const SharedCounter noticed;
  Children children(2);
  children.start_all([&](const Options& options) {
    setenv("SYMRA_LINK_TIMEOUT", "2", 1);  // The child keeps the connections open, so only the silence tells.
    Instance instance(options);
    if (instance.pe() == 1) {
      // One child closes its copy of the instance, which must not speak for its parent.
      if (const pid_t closer = fork(); closer == 0) {
        instance.close();
        _exit(0);
      } else {
        waitpid(closer, nullptr, 0);
        std::this_thread::sleep_for(200ms);
      }
    }
    instance.barrier();
    if (instance.pe() == 1) {
      if (fork() == 0) noticed.await(1);
      _exit(0);
    }
    expect_error(ErrorCode::peer_lost, {over_network() ? "PE 1 stopped answering" : "PE 1 died"},
                 [&] { instance.barrier(); });
    noticed.add();
  });
  noticed.await(1);
}

TEST(Death, AStoppedPeTimesOutAndDoesNotReportSuccessLater) {
  const SharedCounter ready;
  const SharedCounter gave_up;
  Children children(2);
  children.start_all([&](Options options) {
    const Instance aligned(options);
    if (options.job->pe == 0) options.timeout = 2s;
    const Instance instance(options);
    const auto buffer = instance.allocate<int>(1'000'000);
    ready.add();
    expect_error(ErrorCode::timeout, {"for PE 1", "PE 1: "}, [&] {
      while (true) instance.world().allreduce(buffer, buffer, buffer.size());
    });
    gave_up.add();
  });
  ready.await(2);
  children.signal(1, SIGSTOP);
  gave_up.await(1);
  children.signal(1, SIGCONT);
}

TEST(DeathInStartUp, IsNamedByThoseThatHaveJoined) {
  for (const int victim : {2, 0}) {
    const SharedCounter starting;
    Children children(4);  // PE 3 never comes, which holds start-up open.
    for (int pe = 0; pe < 3; ++pe) {
      children.start(pe, [&](const Options& options) {
        starting.add();
        expect_error(ErrorCode::peer_lost, {pe_name(victim) + " ended during start-up"},
                     [&] { const Instance instance(options); });
      });
    }
    starting.await(3);
    std::this_thread::sleep_for(1s);
    children.kill(victim);
  }
}

TEST(DeathInStartUp, BeforeJoiningIsKnownThroughTheLauncher) {
  for (const int victim : {2, 0}) {
    const std::string id = make_unique_id("lo");
    const ExitNotice notice({victim, 3, id});
    Children children(3, id);
    for (const int pe : {1, 2 - victim}) {
      children.start(pe, [&](const Options& options) {
        expect_error(ErrorCode::peer_lost, {pe_name(victim) + " ended during start-up"},
                     [&] { const Instance instance(options); });
      });
    }
  }
}

// Otherwise a peer could finish a call with memory that this PE has since reused.
TEST(DroppedStream, ItsFailureHasReachedThePeersByThen) {
  const SharedCounter steps;
  Children children(2);
  children.start_all([&](Options options) {
    options.links = LinkPolicy::mapped;
    const Instance instance(options);
    if (instance.pe() == 0) {
      {
        Stream stream(instance);
        instance.barrier(stream);
      }
      steps.add();
      return steps.await(2);
    }
    steps.await(1);
    expect_error(ErrorCode::aborted, {"PE 0", "stream was destroyed"}, [&] { instance.check(); });
    steps.add();
  });
}

TEST(Stall, IsReportedOnceAndTheJobGoesOn) {
  ::testing::internal::CaptureStderr();
  {
    Children children(3);
    children.start_all([](Options options) {
      options.stall_report = 700ms;
      const Instance instance(options);
      if (instance.pe() == 2) std::this_thread::sleep_for(2500ms);
      instance.barrier();
    });
  }
  const std::string log = ::testing::internal::GetCapturedStderr();
  EXPECT_THAT(log, ::testing::HasSubstr("PEs 0, 1: waiting in barrier for PE 2; PE 2: not arrived"));
  EXPECT_EQ(std::count(log.begin(), log.end(), '\n'), 1) << log;
}

}  // namespace
}  // namespace symra::tests
