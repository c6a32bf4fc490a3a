// The tuning table: its format, how it is replaced, and how the library follows it.
#include <filesystem>
#include <fstream>
#include <thread>

#include "cli/shell.hpp"
#include "fused/case.hpp"
#include "symra/matmul_table.hpp"

namespace symra::tests {
namespace {

class MatmulTable : public cli::ShellTest {
 protected:
  [[nodiscard]] std::string path() const { return folder / "table.json"; }
};

MatmulEntry entry_of_size(std::size_t m, const std::string& device = "a \"quoted\" device") {
  return {{MatmulOp::matmul_allreduce, DataType::f32, false, false, 2, device, m, 8, 8},
          {.method = MatmulMethod::unfused, .rows = m / 10},
          1.5};
}

TEST_F(MatmulTable, Format1StaysReadable) {
  const std::vector<MatmulEntry> entries =
      read_matmul_table(SYMRA_SOURCE_DIR "/tests/fused/table-format-1.json");
  ASSERT_EQ(entries.size(), 2);
  EXPECT_EQ(entries[0].key, (MatmulKey{MatmulOp::matmul_allreduce, DataType::bf16, false, true, 2,
                                       "AMD EPYC, AVX2, oneDNN 2.6, 1 thread", 512, 128, 4096}));
  EXPECT_EQ(entries[0].plan, (MatmulPlan{MatmulMethod::two_hop, SIZE_MAX, 1024, 2, false, 1, 4096}));
  EXPECT_EQ(entries[0].microseconds, 9492.468);
  EXPECT_EQ(entries[1].key, (MatmulKey{MatmulOp::all_gather_matmul, DataType::f16, true, false, 8,
                                       "NVIDIA H100 80GB HBM3", 8192, 7168, 8192}));
  EXPECT_EQ(entries[1].plan, (MatmulPlan{MatmulMethod::ring, 512, SIZE_MAX, 0, true, 16, 16384}));
}

TEST_F(MatmulTable, ConcurrentWritersLoseNothingAndReadersSeeWholeTables) {
  constexpr std::size_t kEach = 5;
  std::vector<std::jthread> writers;
  for (const std::size_t first : {100, 200, 300}) {
    writers.emplace_back([&, first] {
      for (std::size_t m = first; m < first + kEach; ++m) {
        const MatmulEntry twice[] = {entry_of_size(m), entry_of_size(m)};
        merge_into_matmul_table(path(), twice);
        EXPECT_THAT(read_matmul_table(path()),
                    ::testing::Contains(::testing::Field(&MatmulEntry::key, twice[0].key)));
      }
    });
  }
  writers.clear();
  EXPECT_EQ(read_matmul_table(path()).size(), 3 * kEach);
}

TEST_F(MatmulTable, ADamagedOrNewerTableIsReportedAndKept) {
  const MatmulEntry entry = entry_of_size(100);
  merge_into_matmul_table(path(), {&entry, 1});
  const std::string good = read("table.json");
  const auto with = [&](const std::string& part, const std::string& other) {
    return std::string(good).replace(good.find(part), part.size(), other);
  };
  const std::pair<std::string, std::string> cases[] = {
      {"", "damaged"},
      {good.substr(0, good.size() / 2), "damaged"},
      {"{}", "damaged"},
      {with("\"rows\":10", "\"rows\":-1"), "entry 1: \"rows\" is -1"},
      {with("\"rows\":10", "\"rows\":0"), "at least 1"},
      {with("unfused", "ring"), "does not apply"},
      {with("\"format\": 1", "\"format\": 2"), "has format 2"}};
  for (const auto& [text, why] : cases) {
    std::ofstream(path()) << text;
    expect_error(ErrorCode::invalid_setting, {path(), why},
                 [&] { merge_into_matmul_table(path(), {&entry, 1}); });
    EXPECT_EQ(read("table.json"), text);
  }
  on_pes(2, [&](Instance& instance) {
    expect_error(ErrorCode::invalid_setting, {"has format 2"},
                 [&] { const FusedMatmul fused(instance, instance.world(), {.table = path()}); });
  });
}

TEST_F(MatmulTable, AllMembersFollowRankZerosNearestEntry) {
  on_pes(2, [&](Instance& instance) {
    MatmulOptions options = small_workspace();
    const FusedMatmul untuned(instance, instance.world(), options);
    const MatmulEntry entries[] = {entry_of_size(100, untuned.device_name()),
                                   entry_of_size(170, untuned.device_name()), entry_of_size(120)};
    if (instance.pe() == 0) merge_into_matmul_table(*(options.table = path()), entries);
    const FusedMatmul tuned(instance, instance.world(), options);
    const auto plan = [](const FusedMatmul& fused, std::size_t m, DataType type = DataType::f32) {
      return fused.plan(MatmulOp::matmul_allreduce, {type, m, 8, 8});
    };
    EXPECT_EQ(plan(tuned, 100), entries[0].plan);
    EXPECT_EQ(plan(tuned, 120), entries[0].plan);
    EXPECT_EQ(plan(tuned, 150), entries[1].plan);
    EXPECT_EQ(plan(tuned, 400), plan(untuned, 400));
    EXPECT_EQ(plan(tuned, 100, DataType::f16), plan(untuned, 100, DataType::f16));
    check_matmul(instance, instance.world(), tuned, {.m = 120, .k = 9, .n = 7});
  });
}

}  // namespace
}  // namespace symra::tests
