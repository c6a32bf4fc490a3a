#include "matmul/timer.hpp"

#include <algorithm>

#include "perf/sampling.hpp"

namespace symra::tools {

double Timer::Series::median() const { return perf::percentile(microseconds, 0.5); }

Timer::Timer(const Instance& instance, std::optional<perf::Mode> mode)
    : instance_(instance),
      mode_(mode.value_or(instance.device() == Device::cpu ? perf::Mode::blocking : perf::Mode::stream)),
      stream_(instance),
      slowest_(instance.allocate_local<double>(1)) {}

void Timer::calibrate(const Call& call) {
  constexpr double kRoundMicroseconds = 2000;
  constexpr double kMostCalls = 100;
  calls_ = 1;
  Series series{call};
  calls_ = static_cast<int>(std::clamp(kRoundMicroseconds / round(series), 1.0, kMostCalls));
}

double Timer::round(Series& series) {
  const auto repeat = [&](OnStream on) {
    for (int call = 0; call < calls_; ++call) series.call(on);
  };
  if (mode_ == perf::Mode::graph && !series.graph) {
    series.call({});  // so that no kernel is loaded during the capture
    series.graph = stream_.capture([&] { repeat(stream_); });
  }
  // The first barrier absorbs the PEs' uneven arrival, and may end in a slow wake-up. The second aligns.
  instance_.barrier();
  instance_.barrier();
  const auto start = std::chrono::steady_clock::now();
  if (mode_ == perf::Mode::blocking) {
    repeat({});
  } else {
    series.graph ? stream_.replay(*series.graph) : repeat(stream_);
    stream_.synchronize();
  }
  double microseconds = 1e6 * perf::seconds_since(start) / calls_;
  instance_.copy(slowest_.data(), &microseconds, 1);
  instance_.world().allreduce(slowest_.data(), slowest_.data(), 1, ReduceOp::max);
  instance_.copy(&microseconds, slowest_.data(), 1);
  return microseconds;
}

}  // namespace symra::tools
