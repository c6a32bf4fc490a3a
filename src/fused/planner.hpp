// Chooses plans from what rank 0 knew when the team was set up, so all members choose alike.
#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "fused/tiling.hpp"

namespace symra::fused {

/// An entry of the tuning table that is for this team's device and size.
struct TunedPlan {
  Problem problem;
  MatmulPlan plan;
};

/// Throws if the plan cannot be followed for this operator.
void check_plan(const MatmulPlan& plan, MatmulOp op);

class Planner {
 public:
  Planner(const Setting& setting, std::vector<TunedPlan> tuned)
      : setting_(setting), tuned_(std::move(tuned)) {}

  [[nodiscard]] const Setting& setting() const { return setting_; }
  /// Follows `given`, or else the nearest tuned plan, or else the cost model.
  [[nodiscard]] Tiling choose(const Problem& problem, const std::optional<MatmulPlan>& given);
  [[nodiscard]] std::vector<MatmulPlan> candidates(const Problem& problem) const;

 private:
  [[nodiscard]] const TunedPlan* nearest_tuned(const Problem& problem) const;
  [[nodiscard]] std::vector<Tiling> ranked(const Problem& problem) const;
  [[noreturn]] void refuse(const Problem& problem) const;

  Setting setting_;
  std::vector<TunedPlan> tuned_;
  std::mutex mutex_;
  std::map<Problem, Tiling> chosen_;
};

}  // namespace symra::fused
