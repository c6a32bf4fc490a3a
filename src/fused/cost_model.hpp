#pragma once

#include <vector>

#include "fused/tiling.hpp"

namespace symra::fused {

/// Tilings that fit the workspace, from the fastest to the slowest by estimate; some may be alike. They vary
/// in what the model can judge: the method, the size of a step, overlap and the number of blocks.
[[nodiscard]] std::vector<Tiling> rank_tilings(const Problem& problem, const Setting& setting);

}  // namespace symra::fused
