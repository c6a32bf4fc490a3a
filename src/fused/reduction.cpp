// matmul + allreduce and matmul + reduce-scatter. A step's tile holds each member's part of the sum, in fp32.
#include "fused/steps.hpp"

namespace symra::fused {
namespace {

class Reduction : Steps {
 public:
  explicit Reduction(const Run& given) : Steps(given) {}

  void enqueue() const {
    pipeline(
        tiling.exchanges, run.main, [&](std::size_t step) { multiply(step); },  //
        run.exchange, [&](std::size_t step) { exchange(step); });
  }

 private:
  /// A block of the whole product, and where it starts in its step's slot.
  struct Piece {
    std::size_t step;
    Area area;
    std::size_t slot_row;
    std::size_t slot_column;

    [[nodiscard]] bool is_empty() const { return area.rows.count == 0 || area.columns.count == 0; }
    [[nodiscard]] Piece part(const Area& within) const {
      return {step,
              {{area.rows.first + within.rows.first, within.rows.count},
               {area.columns.first + within.columns.first, within.columns.count}},
              slot_row + within.rows.first,
              slot_column + within.columns.first};
    }
  };

  [[nodiscard]] bool scatters() const { return run.op == MatmulOp::matmul_reduce_scatter; }
  [[nodiscard]] std::size_t row_step_of(std::size_t step) const { return step % tiling.row_steps; }

  [[nodiscard]] Piece piece_of(std::size_t step, const Band& band) const {
    const Rows columns = part_of({0, call.n}, step / tiling.row_steps * tiling.columns, tiling.columns);
    return {step, {band.rows, columns}, band.slot_row, 0};
  }

  /// What a step adds to this member's C.
  [[nodiscard]] Piece outcome_of(std::size_t step) const {
    const std::size_t row_step = row_step_of(step);
    return piece_of(step, scatters() ? band_of(row_step, rank)
                                     : Band{part_of({0, call.m}, row_step * tiling.rows, tiling.rows), 0});
  }

  /// What the members from `first` up to `end` sum of an allreduce's tile.
  [[nodiscard]] Piece shares_of(const Piece& tile, int first, int end) const {
    return tile.part(shares_of_tile(tile.area.rows.count, tile.area.columns.count, first, end, size));
  }

  [[nodiscard]] MatrixOut in_c(const Piece& piece) const {
    const std::size_t first_row = scatters() ? rows_of(call.m, rank, size).first : 0;
    return offset(call.c, piece.area.rows.first - first_row, piece.area.columns.first, call.type);
  }
  /// Members need not agree on this, since their collectives are the same either way.
  [[nodiscard]] bool sums_in_c() const { return tiling.may_sum_in_c && call.c.leading == call.n; }
  [[nodiscard]] MatrixOut own_part(const Piece& piece) const {
    if (sums_in_c()) return in_c(piece);
    return offset(own_slot(slot_offset(piece.step)), piece.slot_row, piece.slot_column, DataType::f32);
  }
  [[nodiscard]] Parts all_parts(const Piece& piece) const {
    const Parts tile{static_cast<const float*>(slot_of(0, slot_offset(piece.step)).data), tiling.leading,
                     size, run.workspace.stride / sizeof(float)};
    return tile.from(piece.slot_row, piece.slot_column);
  }
  /// Where a member's slot has room for the rounded sums.
  [[nodiscard]] MatrixOut results_of(int member, const Piece& piece) const {
    return offset(slot_of(member, slot_offset(piece.step) + tiling.result_offset), piece.slot_row,
                  piece.slot_column, call.type);
  }

  void multiply(std::size_t step) const {
    const bool skips_own = plan.method == MatmulMethod::own_last;
    const auto multiply_for = [&](int first, int end) {
      if (!scatters()) return multiply_part(shares_of(outcome_of(step), first, end));
      for_each_band(row_step_of(step), first, end,
                    [&](const Band& band) { multiply_part(piece_of(step, band)); });
    };
    multiply_for(0, skips_own ? rank : size);
    if (skips_own) multiply_for(rank + 1, size);
  }

  void multiply_part(const Piece& piece) const {
    if (piece.is_empty()) return;
    Product product = whole.factors_of(piece.area);
    product.bias = nullptr;
    product.c = own_part(piece);
    product.c_type = DataType::f32;
    run.engine.run(product, run.main);
  }

  void exchange(std::size_t step) const {
    const Piece outcome = outcome_of(step);
    if (plan.method == MatmulMethod::unfused) return sum_by_collective(outcome);
    meet();
    if (plan.method == MatmulMethod::direct) return sum(outcome, all_parts(outcome), only(in_c(outcome)));
    if (scatters()) return multiply_and_sum(outcome, {});

    const Piece share = shares_of(outcome, rank, rank + 1);
    if (plan.method == MatmulMethod::two_hop) {
      sum(share, all_parts(share), {results_of(0, share).data, tiling.leading, size, run.workspace.stride});
      meet();
      fetch_results(rank, outcome);
    } else {
      multiply_and_sum(share, results_of(rank, share));
      meet();
      for (int distance = 1; distance < size; ++distance) {
        const int peer = (rank + distance) % size;
        fetch_results(peer, shares_of(outcome, peer, peer + 1));
      }
    }
  }

  void sum_by_collective(const Piece& outcome) const {
    if (outcome.step == 0) meet();  // The collectives would not notice every way in which calls can differ.
    auto* own = static_cast<float*>(own_part(outcome).data);
    float* all = own - (outcome.slot_row * tiling.leading);
    const std::size_t row_step = row_step_of(outcome.step);
    const Band last = scatters() ? band_of(row_step, size - 1) : Band{outcome.area.rows, 0};
    if (scatters() && is_even(row_step)) {
      run.team.reduce_scatter(own, all, last.rows.count * tiling.leading, ReduceOp::sum, run.exchange);
    } else {
      run.team.allreduce(all, all, (last.slot_row + last.rows.count) * tiling.leading, ReduceOp::sum,
                         run.exchange);
    }
    if (!sums_in_c() || call.bias != nullptr) sum(outcome, {own, tiling.leading, 1}, only(in_c(outcome)));
  }

  [[nodiscard]] Split split_of(const Piece& piece) const { return split(piece.step + 1 == tiling.exchanges); }

  void sum(const Piece& piece, const Parts& parts, const Targets& targets) const {
    if (piece.is_empty()) return;
    const auto& [rows, columns] = piece.area;
    run.engine.run(Sum{call.type, rows.count, columns.count, parts,
                       offset(call.bias, columns.first, call.type), targets, split_of(piece)},
                   run.exchange);
  }

  void multiply_and_sum(const Piece& piece, MatrixOut twin) const {
    if (piece.is_empty()) return;
    Product product = whole.factors_of(piece.area);
    product.c = in_c(piece);
    product.twin = twin;
    product.parts = all_parts(piece);
    product.own_part = rank;
    run.engine.run(product, run.main);
  }

  void fetch_results(int member, const Piece& piece) const {
    if (piece.is_empty()) return;
    run.engine.run(
        Copy{call.type, piece.area.rows.count, piece.area.columns.count, results_of(member, piece).data,
             tiling.leading, false, only(in_c(piece)), split_of(piece)},
        run.exchange);
  }
};

}  // namespace

void enqueue_reduction(const Run& run) { Reduction(run).enqueue(); }

}  // namespace symra::fused
