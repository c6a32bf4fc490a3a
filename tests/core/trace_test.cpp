#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "support/harness.hpp"

namespace symra::tests {
namespace {

TEST(Trace, HoldsEveryPesCallsOnOneClock) {
  on_pes(3, [](Instance& instance) {
    const auto word = instance.allocate<int>(1);
    Stream stream(instance);
    if (instance.pe() != 1) instance.profiler().start();
    instance.put_value(word, 1, instance.pe(), stream);
    instance.world().allreduce(word, word, 1, ReduceOp::sum, stream);
    stream.synchronize();
    instance.profiler().stop();

    expect_error(ErrorCode::system, {"/no/such/folder"},
                 [&] { instance.profiler().write_trace("/no/such/folder/trace.json"); });
    const std::string path = ::testing::TempDir() + "symra-trace-" + std::to_string(getpid()) + ".json";
    instance.profiler().write_trace(path);
    if (instance.pe() != 0) return;
    const auto trace = nlohmann::json::parse(std::ifstream(path));
    std::remove(path.c_str());

    std::map<int, std::vector<std::string>> names;
    std::map<int, std::pair<double, double>> last_span;
    for (const auto& event : trace.at("traceEvents")) {
      if (event.at("ph") != "X") continue;
      names[event.at("pid")].push_back(event.at("name"));
      last_span[event.at("pid")] = {event.at("ts"),
                                    event.at("ts").get<double>() + event.at("dur").get<double>()};
    }
    const std::vector<std::string> calls{"put", "allreduce"};
    EXPECT_EQ(names, (std::map<int, std::vector<std::string>>{{0, calls}, {2, calls}}));
    // Neither PE can finish the allreduce before the other has begun it. A GPU's clock is matched by
    // sampling.
    const double slack_us = on_cuda() ? 5000 : 0.01;
    EXPECT_LE(last_span[0].first, last_span[2].second + slack_us);
    EXPECT_LE(last_span[2].first, last_span[0].second + slack_us);
  });
}

}  // namespace
}  // namespace symra::tests
