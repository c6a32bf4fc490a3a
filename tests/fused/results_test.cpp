// The operators' results, for every shape, layout and plan.
#include <cmath>
#include <random>

#include "fused/case.hpp"
#include "fused/cuda/repacking.hpp"

namespace symra::tests {
namespace {

class MatmulResults : public ::testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Pes, MatmulResults, ::testing::Values(1, 2, 3, 4),
                         ::testing::PrintToStringParamName());

/// All members draw the same.
class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[engine_() % choices.size()];
  }
  bool flip() { return pick({false, true}); }

  MatmulSpec spec(MatmulOp op, std::size_t m, std::size_t k, std::size_t n) {
    return {op,
            pick({DataType::f16, DataType::bf16, DataType::f32}),
            m,
            k,
            n,
            flip(),
            flip(),
            flip(),
            flip(),
            flip(),
            pick<std::size_t>({0, 0, 1, 8})};
  }

 private:
  std::mt19937 engine_;
};

std::vector<MatmulMethod> methods_of(MatmulOp op) {
  std::vector methods{MatmulMethod::unfused, MatmulMethod::direct};
  if (op == MatmulOp::matmul_allreduce) methods.push_back(MatmulMethod::two_hop);
  methods.push_back(op == MatmulOp::all_gather_matmul ? MatmulMethod::ring : MatmulMethod::own_last);
  return methods;
}

TEST_P(MatmulResults, AwkwardShapesMatchTheReference) {
  constexpr std::size_t kShapes[][3] = {{1, 1, 1},  {1, 521, 67}, {2, 37, 263}, {3, 64, 128},
                                        {5, 13, 7}, {16, 32, 32}, {53, 31, 59}, {139, 7, 19},
                                        {0, 5, 3},  {7, 0, 33},   {5, 3, 0}};
  on_pes(GetParam(), [&](Instance& instance) {
    const FusedMatmul fused(instance, instance.world(), small_workspace());
    Dice dice(GetParam());
    for (const MatmulOp op : kMatmulOps) {
      for (const auto& [m, k, n] : kShapes) {
        for (int repeat = 0; repeat < 2; ++repeat)
          check_matmul(instance, instance.world(), fused, dice.spec(op, m, k, n));
      }
    }
  });
}

TEST_P(MatmulResults, EveryMethodWorksInManyStepsWithAndWithoutOverlap) {
  on_pes(GetParam(), [&](Instance& instance) {
    const FusedMatmul fused(instance, instance.world(), small_workspace());
    Dice dice(GetParam());
    for (const MatmulOp op : kMatmulOps) {
      for (const MatmulMethod method : methods_of(op)) {
        for (int repeat = 0; repeat < 6; ++repeat) {
          MatmulSpec spec = dice.spec(op, dice.pick<std::size_t>({1, 3, 12, 23}),
                                      dice.pick<std::size_t>({3, 16}), dice.pick<std::size_t>({31, 521}));
          spec.plan = {method,
                       dice.pick<std::size_t>({1, 2, SIZE_MAX}),
                       dice.pick<std::size_t>({256, SIZE_MAX}),
                       dice.pick({0, 1, 2, 3}),
                       repeat % 2 == 1,
                       dice.pick({1, 3}),
                       dice.pick<std::size_t>({256, 4096})};
          check_matmul(instance, instance.world(), fused, spec);
        }
      }
    }
  });
}

TEST(Matmul, EveryTypeAndLayoutWorksAcrossBlocksAndThreads) {
  on_pes(1, [](Instance& instance) {
    const FusedMatmul fused(instance, instance.world(),
                            {.workspace_bytes = 1 << 20, .table = "", .threads = 3});
    for (const DataType type : kMatmulTypes) {
      for (unsigned layout = 0; layout < 8; ++layout) {
        for (const std::size_t m : {1 + layout, 20U}) {
          check_matmul(instance, instance.world(), fused,
                       {MatmulOp::matmul_allreduce, type, m, 523, m < 20 ? 277U : 384U, (layout & 1) != 0,
                        (layout & 2) != 0, (layout & 4) != 0, layout % 3 != 0});
        }
      }
    }
  });
}

/// The sum is in rank order and the bias comes last, whichever member or GEMM does the adding.
TEST(Matmul, ASumHasTheSameBitsByEveryMethod) {
  if (on_cuda()) GTEST_SKIP() << "cuBLASLt's order depends on the shape of a step";
  on_pes(3, [](Instance& instance) {
    const FusedMatmul fused(instance, instance.world(), small_workspace(1024));
    for (const MatmulOp op : {MatmulOp::matmul_allreduce, MatmulOp::matmul_reduce_scatter}) {
      for (const auto& [type, n] : {std::pair(DataType::f32, 741U), std::pair(DataType::f16, 75U)}) {
        MatmulCase one(instance, instance.world(), fused,
                       {.op = op,
                        .type = type,
                        .m = 7,
                        .k = 517,
                        .n = n,
                        .prepared = true,
                        .biased = true,
                        .padding = instance.pe() == 1 ? 1U : 0U});
        one.run();
        one.check();
        const std::vector<std::byte> first = one.result();
        for (const MatmulMethod method : methods_of(op)) {
          one.call.plan = {.method = method};
          one.fill(0);
          one.run();
          EXPECT_TRUE(one.result() == first) << name_of(op) << ' ' << name_of(method);
        }
      }
    }
  });
}

