#include "perf/measure.hpp"

#include <algorithm>
#include <chrono>
#include <optional>

#include "symra/instance.hpp"

namespace symra::perf {
namespace {

/// A number of calls, made in one mode and waited for.
class Batch {
 public:
  Batch(Workload& workload, std::size_t calls, Mode mode, std::optional<Stream>& stream)
      : workload_(workload), calls_(calls), stream_(stream ? &*stream : nullptr) {
    if (mode == Mode::graph) graph_ = stream_->capture([&] { workload_.run(calls_, *stream_); });
  }

  void run() {
    if (stream_ == nullptr) {
      workload_.run(calls_, {});
      return;
    }
    if (graph_) {
      stream_->replay(*graph_);
    } else {
      workload_.run(calls_, *stream_);
    }
    stream_->synchronize();
  }

 private:
  Workload& workload_;
  std::size_t calls_;
  Stream* stream_;
  std::optional<Graph> graph_;
};

Breakdown medians_of(std::span<const Breakdown> rounds) {
  const auto median = [&](auto figure) {
    std::vector<double> values(rounds.size());
    std::ranges::transform(rounds, values.begin(), figure);
    return percentile(values, 0.5);
  };
  Breakdown medians{rounds.back().lanes, median(&Breakdown::slowest_seconds),
                    median(&Breakdown::mean_seconds)};
  for (std::size_t link = 0; link < medians.bytes_per_second.size(); ++link)
    medians.bytes_per_second[link] =
        median([&](const Breakdown& parts) { return parts.bytes_per_second[link]; });
  return medians;
}

}  // namespace

Result measure(const Instance& instance, Workload& workload, const Case& what, const Budget& budget) {
  std::optional<Stream> stream;
  if (what.mode != Mode::blocking) stream.emplace(instance);
  Batch timed(workload, what.calls, what.mode, stream);
  std::optional<Batch> single;
  if (what.calls > 1 && !workload.repeatable()) single.emplace(workload, 1, what.mode, stream);

  std::uint64_t round = 0;
  const auto run_on_new_data = [&](Batch& batch) {
    workload.prepare(++round);
    // The first barrier absorbs the PEs' uneven preparation, and may end in a slow wake-up. The second
    // aligns.
    instance.barrier();
    instance.barrier();
    const auto start = std::chrono::steady_clock::now();
    batch.run();
    const double seconds = seconds_since(start);
    instance.barrier();
    return seconds;
  };
  std::vector<Breakdown> breakdowns;
  const auto checked_round = [&] {
    const double seconds = run_on_new_data(timed);
    if (single) run_on_new_data(*single);
    workload.check(round);
    const std::optional<RoundTimes> own = workload.own_times();
    if (own) breakdowns.push_back(own->parts);
    return own ? own->seconds : seconds;
  };

  const auto on_device = instance.allocate_local<double>(kMaxBatch);
  const auto keep_largest = [&](std::span<double> values) {
    instance.copy(on_device.data(), values.data(), values.size());
    instance.world().allreduce(on_device.data(), on_device.data(), values.size(), ReduceOp::max);
    instance.copy(values.data(), on_device.data(), values.size());
  };

  const std::vector<double> times = sample_rounds(budget, checked_round, keep_largest);
  Result result{workload.bytes(), times.size(), percentile(times, 0.5), percentile(times, 0.99),
                breakdowns.empty() ? Breakdown{} : medians_of(std::span(breakdowns).last(times.size()))};
  result.divide_times(static_cast<double>(what.calls));
  return result;
}

}  // namespace symra::perf
