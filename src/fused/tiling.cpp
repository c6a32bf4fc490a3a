#include "fused/tiling.hpp"

#include <algorithm>

#include "fused/engine.hpp"

namespace symra::fused {
namespace {

using detail::divide_up;
using detail::round_up;
using detail::saturating_product;

constexpr std::size_t kSlotAlignment = 256;
constexpr std::size_t kProductAlignment = 16;  // elements

Tiling lay_out(const MatmulPlan& plan, std::size_t rows, std::size_t columns, const Problem& problem,
               const Setting& setting) {
  const bool has_shares = problem.op != MatmulOp::matmul_allreduce;
  const bool is_ring = plan.method == MatmulMethod::ring;
  const std::size_t members = setting.members;
  const std::size_t element = size_of(problem.type);

  Tiling tiling{};
  tiling.plan = plan;
  tiling.rows = rows;
  tiling.columns = columns;
  tiling.row_steps = divide_up(has_shares ? divide_up(problem.m, members) : problem.m, rows);
  tiling.column_steps = divide_up(problem.n, columns);
  tiling.exchanges = tiling.row_steps * tiling.column_steps * (is_ring ? members - 1 : 1);
  // schedule.cpp says why these many suffice.
  tiling.slots = std::min<std::size_t>(tiling.exchanges, plan.overlap ? 3 : 2);
  tiling.slot_rows = has_shares && !is_ring ? std::min(rows * members, problem.m) : rows;
  tiling.leading = problem.gathers() ? round_up(problem.k, divide_up(setting.machine.row_alignment, element))
                                     : round_up(columns, kProductAlignment);
  const auto bytes_of_rows = [&](std::size_t element_bytes) {
    const std::size_t bytes = saturating_product(tiling.slot_rows * tiling.leading, element_bytes);
    return round_up(std::min(bytes, setting.room + 1), kSlotAlignment);
  };
  tiling.result_offset = bytes_of_rows(problem.gathers() ? element : sizeof(float));
  tiling.slot_bytes =
      tiling.result_offset + (plan.method == MatmulMethod::two_hop ? bytes_of_rows(element) : 0);
  return tiling;
}

/// About half, in whole grains while there are several.
std::size_t halve(std::size_t size, std::size_t grain) {
  const std::size_t half = divide_up(size, 2);
  return size > grain ? round_up(half, grain) : half;
}

Tiling simplify(Tiling tiling) {
  MatmulPlan& plan = tiling.plan;
  plan.rows = tiling.row_steps > 1 ? tiling.rows : SIZE_MAX;
  plan.columns = tiling.column_steps > 1 ? tiling.columns : SIZE_MAX;
  plan.overlap = plan.overlap && (tiling.exchanges > 1 || plan.method == MatmulMethod::ring);
  return tiling;
}

}  // namespace

bool applies_to(MatmulMethod method, MatmulOp op) {
  switch (method) {
    case MatmulMethod::unfused:
    case MatmulMethod::direct: return true;
    case MatmulMethod::two_hop: return op == MatmulOp::matmul_allreduce;
    case MatmulMethod::ring: return op == MatmulOp::all_gather_matmul;
  }
  return false;
}

std::optional<Tiling> fit(MatmulPlan plan, const Problem& problem, const Setting& setting) {
  if (setting.members == 1 || problem.m == 0 || problem.k == 0 || (problem.n == 0 && !problem.gathers())) {
    Tiling nothing_to_exchange{};
    nothing_to_exchange.plan.tile = std::min(plan.tile, setting.machine.tiles - 1);
    nothing_to_exchange.plan.blocks = setting.machine.units;
    return nothing_to_exchange;
  }
  if (!setting.is_mapped) plan.method = MatmulMethod::unfused;
  plan.tile = std::min(plan.tile, setting.machine.tiles - 1);
  plan.blocks = std::min(plan.blocks, setting.machine.units);
  constexpr std::size_t kLargestChunk = 1 << 20;
  plan.chunk_bytes = round_up(std::min(plan.chunk_bytes, kLargestChunk), kSlotAlignment);

  Problem sized = problem;
  sized.n = std::max<std::size_t>(problem.n, 1);  // An all-gather without columns still gathers.
  const bool has_shares = problem.op != MatmulOp::matmul_allreduce;
  std::size_t rows = std::min(plan.rows, has_shares ? divide_up(problem.m, setting.members) : problem.m);
  std::size_t columns = problem.gathers()
                            ? sized.n
                            : std::min(round_up(std::min(plan.columns, sized.n), kStripColumns), sized.n);
  for (;;) {
    const Tiling tiling = lay_out(plan, rows, columns, sized, setting);
    if (tiling.slots * tiling.slot_bytes <= setting.room) return simplify(tiling);
    if (!problem.gathers() && columns > kStripColumns && (columns >= rows || rows == 1)) {
      columns = halve(columns, kStripColumns);
    } else if (rows > 1) {
      rows = halve(rows, setting.machine.tile_rows);
    } else {
      return std::nullopt;
    }
  }
}

}  // namespace symra::fused
