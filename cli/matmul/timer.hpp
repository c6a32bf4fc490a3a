#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "matmul/tools.hpp"

namespace symra::tools {

/// Times calls that all PEs make together. A round is the slowest PE's time, so all PEs see the same figures.
class Timer {
 public:
  using Call = std::function<void(OnStream)>;

  /// One contender, whose rounds alternate with the others' so that they meet the same noise.
  struct Series {
    Call call;
    std::vector<double> microseconds{};
    std::optional<Graph> graph{};

    [[nodiscard]] double median() const;
  };

  Timer(const Instance& instance, std::optional<perf::Mode> mode);

  [[nodiscard]] perf::Mode mode() const { return mode_; }
  /// Gives the coming rounds enough calls for the clock, judging by `call`. Collective.
  void calibrate(const Call& call);
  /// Returns the microseconds per call. Collective.
  double round(Series& series);

 private:
  const Instance& instance_;
  perf::Mode mode_;
  Stream stream_;
  Buffer<double> slowest_;
  int calls_ = 1;
};

}  // namespace symra::tools
