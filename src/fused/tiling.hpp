// How a plan cuts a problem into steps that fit the workspace.
#pragma once

#include <compare>
#include <optional>

#include "fused/machine.hpp"
#include "fused/product.hpp"

namespace symra::fused {

/// What a plan depends on in a call.
struct Problem {
  MatmulOp op;
  DataType type;
  bool a_transposed;
  bool b_transposed;
  std::size_t m;
  std::size_t k;
  std::size_t n;

  bool operator==(const Problem&) const = default;
  std::strong_ordering operator<=>(const Problem&) const = default;

  [[nodiscard]] bool gathers() const { return op == MatmulOp::all_gather_matmul; }
};

/// What a plan depends on in a team. It is the same on all members.
struct Setting {
  Machine machine;
  int members;
  bool is_mapped;
  std::size_t room;  ///< The bytes of the workspace that steps can use.
};

[[nodiscard]] bool applies_to(MatmulMethod method, MatmulOp op);

/// A step's data lies in one of a few slots of the workspace: rows of A, or of fp32 products.
struct Tiling {
  MatmulPlan plan;  ///< In its simplest form, so plans that do the same compare equal.
  std::size_t rows;
  std::size_t columns;
  std::size_t row_steps;
  std::size_t column_steps;
  std::size_t exchanges;
  std::size_t slots;
  std::size_t slot_bytes;
  std::size_t leading;        ///< Of a slot's rows.
  std::size_t result_offset;  ///< Where a slot has the rounded sums that are handed on.
  bool
      may_sum_in_c;  ///< The parts are of C's type and fill its rows, so the collective can run on a dense C.
};

/// What the members from `first` up to `end` sum of an allreduce's tile, if each sums a share.
[[nodiscard]] Area shares_of_tile(std::size_t rows, std::size_t columns, int first, int end, int members);

/// Shrinks the plan's steps until they fit. Empty if even the smallest do not.
[[nodiscard]] std::optional<Tiling> fit(MatmulPlan plan, const Problem& problem, const Setting& setting);

}  // namespace symra::fused
