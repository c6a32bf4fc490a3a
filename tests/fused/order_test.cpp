// The operators among other work: streams, graphs, teams and peers that are late, different or gone.
#include <chrono>
#include <cstring>
#include <thread>

#include "fused/case.hpp"

namespace symra::tests {
namespace {

/// Several steps in the default workspace of these tests.
MatmulSpec stepped(MatmulOp op, MatmulMethod method, bool overlap) {
  return {.op = op,
          .type = DataType::bf16,
          .m = 11,
          .k = 5,
          .n = 9,
          .prepared = method != MatmulMethod::own_last,
          .biased = true,
          .gathered = true,
          .plan = MatmulPlan{.method = method, .rows = 1, .overlap = overlap}};
}

void dawdle(const Instance& instance, int round) {
  if (round % 7 == 0 && round % instance.pe_count() == instance.pe())
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

TEST(MatmulOrder, GraphsReplayWithNewInputsAmongEagerCalls) {
  on_pes(3, [](Instance& instance) {
    const Team& team = instance.world();
    const FusedMatmul fused(instance, team, small_workspace());
    MatmulCase cases[] = {
        {instance, team, fused, stepped(MatmulOp::matmul_allreduce, MatmulMethod::two_hop, true)},
        {instance, team, fused, stepped(MatmulOp::all_gather_matmul, MatmulMethod::ring, true)},
        {instance, team, fused, stepped(MatmulOp::matmul_reduce_scatter, MatmulMethod::unfused, true)},
        {instance, team, fused, stepped(MatmulOp::all_gather_matmul, MatmulMethod::direct, false)},
        {instance, team, fused, stepped(MatmulOp::matmul_allreduce, MatmulMethod::own_last, false)},
        {instance, team, fused, {.op = MatmulOp::matmul_reduce_scatter, .m = 2, .k = 3, .n = 4}}};
    for (const MatmulCase& one : cases) one.run();
    Stream first(instance);
    Stream second(instance);
    const Graph single = first.capture([&] { cases[0].run(first); });
    first.replay(single);
    const Graph several = first.capture([&] {
      for (int index = 1; index <= 4; ++index) cases[index].run(first);
    });
    first.synchronize();
    for (int round = 1; round <= rounds(100); ++round) {
      for (MatmulCase& one : cases) one.fill(round);
      dawdle(instance, round);
      first.replay(single);
      second.replay(several);
      round % 2 == 0 ? cases[5].run() : cases[5].run(first);
      first.synchronize();
      second.synchronize();
      for (const MatmulCase& one : cases) one.check();
    }
  });
}

TEST(MatmulOrder, QueuedWorkOutlivesTheObjectTheWeightsAndTheGraph) {
  on_pes(2, [](Instance& instance) {
    Stream stream(instance);
    std::optional<FusedMatmul> fused(std::in_place, instance, instance.world(), small_workspace());
    MatmulCase one(instance, instance.world(), *fused,
                   stepped(MatmulOp::matmul_allreduce, MatmulMethod::direct, true));
    std::optional<Graph> graph = stream.capture([&] { one.run(stream); });
    fused.reset();
    one.call.weights = {};
    dawdle(instance, 0);
    stream.replay(*graph);
    graph.reset();
    stream.synchronize();
    one.check();
  });
}

TEST(MatmulOrder, OverlappingTeamsWorkFromSeparateThreads) {
  on_pes(4, [](Instance& instance) {
    const Team teams[] = {instance.world().split_strided(0, 1, 3), instance.world().split_strided(3, -1, 3)};
    std::vector<std::jthread> threads;
    for (const Team& team : teams) {
      if (!team) continue;
      threads.emplace_back([&instance, &team] {
        const FusedMatmul fused(instance, team, small_workspace());
        for (const MatmulOp op : kMatmulOps)
          check_matmul(instance, team, fused, stepped(op, MatmulMethod::direct, true));
      });
      if (on_cuda())
        threads.back().join();  // A kernel's first launch can block behind another thread's meeting.
    }
  });
}

TEST(MatmulOrder, ABlockingCallInACaptureIsRefused) {
  on_pes(1, [](Instance& instance) {
    const FusedMatmul fused(instance, instance.world(), small_workspace());
    const MatmulCase one(instance, instance.world(), fused, {});
    Stream stream(instance);
    expect_error(ErrorCode::invalid_argument, {"cannot be captured"},
                 [&] { (void)stream.capture([&] { one.run(); }); });
  });
}

/// PE 1 changes its call in some way.
void expect_disagreement(const std::function<void(MatmulSpec&)>& change,
                         std::initializer_list<std::string> parts) {
  on_pes(2, [&](Instance& instance) {
    const FusedMatmul fused(instance, instance.world(), small_workspace());
    MatmulSpec spec{.m = 8, .k = 8, .n = 8};
    if (instance.pe() == 1) change(spec);
    const MatmulCase one(instance, instance.world(), fused, spec);
    instance.barrier();
    expect_error(ErrorCode::mismatch, parts, [&] { one.run(); });
  });
}

TEST(MatmulDisagreement, OnTheCallIsAnErrorOnAll) {
  expect_disagreement([](MatmulSpec& spec) { spec.m = 9; }, {"PEs disagree", "k 8, n 8", "checksum"});
  expect_disagreement([](MatmulSpec& spec) { spec.k = 0; }, {"PEs disagree"});
  expect_disagreement([](MatmulSpec& spec) { spec.n = 600; }, {"PEs disagree"});
  expect_disagreement([](MatmulSpec& spec) { spec.type = DataType::f16; }, {"(f16", "(f32"});
  expect_disagreement([](MatmulSpec& spec) { spec.biased = true; }, {"PEs disagree"});
  expect_disagreement([](MatmulSpec& spec) { spec.op = MatmulOp::all_gather_matmul; },
                      {"all_gather_matmul", "matmul_allreduce"});
  expect_disagreement([](MatmulSpec& spec) { spec.plan = {.rows = 1, .overlap = true}; }, {"PEs disagree"});
}

TEST(MatmulDisagreement, WithAnotherCollectiveOrObjectIsAnError) {
  for (const bool barrier : {true, false}) {
    on_pes(2, [&](Instance& instance) {
      const FusedMatmul objects[] = {{instance, instance.world(), small_workspace()},
                                     {instance, instance.world(), small_workspace()}};
      const MatmulCase one(instance, instance.world(), objects[instance.pe()], {});
      instance.barrier();
      expect_error(ErrorCode::mismatch, {"matmul_allreduce", barrier ? "barrier" : "checksum"},
                   [&] { (barrier && instance.pe() == 0) ? instance.barrier() : one.run(); });
    });
  }
}

TEST(MatmulDisagreement, OnOptionsLeavesTheTeamUsable) {
  on_pes(2, [](Instance& instance) {
    const auto make = [&](std::size_t kibibytes) {
      const FusedMatmul fused(instance, instance.world(), small_workspace(kibibytes));
    };
    expect_error(ErrorCode::mismatch, {"workspace_bytes", "65536", "131072"},
                 [&] { make(instance.pe() == 0 ? 64 : 128); });
    expect_error(ErrorCode::invalid_setting, {"from 64 KiB to 4 GiB", "on PE 1"},
                 [&] { make(instance.pe() == 0 ? 64 : 1); });
    EXPECT_EQ(sum_over(instance.world(), 1), 2);
  });
}

TEST(MatmulFailure, APeerThatIsGoneEndsTheWait) {
  for (const bool overlap : {false, true}) {
    on_pes(2, [&](Instance& instance) {
      const FusedMatmul fused(instance, instance.world(), small_workspace());
      const MatmulCase one(instance, instance.world(), fused,
                           stepped(MatmulOp::all_gather_matmul, MatmulMethod::direct, overlap));
      instance.barrier();
      if (instance.pe() == 0)
        expect_error(ErrorCode::peer_lost, {"PE 1", "all_gather_matmul"}, [&] { one.run(); });
    });
  }
}

/// A peer may still be reading the slots that it would write.
TEST(MatmulFailure, StopsTheCpusQueuedWork) {
  if (on_cuda()) GTEST_SKIP() << "a GPU's GEMMs run in any case";
  on_pes(2, [](Instance& instance) {
    const FusedMatmul fused(instance, instance.world(), small_workspace());
    const MatmulCase one(instance, instance.world(), fused, {.type = DataType::f16});
    const std::vector<std::byte> untouched = one.result();
    Stream stream(instance);
    const Graph graph = stream.capture([&] {
      one.run(stream);
      fused.matmul(one.call, stream);
    });
    instance.barrier();
    if (instance.pe() != 0) return;
    expect_error(ErrorCode::peer_lost, {"PE 1"}, [&] {
      stream.replay(graph);
      stream.synchronize();
    });
    EXPECT_EQ(std::memcmp(one.call.c.data, untouched.data(), untouched.size()), 0);
  });
}

TEST(MatmulFailure, BadCallsAreRefusedAndChangeNothing) {
  on_pes(2, [](Instance& instance) {
    const FusedMatmul fused(instance, instance.world(), small_workspace(64));
    const MatmulCase one(instance, instance.world(), fused, {.m = 4, .k = 5, .n = 6});
    const Weights weights = fused.prepare(DataType::f32, 4, 6, one.call.b);
    const auto refuses = [&](const char* why, const std::function<void(Matmul&)>& change,
                             ErrorCode code = ErrorCode::invalid_argument) {
      Matmul call = one.call;
      change(call);
      expect_error(code, {"matmul-allreduce", why}, [&] { fused.matmul_allreduce(call); });
    };
    refuses("must be f16, bf16 or f32, not f64", [](Matmul& call) { call.type = DataType::f64; });
    refuses("a is null", [](Matmul& call) { call.a.data = nullptr; });
    refuses("leading dimension of b is 5", [](Matmul& call) { call.b.leading = 5; });
    refuses("c is not aligned", [](Matmul& call) { call.c.data = static_cast<char*>(call.c.data) + 1; });
    refuses("c overlaps bias", [](Matmul& call) { call.bias = call.c.data; });
    refuses("only all_gather_matmul", [](Matmul& call) { call.gathered = call.c; });
    refuses("either b or weights", [&](Matmul& call) { call.weights = weights; });
    refuses("the weights are 4 x 6 f32",
            [&](Matmul& call) { std::tie(call.weights, call.b) = std::pair(weights, MatrixIn()); });
    refuses("ring does not apply", [](Matmul& call) { call.plan = {MatmulMethod::ring}; });
    refuses("at least 1", [](Matmul& call) { call.plan = {.rows = 0}; });
    refuses("below 2^31", [](Matmul& call) { call.m = SIZE_MAX; }, ErrorCode::limit_exceeded);
    expect_error(ErrorCode::limit_exceeded, {"raise workspace_bytes"},
                 [&] { (void)fused.plan(MatmulOp::all_gather_matmul, {.m = 4, .k = 1 << 20, .n = 1}); });
    one.run();
    one.check();
  });
}

}  // namespace
}  // namespace symra::tests
