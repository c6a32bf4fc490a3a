#include "fused/cost_model.hpp"

#include <algorithm>
#include <cmath>

#include "symra/kernel/detail/sizes.hpp"

namespace symra::fused {
namespace {

/// The seconds that a tiling takes, from the rates of the machine.
class Estimate {
 public:
  Estimate(const Tiling& tiling, const Problem& problem, const Setting& setting)
      : tiling_(tiling),
        plan_(tiling.plan),
        problem_(problem),
        machine_(setting.machine),
        is_mapped_(setting.is_mapped),
        members_(setting.members),
        element_(static_cast<double>(size_of(problem.type))),
        cache_bytes_(static_cast<double>(machine_.cache_bytes)),
        steps_(static_cast<double>(tiling.exchanges)) {}

  [[nodiscard]] double total() const {
    const double gemms = all_gemms();
    const double exchange = one_exchange(plan_.blocks);
    if (!plan_.overlap) return gemms + (steps_ * exchange);
    // One exchange has no GEMM beside it, except in a ring.
    const double exposed = is_ring() ? 0 : 1;
    const double hidden = (steps_ - exposed) * exchange;
    const bool takes_turns = !machine_.exchange_is_free && gemm_units() == machine_.units;
    const double beside = gemms + (takes_turns ? hidden : 0);
    const double first_gemm = gemms / (steps_ + 1 - exposed);
    return std::max(beside, first_gemm + hidden) + (exposed * one_exchange(machine_.units)) +
           ((steps_ + 1) * machine_.hand_over);
  }

 private:
  [[nodiscard]] bool is_ring() const { return plan_.method == MatmulMethod::ring; }

  /// A GEMM leaves an exchange its units, if there are any to spare. The team's collectives take them all.
  [[nodiscard]] int gemm_units() const {
    const bool spares = plan_.overlap && plan_.method != MatmulMethod::unfused &&
                        !machine_.exchange_is_free && plan_.blocks < machine_.units;
    return machine_.units - (spares ? plan_.blocks : 0);
  }

  [[nodiscard]] double one_gemm(double rows, double columns) const {
    const auto k = static_cast<double>(problem_.k);
    const auto tile_rows = static_cast<double>(machine_.tile_rows);
    const auto tile_columns = static_cast<double>(machine_.tile_columns);
    // A last wave of tiles takes its time however few they are, though a GEMM can halve its tiles.
    const double tiles = std::ceil(rows / tile_rows) * std::ceil(columns / tile_columns);
    const double waves = std::ceil(2 * tiles / gemm_units()) / 2;
    const double flops = 2 * k * waves * machine_.units * tile_rows * tile_columns;
    const double arithmetic =
        flops / (problem_.type == DataType::f32 ? machine_.flops_f32 : machine_.flops_16_bit);
    const bool reuses_b =
        tiling_.row_steps > 1 && k * static_cast<double>(problem_.n) * element_ <= cache_bytes_;
    const double b_bytes = reuses_b ? 0 : k * columns * element_;
    const double memory = ((rows * k * element_) + b_bytes) / machine_.memory_bytes;
    // The first tiles wait for their operands.
    return machine_.launch + std::max(arithmetic, memory) + (std::min(arithmetic, memory) / 4) +
           (b_bytes * machine_.packing);
  }

  [[nodiscard]] double all_gemms() const {
    auto down = static_cast<double>(tiling_.row_steps);
    auto across = static_cast<double>(tiling_.column_steps);
    double rows = static_cast<double>(problem_.m) / down;
    double columns = static_cast<double>(problem_.n) / across;
    const bool is_own_last = plan_.method == MatmulMethod::own_last;
    if (problem_.op != MatmulOp::matmul_allreduce) {
      // The members' rows are one GEMM only if they follow each other.
      if (tiling_.row_steps > 1 || is_ring() || is_own_last) {
        down *= members_;
        rows /= members_;
      }
    } else if (is_own_last) {
      // At each meeting all wait for the member with the largest share.
      const auto members = static_cast<int>(members_);
      const Area last = shares_of_tile(tiling_.rows, tiling_.columns, members - 1, members, members);
      across *= members_;
      rows *= static_cast<double>(last.rows.count) / static_cast<double>(tiling_.rows);
      columns *= static_cast<double>(detail::round_up(last.columns.count, kStripColumns)) /
                 static_cast<double>(detail::round_up(tiling_.columns, kStripColumns));
    }
    return down * across * one_gemm(rows, columns);
  }

  [[nodiscard]] double one_move(double own_bytes, double link_bytes, int blocks) const {
    const double seconds = std::max((own_bytes / machine_.memory_bytes) + (link_bytes / machine_.link_bytes),
                                    (own_bytes + link_bytes) / (blocks * machine_.block_bytes));
    return machine_.launch + with_cache(seconds);
  }

  /// On one host, the part of the slots that stays in the cache moves twice as fast.
  [[nodiscard]] double with_cache(double seconds) const {
    if (!is_mapped_) return seconds;
    return seconds * (1 - (std::min(cache_bytes_ / static_cast<double>(2 * tiling_.slot_bytes), 1.0) / 2));
  }

