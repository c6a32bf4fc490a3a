#pragma once

#include <functional>
#include <vector>

#include "matmul/timer.hpp"
#include "matmul/workload.hpp"

namespace symra::tools {

struct Trial {
  MatmulPlan plan;
  Timer::Series series;
  bool dropped = false;
};

/// Times an operator's candidates in turns, and drops those that cannot win. The first trial is the cost
/// model's plan, which always runs to the end. `report` is told the fraction that is done. Collective.
std::vector<Trial> search(const FusedMatmul& fused, MatmulOp op, const Matmul& call, Timer& timer,
                          const RunOptions& options, const std::function<void(double)>& report);

const Trial& winner_of(const std::vector<Trial>& trials);

}  // namespace symra::tools
