// What one member can check of a call's operands by itself.
#pragma once

#include "fused/engine.hpp"

namespace symra::fused {

void check_sizes(DataType type, std::size_t m, std::size_t k, std::size_t n);

/// Returns B with its leading dimension set.
[[nodiscard]] MatrixIn checked_b(DataType type, std::size_t k, std::size_t n, const MatrixIn& b,
                                 const Engine& engine);

/// How many rows this member's operands have.
struct OwnRows {
  std::size_t a;
  std::size_t c;
  bool may_gather;
};

/// Returns the call with all its leading dimensions set. `gpu` is -1 on the CPU.
[[nodiscard]] Matmul checked_call(Matmul call, OwnRows rows, int gpu, const Engine& engine);

}  // namespace symra::fused
