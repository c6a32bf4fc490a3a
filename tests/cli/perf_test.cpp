// `symra perf` from the shell. It checks its own results, so these tests judge its exit status and its files.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "perf/operations.hpp"
#include "shell.hpp"
#include "symra/info.hpp"
#include "symra/names.hpp"

namespace symra::cli {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::StartsWith;

class Perf : public ShellTest {
 protected:
  json results_of(const std::string& command) {
    const Outcome outcome = run(command + " --rounds 2 --json results.json");
    EXPECT_EQ(outcome.status, 0) << command << '\n' << outcome.errors;
    return outcome.status == 0 ? json::parse(read("results.json")).at("results") : json::array();
  }
};

TEST_F(Perf, RunsEveryOperationInEveryMode) {
  for (const std::string_view options :
       {"-n 1", "-n 2", "-n 3 --buffers ordinary", "-n 3 --in-place --dtype bf16",
        "-n 2 --mode stream --calls 3", "-n 3 --mode graph --calls 3 --in-place --buffers ordinary"}) {
    std::size_t expected = 0;
    for (const perf::Operation& operation : perf::operations()) {
      if (!operation.traits.pair || options != "-n 1") expected += operation.traits.arrays ? 3 : 1;
    }
    EXPECT_EQ(results_of(fmt::format("symra perf all --sizes 0,12,70001 {}", options)).size(), expected);
  }
}

TEST_F(Perf, AgreesWithTheLibraryOnEveryTypeAndReduction) {
  for (const std::string_view type : names_of(DataType{})) {
    for (const std::string_view op : names_of(ReduceOp{})) {
      if (parse<ReduceOp>(op) >= ReduceOp::bit_and && !is_integer(parse<DataType>(type))) continue;
      results_of(fmt::format("symra perf -n 5 --sizes 4K --dtype {} --op {}", type, op));
    }
  }
}

TEST_F(Perf, IsOnePeAloneAndJoinsALaunchersJob) {
  EXPECT_EQ(results_of("symra perf --sizes 8").at(0).at("pes"), 1);
  EXPECT_EQ(results_of("symra run -n 3 symra perf --sizes 8").at(0).at("pes"), 3);
  EXPECT_EQ(run("symra run -n 3 symra perf -n 2").status, 2);
}

TEST_F(Perf, SavesWhatItMeasured) {
  const json results =
      results_of("symra perf -n 2 all-gather barrier --sizes 1027 --algorithm staged --csv results.csv");
  ASSERT_EQ(results.size(), 2);
  const json& first = results[0];
  EXPECT_EQ(first.at("bytes"), 1024);
  EXPECT_EQ(first.at("rounds"), 2);
  EXPECT_LE(first.at("median_us"), first.at("p99_us"));
  EXPECT_NEAR(first.at("gb_per_s"), 1.024 / first.at("median_us").get<double>(), 1e-3);

  const auto csv = lines(read("results.csv"));
  ASSERT_EQ(csv.size(), 3);
  EXPECT_THAT(csv[0], StartsWith("operation,device,pes,dtype,op,buffers,in_place,algorithm,mode,bytes,"));
  EXPECT_THAT(csv[1], StartsWith("all-gather,cpu,2,f32,,symmetric,false,staged,blocking,1024,1,2,"));
}

TEST_F(Perf, RefusesAnUnwritablePathBeforeAnyWork) {
  for (const char* command : {"symra perf -n 2 --csv", "symra run -n 2 symra perf --json"}) {
    const Outcome outcome = run(fmt::format("{} no/such/file", command));
    EXPECT_EQ(outcome.status, 1);
    EXPECT_EQ(outcome.output, "");
    EXPECT_THAT(outcome.errors, HasSubstr("no/such/file"));
  }
}

TEST_F(Perf, KeepsOldResultsUntilItHasNewOnes) {
  EXPECT_EQ(run("seq 1000 >old.csv; symra perf ping-pong --csv old.csv").status, 2);
  EXPECT_EQ(lines(read("old.csv")).size(), 1000);
  results_of("symra perf --sizes 8 --csv old.csv");
  EXPECT_EQ(lines(read("old.csv")).size(), 2);
}

class PerfLinks : public Perf {
 protected:
  void SetUp() override {
    Perf::SetUp();
    if (!list_links().back().available) GTEST_SKIP() << list_links().back().details;
  }

