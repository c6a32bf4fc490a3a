#include "tune/search.hpp"

#include <algorithm>

namespace symra::tools {
namespace {

/// Noise only adds time, so a candidate is judged by its best round, and more strictly as it has had more.
/// The few fastest stay in any case, since one lucky round must not decide.
void drop_hopeless(std::vector<Trial>& trials, int rounds) {
  constexpr std::size_t kFinalists = 3;
  const auto best_round = [](const Trial& trial) { return std::ranges::min(trial.series.microseconds); };
  std::vector<double> times(trials.size());
  std::ranges::transform(trials, times.begin(), best_round);
  std::ranges::sort(times);
  const double margin = std::max(0.3 / rounds / rounds, 0.02);
  const double limit = std::max(times.front() * (1 + margin), times[std::min(kFinalists, times.size()) - 1]);
  for (Trial& trial : std::span(trials).subspan(1)) trial.dropped |= best_round(trial) > limit;
}

}  // namespace

std::vector<Trial> search(const FusedMatmul& fused, MatmulOp op, const Matmul& call, Timer& timer,
                          const RunOptions& options, const std::function<void(double)>& report) {
  std::vector<Trial> trials;
  for (const MatmulPlan& plan : fused.candidates(op, call)) {
    Matmul planned = call;
    planned.plan = plan;
    trials.push_back({plan, {[&fused, op, planned](OnStream on) { fused.run(op, planned, on); }}});
  }
  trials.front().series.call({});
  timer.calibrate(trials.front().series.call);
  const auto turns = static_cast<double>((options.warm_up + options.repeats) * trials.size());
  double turn = 0;
  for (int round = -options.warm_up; round < options.repeats; ++round) {
    for (Trial& trial : trials) {
      report(turn++ / turns);
      if (trial.dropped) continue;
      const double microseconds = timer.round(trial.series);
      if (round >= 0) trial.series.microseconds.push_back(microseconds);
    }
    if (round >= 0 && round + 1 < options.repeats) drop_hopeless(trials, round + 1);
  }
  return trials;
}

const Trial& winner_of(const std::vector<Trial>& trials) {
  return *std::ranges::min_element(
      trials, {}, [](const Trial& trial) { return std::pair(trial.dropped, trial.series.median()); });
}

}  // namespace symra::tools
