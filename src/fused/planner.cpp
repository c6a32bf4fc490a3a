#include "fused/planner.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "fused/cost_model.hpp"
#include "symra/names.hpp"

namespace symra::fused {
namespace {

/// The factor by which two sizes differ.
double factor_between(std::size_t a, std::size_t b) {
  return static_cast<double>(std::max(a, b)) / static_cast<double>(std::max<std::size_t>(std::min(a, b), 1));
}

/// The plans that differ from `plan` in one thing that the cost model cannot judge.
std::vector<MatmulPlan> variations_of(const MatmulPlan& plan, const Machine& machine) {
  std::vector<MatmulPlan> plans;
  const auto vary = [&]() -> MatmulPlan& { return plans.emplace_back(plan); };
  for (int tile = 1; tile < machine.tiles; ++tile) vary().tile = tile;
  vary().chunk_bytes = plan.chunk_bytes / 4;
  vary().chunk_bytes = plan.chunk_bytes * 4;
  vary().blocks = std::max(plan.blocks / 4, 1);
  return plans;
}

}  // namespace

void check_plan(const MatmulPlan& plan, MatmulOp op) {
  if (!applies_to(plan.method, op)) {
    detail::fail(ErrorCode::invalid_argument, "the method {} does not apply to {}", name_of(plan.method),
                 name_of(op));
  }
  if (plan.rows == 0 || plan.columns == 0 || plan.blocks < 1 || plan.chunk_bytes == 0 || plan.tile < 0) {
    detail::fail(
        ErrorCode::invalid_argument,
        "a plan's rows, columns, blocks and chunk_bytes must be at least 1, and its tile at least 0");
  }
}

Tiling Planner::choose(const Problem& problem, const std::optional<MatmulPlan>& given) {
  if (given) {
    check_plan(*given, problem.op);
    const std::optional<Tiling> tiling = fit(*given, problem, setting_);
    if (!tiling) refuse(problem);
    return *tiling;
  }
  const std::lock_guard lock(mutex_);
  if (const auto known = chosen_.find(problem); known != chosen_.end()) return known->second;
  constexpr std::size_t kMostRemembered = 4096;
  if (chosen_.size() == kMostRemembered) chosen_.clear();
  const TunedPlan* tuned = nearest_tuned(problem);
  const std::optional<Tiling> tiling = tuned != nullptr ? fit(tuned->plan, problem, setting_) : std::nullopt;
  return chosen_.emplace(problem, tiling ? *tiling : ranked(problem).front()).first->second;
}

std::vector<MatmulPlan> Planner::candidates(const Problem& problem) const {
  constexpr std::size_t kBestOfAll = 8;
  constexpr std::size_t kBestVaried = 2;
  const std::vector<Tiling> tilings = ranked(problem);
  std::vector<MatmulPlan> plans;
  const auto add = [&](const MatmulPlan& plan) {
    const MatmulPlan fitted = fit(plan, problem, setting_)->plan;
    if (std::ranges::find(plans, fitted) == plans.end()) plans.push_back(fitted);
  };
  // The model may misjudge a whole kind of plan, so the best of each kind gets its chance.
  for (const Tiling& tiling : tilings) {
    const auto is_same_kind = [&](const MatmulPlan& known) {
      return known.method == tiling.plan.method && known.overlap == tiling.plan.overlap;
    };
    if (plans.size() < kBestOfAll || std::ranges::none_of(plans, is_same_kind)) add(tiling.plan);
  }
  for (std::size_t best = 0; best < std::min(kBestVaried, plans.size()); ++best) {
    for (const MatmulPlan& plan : variations_of(plans[best], setting_.machine)) add(plan);
  }
  return plans;
}

const TunedPlan* Planner::nearest_tuned(const Problem& problem) const {
  constexpr double kNearby = 2;  // in each size
  const TunedPlan* nearest = nullptr;
  double least = 0;
  for (const TunedPlan& tuned : tuned_) {
    const Problem& other = tuned.problem;
    const double m = factor_between(problem.m, other.m);
    const double k = factor_between(problem.k, other.k);
    const double n = factor_between(problem.n, other.n);
    const bool serves = other.op == problem.op && other.type == problem.type &&
                        other.a_transposed == problem.a_transposed &&
                        other.b_transposed == problem.b_transposed && std::max({m, k, n}) <= kNearby;
    if (serves && (nearest == nullptr || m * k * n < least)) {
      nearest = &tuned;
      least = m * k * n;
    }
  }
  return nearest;
}

std::vector<Tiling> Planner::ranked(const Problem& problem) const {
  std::vector<Tiling> tilings = rank_tilings(problem, setting_);
  if (tilings.empty()) refuse(problem);
  return tilings;
}

void Planner::refuse(const Problem& problem) const {
  const std::size_t row =
      problem.gathers() ? problem.k * size_of(problem.type) : kStripColumns * sizeof(float);
  detail::fail(
      ErrorCode::limit_exceeded,
      "the workspace has room for {}, too little for steps of one row of {} from each of {} members: "
      "raise workspace_bytes",
      format_bytes(setting_.room), format_bytes(row), setting_.members);
}

}  // namespace symra::fused