  /// "operation origin links" for each result.
  std::vector<std::string> paths_of(const std::string& command) {
    std::vector<std::string> paths;
    for (const json& result : results_of(command)) {
      const auto text = [&](const char* key) { return result.at(key).get<std::string>(); };
      paths.push_back(fmt::format("{} {} {}", text("operation"), text("from"), text("link")));
    }
    return paths;
  }
};

TEST_F(PerfLinks, RunsEachLinkFromWhereItCanBeUsed) {
  const std::string command = "symra perf -n 2 --sizes 1K --calls 3 --link all --from host,kernel ";
  EXPECT_THAT(
      paths_of(command + "ping-pong two-links get-striped"),
      testing::ElementsAre("ping-pong host mapped", "ping-pong host copy", "ping-pong host network",
                           "ping-pong kernel mapped", "ping-pong kernel network",
                           "two-links host mapped+copy", "two-links host mapped+network",
                           "two-links host copy+network", "two-links kernel mapped+network",
                           "get-striped host mapped+copy+network", "get-striped kernel mapped+network"));
  EXPECT_THAT(paths_of("SYMRA_LINKS=network " + command + "ping-pong two-links get-striped"),
              testing::ElementsAre("ping-pong host network", "ping-pong kernel network"));
}

TEST_F(PerfLinks, DeliverRightData) {
  for (const char* command :
       {"symra perf -n 2 links put get put-signal --link auto,all --from host,kernel",
        "symra perf -n 2 put-striped get-striped --link all --ratio 1:2:3 --buffers ordinary",
        "symra perf -n 3 links --peer 2 --link network --from kernel --blocks 5",
        "symra perf -n 3 put get put-signal --link all --mode graph",
        "SYMRA_LINKS=network symra perf -n 3 all --from host,kernel --dtype bf16"}) {
    results_of(fmt::format("{} --calls 3 --sizes 0,12,70001", command));
  }
  // Long enough for the library to measure a stripe, and for a round's calls to run out of slots.
  results_of("symra perf -n 2 put-striped get-striped --link all --sizes 1100001");
  results_of("symra perf -n 2 message-rate --from kernel --blocks 2 --sizes 1M --calls 130");
}

TEST_F(PerfLinks, SavesTheTimesOfBlocksAndLinks) {
  const json result = results_of(
                          "symra perf -n 2 put-striped --from kernel --blocks 4 --ratio 3:1 --sizes 64K "
                          "--calls 2 --csv results.csv")
                          .at(0);
  EXPECT_GT(result.at("mean_block_us"), 0);
  EXPECT_LE(result.at("mean_block_us"), result.at("slowest_block_us"));
  EXPECT_LE(result.at("slowest_block_us"), result.at("median_us"));
  EXPECT_GT(result.at("network_gb_per_s"), 0);
  EXPECT_TRUE(result.at("copy_gb_per_s").is_null());
  EXPECT_EQ(result.at("blocks"), 4);
  EXPECT_THAT(lines(read("results.csv")).at(1), HasSubstr(",mapped+network,true,3:1,kernel,1,"));
}

TEST_F(Perf, NamesWhatIsWrongWithAnOption) {
  const std::pair<const char*, const char*> cases[] = {
      {"allreduse", "allreduse"},
      {"--dtype f8", "f8"},
      {"--op xor", "integer"},
      {"--sizes 4X", "4X"},
      {"--sizes 8:4", "8:4"},
      {"--mode fast", "fast"},
      {"-n 0", "--pes"},
      {"--rounds 0", "--rounds"},
      {"--seconds nan", "--seconds"},
      {"--mps", "--pes"},
      {"--csv a --json ./a", "same"},
      {"ping-pong --link rdma", "rdma"},
      {"put --from kernel", "ping-pong"},
      {"--link copy", "put-bandwidth"},
      {"put-striped --ratio 3:0", "3:0"},
      {"put-striped --ratio 3:nan", "3:nan"},
      {"put-striped --ratio 3", "3:2"},
      {"put-striped --ratio 3:2:1 -n 2", "3 shares for 2 links"},
      {"put-striped --blocks 4", "--from kernel"},
      {"put-striped --from kernel --blocks 1 -n 2", "each link a block"},
      {"ping-pong", "two PEs"},
      {"ping-pong --peer 2 -n 2", "no PE 2"},
      {"ping-pong --link copy --from kernel -n 2", "only host calls and streams have the copy link"},
  };
  for (const auto& [options, cause] : cases) {
    const Outcome outcome = run(fmt::format("symra perf {}", options));
    EXPECT_EQ(outcome.status, 2) << options;
    EXPECT_THAT(outcome.errors, HasSubstr(cause));
  }
}

}  // namespace
}  // namespace symra::cli
