// What the operators' schedules have in common.
//
// A step has two stages. A reduction multiplies into its own slot, and then reads all members' slots. An
// all-gather writes into its peers' slots, and then multiplies out of its own. In between, the members meet.
//
// Invariant: a member comes to the meeting of step s only when it has finished step s - 1, or with overlap
// step s - 2. So two slots, or three, are never written while someone still reads them. Between calls all
// slots are free, so no address depends on earlier calls, and a graph can be replayed.
#pragma once

#include <optional>

#include "fused/schedule.hpp"

namespace symra::fused {

void enqueue_reduction(const Run& run);
void enqueue_gather(const Run& run);

/// Rows of the whole matrix, and where they start in a slot.
struct Band {
  Rows rows;
  std::size_t slot_row;
};

class Steps {
 protected:
  explicit Steps(const Run& given)
      : run(given),
        call(given.call),
        tiling(given.tiling),
        plan(given.tiling.plan),
        rank(given.team.rank()),
        size(given.team.size()),
        whole(product_of(call, plan.tile)) {
    whole.spare_blocks = plan.overlap ? plan.blocks : 0;
    if (tiling.row_steps > 1) run.engine.pack_for_reuse(whole, run.main);
  }

  /// The rows of a member's share that are in a step. Shares differ by at most a row, so only the last step's
  /// bands can be short.
  [[nodiscard]] Band band_of(std::size_t row_step, int member) const {
    const Rows share = rows_of(call.m, member, size);
    const std::size_t done = row_step * tiling.rows;
    return {part_of(share, done, tiling.rows),
            row_step + 1 < tiling.row_steps ? member * tiling.rows : share.first - (member * done)};
  }

  /// Uses the bands of the members from `first` up to `end` that are not empty. If they follow each other in
  /// the matrix they come as one, so that fewer GEMMs read B.
  template <class Use>
  void for_each_band(std::size_t row_step, int first, int end, Use use) const {
    const int together = tiling.row_steps == 1 ? end - first : 1;
    for (int member = first; member < end; member += together) {
      Band band = band_of(row_step, member);
      const Rows last = band_of(row_step, member + together - 1).rows;
      band.rows.count = last.first + last.count - band.rows.first;
      if (band.rows.count != 0) use(band);
    }
  }

  /// Whether a step has as many rows from every member.
  [[nodiscard]] bool is_even(std::size_t row_step) const {
    return row_step + 1 < tiling.row_steps || call.m % size == 0;
  }

  [[nodiscard]] std::size_t slot_offset(std::size_t exchange) const {
    return exchange % tiling.slots * tiling.slot_bytes;
  }
  [[nodiscard]] MatrixOut own_slot(std::size_t bytes_in) const {
    return {run.workspace.local + bytes_in, tiling.leading};
  }
  [[nodiscard]] MatrixOut slot_of(int member, std::size_t bytes_in) const {
    return {run.workspace.first + (member * run.workspace.stride) + bytes_in, tiling.leading};
  }

  /// An exchange that no GEMM runs beside has the whole device.
  [[nodiscard]] Split split(bool is_exposed) const {
    return {plan.overlap && is_exposed ? run.most_blocks : plan.blocks, plan.chunk_bytes};
  }

  void meet() const { run.services.meet(run.digest, run.exchange); }

  /// Runs each step's first stage on `first`, and then its second on `second`.
  template <class First, class Second>
  void pipeline(std::size_t steps, OnStream first, First first_stage, OnStream second,
                Second second_stage) const {
    if (!plan.overlap) {
      for (std::size_t step = 0; step < steps; ++step) {
        first_stage(step);
        second_stage(step);
      }
      return;
    }
    run.exchange.stream->wait(run.main.stream->record());
    std::optional<Event> finished[2];
    for (std::size_t step = 0; step < steps; ++step) {
      if (step >= 2) first.stream->wait(*finished[step % 2]);
      first_stage(step);
      second.stream->wait(first.stream->record());
      second_stage(step);
      if (step + 2 < steps) finished[step % 2] = second.stream->record();
    }
    run.main.stream->wait(run.exchange.stream->record());
  }

  const Run& run;
  const Matmul& call;
  const Tiling& tiling;
  const MatmulPlan& plan;
  const int rank;
  const int size;
  Product whole;
};

}  // namespace symra::fused