TEST(Matmul, ShapesFarLargerThanTheWorkspaceWork) {
  on_pes(3, [](Instance& instance) {
    MatmulOptions options = small_workspace(64);
    options.threads = 2;
    const FusedMatmul fused(instance, instance.world(), options);
    for (const MatmulOp op : kMatmulOps) {
      const bool gathers = op == MatmulOp::all_gather_matmul;
      const MatmulSpec spec{
          .op = op, .m = 211, .k = gathers ? 601U : 3U, .n = gathers ? 3U : 601U, .gathered = true};
      const MatmulCase one(instance, instance.world(), fused, spec);
      one.run();
      one.check();
      EXPECT_LT(fused.plan(op, one.call).rows, spec.m);
    }
  });
}

TEST(Matmul, EveryCandidateGivesAllMembersTheSameBits) {
  on_pes(3, [](Instance& instance) {
    const FusedMatmul fused(instance, instance.world(), small_workspace(1024));
    MatmulCase one(instance, instance.world(), fused,
                   {.type = DataType::bf16, .m = 29, .k = 9, .n = 523, .biased = true});
    const std::vector<MatmulPlan> plans = fused.candidates(MatmulOp::matmul_allreduce, one.call);
    EXPECT_EQ(plans.front(), fused.plan(MatmulOp::matmul_allreduce, one.call));
    EXPECT_THAT(plans, ::testing::Contains(::testing::Field(&MatmulPlan::method, MatmulMethod::unfused)));
    for (const MatmulPlan& plan : plans) {
      one.call.plan = plan;
      one.fill(0);
      one.run();
      one.check();
      const std::vector<std::byte> own = one.result();
      std::vector<std::byte> first(own.size());
      instance.world().broadcast(first.data(), own.data(), own.size(), 0);
      EXPECT_TRUE(own == first);
    }
  });
}

/// The GPU's repacking, with the CPU's operators standing in for its copies and products.
TEST(Matmul, RepackingHandsOnAlignedPartsThatMakeUpTheProduct) {
  if (on_cuda()) GTEST_SKIP() << "it copies on the host";
  on_pes(1, [](Instance& instance) {
    const FusedMatmul fused(instance, instance.world(), small_workspace());
    for (const auto& [m, n] : {std::pair(600U, 5U), std::pair(5U, 600U), std::pair(300U, 270U)}) {
      const MatmulCase one(instance, instance.world(), fused,
                           {.type = DataType::f16,
                            .m = m,
                            .k = 3,
                            .n = n,
                            .a_transposed = m == 5,
                            .b_transposed = m == 5,
                            .biased = true,
                            .padding = 1});
      const Matmul& call = one.call;
      const fused::Product whole{call.type, call.m,    call.k, call.n,   call.a,
                                 call.b,    call.bias, call.c, call.type};
      const auto room = instance.allocate_local<std::byte>(m == 300 ? 140'000 : 9000);
      int parts = 0;
      fused::Repacking(whole, {room.data(), room.size()}).run({}, [&]<class Task>(const Task& task) {
        if constexpr (std::same_as<Task, fused::Product>) {
          ++parts;
          EXPECT_EQ((task.a.leading | task.b.leading | task.c.leading) % 8, 0);
          fused.matmul({task.type, task.m, task.k, task.n, task.a, task.b, {}, task.bias, task.c});
        } else {
          for (std::size_t row = 0; row < task.rows; ++row) {
            std::copy_n(static_cast<const Float16*>(task.source) + (row * task.source_leading), task.columns,
                        static_cast<Float16*>(task.targets.first) + (row * task.targets.leading));
          }
        }
      });
      EXPECT_GT(parts, 1);
      one.check();
    }
  });
}

TEST(Matmul, ProductsThatOverflowF16CanCancelAndNanSpreads) {
  on_pes(2, [](Instance& instance) {
    const FusedMatmul fused(instance, instance.world(), small_workspace());
    const float own = instance.pe() == 0 ? 1000 : -999;
    const std::vector values{Float16(own), Float16(1000.0F), Float16(instance.pe() == 0 ? 1 : NAN),
                             Float16(0.0F), Float16(0.0F)};
    const auto memory = instance.allocate_local<Float16>(values.size());
    upload(instance, memory.data(), values);
    fused.matmul_allreduce(
        {DataType::f16, 1, 1, 2, {memory.data()}, {memory.data() + 1}, {}, nullptr, {memory.data() + 3}});
    const std::vector<Float16> result = download(instance, memory.data() + 3, 2);
    EXPECT_EQ(static_cast<float>(result[0]), 1000);
    EXPECT_TRUE(std::isnan(static_cast<float>(result[1])));
  });
}

}  // namespace
}  // namespace symra::tests
