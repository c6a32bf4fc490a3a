// The operators as steps of GEMMs, moves and meetings. They are written once, for every device.
#pragma once

#include "fused/engine.hpp"
#include "fused/tiling.hpp"

namespace symra::fused {

/// A checked call, whose leading dimensions are all set, and what it runs on.
struct Run {
  MatmulOp op;
  const Matmul& call;
  const Tiling& tiling;
  detail::Digest digest;

  const Team& team;
  const detail::TeamServices& services;
  const Window& workspace;
  Engine& engine;
  int most_blocks;
  OnStream main;      ///< For the GEMMs. The call begins and ends here.
  OnStream exchange;  ///< The same as `main`, unless the plan overlaps.
};

void run_operator(const Run& run);

/// The call's product on this member alone.
void multiply_alone(const Matmul& call, int tile, Engine& engine, OnStream on);

}  // namespace symra::fused
