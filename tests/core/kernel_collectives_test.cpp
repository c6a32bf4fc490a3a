// Collectives and profiler regions inside kernels.
#include <map>

#include "support/harness.hpp"
#include "support/kernel_groups.hpp"
#include "symra/kernel.hpp"

namespace symra::tests {
namespace {

using ::testing::HasSubstr;

constexpr int kPes = 3;

/// Feeds each collective the last one's result. Starting from i + rank, element i ends as 81 * (i + 1).
template <class G>
SYMRA_HD void chain(const G& group, const TeamView& team, int* a, int* b, std::size_t count) {
  const std::size_t counts[kPes] = {count, count, count};
  for (const std::size_t i : group.indices(kPes * count)) a[i] = static_cast<int>(i % count) + team.rank();
  (void)(all_to_all(group, team, b, a, count) && all_to_all_uneven(group, team, a, counts, b, counts) &&
         reduce_scatter(group, team, b, a, count) && all_gather(group, team, a, b, count) &&
         allreduce(group, team, a, a, kPes * count) &&
         reduce(group, team, b, a + count, count, ReduceOp::sum, 2) &&
         broadcast(group, team, b, b, count, 2) && all_gather_uneven(group, team, a, b, counts) &&
         barrier(group, team) && allreduce(group, team, b, a + (2 * count), count));
}

SYMRA_HD void chain_per_group(Block block, TeamView team, Scope scope, int* a, int* b, std::size_t count) {
  const std::size_t own = count * kPes * block.index();
  with_group(block, scope, [&](auto group) { chain(group, team, a + own, b + own, count); });
}

SYMRA_HD void chain_by_grid(Block block, TeamView team, int* a, int* b, std::size_t count) {
  chain(block.grid(), team, a, b, count);
}

TEST(KernelCollectives, WorkForEveryGroup) {
  on_pes(kPes, [](Instance& instance) {
    const Team team = instance.world().split(0, -instance.pe());
    Stream stream(instance);
    for (const std::size_t count : {1, 1000, 150'001}) {
      const auto a = instance.allocate<int>(2 * kPes * count);
      const auto b = instance.allocate<int>(2 * kPes * count);
      std::vector<int> expected(count);
      for (std::size_t i = 0; i < count; ++i) expected[i] = 81 * static_cast<int>(i + 1);
      for (const Scope scope : {Scope::thread, Scope::warp, Scope::block}) {
        if (scope == Scope::thread && count > 1000) continue;
        launch<chain_per_group>(stream, {2, 96}, team, scope, a, b, count);
        stream.synchronize();
        for (int block = 0; block < 2; ++block)
          EXPECT_EQ(download(instance, b.data() + (count * kPes * block), count), expected);
        EXPECT_EQ(sum_over(team, 1), kPes);
      }
      launch<chain_by_grid>(stream, {5, 96}, team, a, b, count);
      stream.synchronize();
      EXPECT_EQ(download(instance, b.data(), count), expected);
    }
  });
}

SYMRA_HD void sum_by_grid(Block block, TeamView team, int* data, std::size_t count) {
  (void)allreduce(block.grid(), team, data, data, count);
}

TEST(KernelCollectives, GridsOfDifferentSizesDisagree) {
  if (over_network()) GTEST_SKIP() << "across hosts one block does the work, so the sizes do not matter";
  on_pes(2, [](Instance& instance) {
    const auto data = instance.allocate<int>(100'000);
    Stream stream(instance);
    expect_error(ErrorCode::mismatch, {"allreduce(100000 x i32, sum) on", "blocks, but"}, [&] {
      launch<sum_by_grid>(stream, {1 + instance.pe(), 64}, instance.world(), data, data.size());
      stream.synchronize();
    });
  });
}

SYMRA_HD void meet(Block block, TeamView team, int root) {
  (void)broadcast<Block, int>(block, team, nullptr, nullptr, 0, root);
}

TEST(KernelCollectives, BadCallsFailTheInstance) {
  for (const bool bad_root : {true, false}) {
    on_pes(1, [&](Instance& instance) {
      Stream stream(instance);
      launch<meet>(stream, {bad_root ? 1 : instance.world().view().max_blocks() + 1, 32}, instance.world(),
                   bad_root ? 1 : 0);
      expect_error(ErrorCode::invalid_argument, {"broadcast in a kernel", bad_root ? "root" : "blocks"},
                   [&] { stream.synchronize(); });
    });
  }
}

SYMRA_HD void pass_regions(Block block, View view) {
  const Region whole(block, view, "=whole, \"quoted\"");
  for (int i = 0; i <= block.index(); ++i) const Region step(block, view, 7);
}

using Counts = std::map<std::pair<std::string, int>, std::uint64_t>;

Counts counts_of(const Profiler& profiler) {
  Counts counts;
  for (const RegionTotal& total : profiler.totals()) counts[{total.region, total.block}] = total.count;
  return counts;
}

TEST(Profiler, CountsRegionsPerBlockOnlyWhileItIsOn) {
  on_pes(2, [](Instance& instance) {
    Profiler& profiler = instance.profiler();
    Stream stream(instance);
    const Graph graph = stream.capture([&] {
      launch<pass_regions>(stream, {.blocks = 2}, instance);
      instance.barrier(stream);
    });
    const auto replay = [&](int times) {
      for (int i = 0; i < times; ++i) stream.replay(graph);
      stream.synchronize();
    };
    replay(1);
    if (instance.pe() == 1) profiler.start();
    replay(3);
    profiler.stop();
    replay(1);
    const std::string whole = "=whole, \"quoted\"";
    const Counts expected{
        {{whole, 0}, 3}, {{whole, 1}, 3}, {{"7", 0}, 3}, {{"7", 1}, 6}, {{"barrier", 0}, 3}};
    EXPECT_EQ(counts_of(profiler), instance.pe() == 1 ? expected : Counts());
    if (instance.pe() == 1) {
      EXPECT_GT(profiler.totals().back().nanoseconds, 0U);
      EXPECT_THAT(profiler.csv(), HasSubstr("\n\"'=whole, \"\"quoted\"\"\",1,3,"));
      EXPECT_THAT(profiler.table(), ::testing::ContainsRegex("\n7 +2 +9 "));
    }
    profiler.reset();
    EXPECT_EQ(counts_of(profiler), Counts());
  });
}

#ifdef __CUDACC__
__global__ void plain_kernel(View view, TeamView team, int* words) {
  const Block block = this_block();
  if (block.is_leader()) fetch_add(view, words, 1, 1 - view.pe());
  (void)(barrier(block, team) && allreduce(block, team, words + 1, words, 1));
}

TEST(PlainCuda, KernelsStreamsAndCapturesOfTheUsersOwnWork) {
  if (!on_cuda()) GTEST_SKIP() << "needs a GPU";
  on_pes(2, [](Instance& instance) {
    const auto words = instance.allocate<int>(2);
    int* total = nullptr;
    cudaStream_t own = nullptr;
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    ASSERT_EQ(cudaMalloc(&total, sizeof(int)), cudaSuccess);
    ASSERT_EQ(cudaStreamCreate(&own), cudaSuccess);
    ASSERT_EQ(cudaStreamBeginCapture(own, cudaStreamCaptureModeGlobal), cudaSuccess);
    {
      Stream stream(instance, own);
      plain_kernel<<<1, dim3(8, 8), 0, own>>>(instance.view(), instance.world().view(), words.data());
      instance.world().allreduce(total, words + 1, 1, ReduceOp::sum, stream);
    }
    ASSERT_EQ(cudaStreamEndCapture(own, &graph), cudaSuccess);
    ASSERT_EQ(cudaGraphInstantiate(&executable, graph), cudaSuccess);
    for (int replay = 0; replay < 5; ++replay) ASSERT_EQ(cudaGraphLaunch(executable, own), cudaSuccess);
    ASSERT_EQ(cudaStreamSynchronize(own), cudaSuccess);
    instance.check();
    EXPECT_EQ(download(instance, total, 1).front(), 20);
    cudaGraphExecDestroy(executable);
    cudaGraphDestroy(graph);
    cudaStreamDestroy(own);
    cudaFree(total);
  });
}
#endif

}  // namespace
}  // namespace symra::tests