  /// The team's collectives stage what is not in the heap, on the way out and on the way in.
  [[nodiscard]] double one_collective(double link_bytes) const {
    return machine_.meeting + one_move(2 * link_bytes, link_bytes, machine_.units);
  }

  [[nodiscard]] double one_exchange(int blocks) const {
    const double others = (members_ - 1) / members_;
    const auto width = static_cast<double>(problem_.gathers() ? problem_.k : problem_.n);
    const double elements = static_cast<double>(problem_.m) * width / steps_;
    const double rounded = elements * element_;
    const bool unfused = plan_.method == MatmulMethod::unfused;
    if (problem_.gathers()) {
      const double own = rounded * (is_ring() ? others : 2 / members_);
      if (unfused) return one_move(own, 0, blocks) + one_collective(rounded * others);
      return machine_.meeting + one_move(own, rounded * others, blocks);
    }
    const double wide = elements * sizeof(float);
    const bool scatters = problem_.op == MatmulOp::matmul_reduce_scatter;
    const double own = (wide + rounded) / (scatters ? members_ : 1);
    if (tiling_.may_sum_in_c)
      return (2 * machine_.meeting) + with_cache(2 * wide * others / machine_.allreduce_bytes);
    if (unfused) return one_collective(wide * others * (scatters ? 1 : 2)) + one_move(own, 0, blocks);
    if (plan_.method == MatmulMethod::direct)
      return machine_.meeting + one_move(own, wide * (scatters ? others : members_ - 1), blocks);
    if (plan_.method == MatmulMethod::own_last) {
      constexpr double kUnhidden = 0.25;  // of the time that the parts take to come
      const double adding = machine_.meeting + one_move(0, kUnhidden * wide * others, blocks);
      return adding + (scatters ? 0 : machine_.meeting + one_move(0, rounded * others, blocks));
    }
    return (2 * machine_.meeting) + one_move(own / members_, own * others, blocks) +
           one_move(2 * rounded, 0, blocks);
  }

  const Tiling& tiling_;
  const MatmulPlan& plan_;
  const Problem& problem_;
  const Machine& machine_;
  bool is_mapped_;
  double members_;
  double element_;
  double cache_bytes_;
  double steps_;
};

/// All of `size`, and then ever smaller fractions of it, in whole grains.
std::vector<std::size_t> fractions_of(std::size_t size, std::size_t grain, std::size_t least) {
  std::vector<std::size_t> parts{SIZE_MAX};
  for (const std::size_t count : {2, 3, 4, 6, 8, 12, 16, 32, 64, 128}) {
    if (size / count >= std::max(grain, least))
      parts.push_back(detail::round_up(detail::divide_up(size, count), grain));
  }
  return parts;
}

std::vector<MatmulPlan> ways_to_exchange(const Problem& problem, const Setting& setting) {
  const int most = setting.machine.units;
  std::vector<MatmulPlan> plans;
  using enum MatmulMethod;
  for (const MatmulMethod method : {direct, two_hop, own_last, ring, unfused}) {
    if (!applies_to(method, problem.op)) continue;
    plans.push_back({.method = method, .blocks = most});
    for (const int divisor : {32, 16, 8, 4}) {
      const MatmulPlan plan{.method = method, .overlap = true, .blocks = std::max(most / divisor, 1)};
      if (plan != plans.back()) plans.push_back(plan);
    }
  }
  return plans;
}

}  // namespace

std::vector<Tiling> rank_tilings(const Problem& problem, const Setting& setting) {
  constexpr std::size_t kFewestRows = 48;
  constexpr std::size_t kRowGrain = 16;
  const bool has_shares = problem.op != MatmulOp::matmul_allreduce;
  const std::vector<std::size_t> rows =
      fractions_of(problem.m / (has_shares ? setting.members : 1),
                   std::max(setting.machine.tile_rows, kRowGrain), kFewestRows);
  const std::vector<std::size_t> columns = fractions_of(problem.gathers() ? 0 : problem.n, kStripColumns, 1);

  std::vector<Tiling> tilings;
  std::vector<std::pair<double, std::size_t>> order;
  const auto consider = [&](const MatmulPlan& plan) {
    const std::optional<Tiling> tiling = fit(plan, problem, setting);
    // A plan that fit() has made into another kind is also among that kind's.
    if (!tiling || tiling->plan.overlap != plan.overlap || tiling->plan.method != plan.method) return;
    order.emplace_back(tiling->exchanges == 0 ? 0 : Estimate(*tiling, problem, setting).total(),
                       tilings.size());
    tilings.push_back(*tiling);
  };
  for (MatmulPlan plan : ways_to_exchange(problem, setting)) {
    for (const std::size_t row_count : rows) {
      for (const std::size_t column_count : columns) {
        plan.rows = row_count;
        plan.columns = column_count;
        consider(plan);
      }
    }
  }
  std::ranges::sort(order);
  std::vector<Tiling> ranked;
  ranked.reserve(order.size());
  for (const auto& [seconds, index] : order) ranked.push_back(tilings[index]);
  return ranked;
}

}  // namespace symra::fused
