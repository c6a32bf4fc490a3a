// Sums of f32 and other collectives on heap buffers, through the interface that the first argument names:
//
//   subteam  blocking calls on a team that was split off
//   stream   a queued call, and the synchronisation
//   graph    the replay of one captured call, and the synchronisation
//   kernel   calls inside a kernel that is already running
#include <optional>
#include <string_view>

#include "programs/host_calls.hpp"
#include "symra/kernel.hpp"

namespace {

using namespace symra;
using namespace symra::bench;

struct Queued {
  Stream& stream;

  void operator()(auto call) const {
    call(stream);
    stream.synchronize();
  }
};

/// A task makes one call again and again.
struct Replayed {
  Stream& stream;
  std::optional<Graph> graph{};

  void operator()(auto call) {
    if (!graph) graph = stream.capture([&] { call(stream); });
    stream.replay(*graph);
    stream.synchronize();
  }
};

/// A call that fails leaves a wrong result, which the harness finds.
struct KernelCalls {
  Block block;
  TeamView team;

  void barrier() const { (void)symra::barrier(block, team); }
  void allreduce(float* output, const float* input, std::size_t count) const {
    (void)symra::allreduce(block, team, output, input, count);
  }
  void reduce(float* output, const float* input, std::size_t count) const {
    (void)symra::reduce(block, team, output, input, count, ReduceOp::sum, 0);
  }
  void reduce_scatter(float* output, const float* input, std::size_t count) const {
    (void)symra::reduce_scatter(block, team, output, input, count);
  }
  void all_gather(float* output, const float* input, std::size_t count) const {
    (void)symra::all_gather(block, team, output, input, count);
  }
  void all_to_all(float* output, const float* input, std::size_t count) const {
    (void)symra::all_to_all(block, team, output, input, count);
  }
  void broadcast(float* data, std::size_t count) const {
    (void)symra::broadcast(block, team, data, data, count, 0);
  }
};

void time_in_kernel(Block block, TeamView team, Harness* harness, float* output, float* input) {
  CollectiveBench(*harness, KernelCalls{block, team}, output, input).run();
}

}  // namespace

int main(int argc, char** argv) {
  const Instance instance({.device = Device::cpu});
  Harness harness(argc - 1, argv + 1, instance.pe(), instance.pe_count());
  const std::size_t bytes = buffer_bytes(harness);
  auto* output = static_cast<float*>(instance.allocate_bytes(bytes, {.alignment = kBufferAlignment}));
  auto* input = static_cast<float*>(instance.allocate_bytes(bytes, {.alignment = kBufferAlignment}));
  const auto time_calls = [&](const Team& team, const auto& submit) {
    for (const Task& task : harness.tasks())
      CollectiveBench(harness, HostCalls(team, Form(task.operation), submit), output, input).run(task);
  };

  const std::string_view interface = argv[1];
  Stream stream(instance);
  if (interface == "subteam") {
    time_calls(instance.world().split(0, instance.pe()), Blocking());
  } else if (interface == "stream") {
    time_calls(instance.world(), Queued{stream});
  } else if (interface == "graph") {
    time_calls(instance.world(), Replayed{stream});
  } else {
    launch<time_in_kernel>(stream, {}, instance.world(), &harness, output, input);
    stream.synchronize();
  }
}
