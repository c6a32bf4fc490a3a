#include "fused/tiling.hpp"

#include <algorithm>

#include "symra/kernel/detail/sizes.hpp"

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
  // steps.hpp says why these many suffice.
  tiling.slots = std::min<std::size_t>(tiling.exchanges, plan.overlap ? 3 : 2);
  const std::size_t slot_rows = has_shares && !is_ring ? std::min(rows * members, problem.m) : rows;
  tiling.may_sum_in_c = plan.method == MatmulMethod::unfused && !has_shares &&
                        problem.type == DataType::f32 && tiling.column_steps == 1;
  tiling.leading = problem.gathers() ? round_up(problem.k, divide_up(setting.machine.row_alignment, element))
                                     : round_up(columns, tiling.may_sum_in_c ? 1 : kProductAlignment);
  const auto bytes_of_rows = [&](std::size_t element_bytes) {
    const std::size_t bytes = saturating_product(slot_rows * tiling.leading, element_bytes);
    return round_up(std::min(bytes, setting.room + 1), kSlotAlignment);
  };
  tiling.result_offset = bytes_of_rows(problem.gathers() ? element : sizeof(float));
  const bool hands_on =
      !has_shares && (plan.method == MatmulMethod::two_hop || plan.method == MatmulMethod::own_last);
  tiling.slot_bytes = tiling.result_offset + (hands_on ? bytes_of_rows(element) : 0);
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
    case MatmulMethod::own_last: return op != MatmulOp::all_gather_matmul;
  }
  return false;
}

Area shares_of_tile(std::size_t rows, std::size_t columns, int first, int end, int members) {
  const auto shares_of = [&](std::size_t count) {
    const std::size_t start = rows_of(count, first, members).first;
    return Rows{start, rows_of(count, end, members).first - start};
  };
  // Shares of columns spare a GEMM for each from reading all of B, so they may be a little less even.
  constexpr double kLeeway = 1.02;
  const std::size_t strips = divide_up(columns, kStripColumns);
  const std::size_t widest = std::min(divide_up(strips, members) * kStripColumns, columns);
  if (static_cast<double>(widest * rows) > kLeeway * static_cast<double>(divide_up(rows, members) * columns))
    return {shares_of(rows), {0, columns}};
  const Rows own = shares_of(strips);
  return {{0, rows}, part_of({0, columns}, own.first * kStripColumns, own.count * kStripColumns)};
}

std::optional<Tiling> fit(MatmulPlan plan, const Problem& problem, const Setting& setting) {
  plan.tile = std::min(plan.tile, setting.machine.tiles - 1);
  if (setting.members == 1 || problem.m == 0 || problem.k == 0 || (problem.n == 0 && !problem.gathers())) {
    Tiling nothing_to_exchange{};
    nothing_to_exchange.plan.tile = plan.tile;
    nothing_to_exchange.plan.blocks = setting.machine.units;
    return nothing_to_exchange;
  }
  if (!setting.is_mapped) plan.method = MatmulMethod::unfused;
  if (plan.method == MatmulMethod::own_last && !setting.machine.adds_parts)
    plan.method = MatmulMethod::direct;
  if (plan.method == MatmulMethod::own_last) plan.overlap = false;  // Its exchange is a GEMM.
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
