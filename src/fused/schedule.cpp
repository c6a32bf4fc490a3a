// A step has two stages. A reduction multiplies into its own slot, and then reads all members' slots. An
// all-gather writes into its peers' slots, and then multiplies out of its own. In between, the members meet.
//
// Invariant: a member comes to the meeting of step s only when it has finished step s - 1, or with overlap
// step s - 2. So two slots, or three, are never written while someone still reads them. Between calls all
// slots are free, so no address depends on earlier calls, and a graph can be replayed.
#include "fused/schedule.hpp"

#include <algorithm>
#include <optional>
#include <vector>

namespace symra::fused {
namespace {

/// Up to `count` of `rows`, after the first `skipped`.
Rows part_of(Rows rows, std::size_t skipped, std::size_t count) {
  skipped = std::min(skipped, rows.count);
  return {rows.first + skipped, std::min(count, rows.count - skipped)};
}

Product product_of(const Matmul& call, std::size_t rows, int tile) {
  return {call.type, rows,      call.k, call.n,    call.a, call.b, call.weights.state(),
          0,         call.bias, call.c, call.type, tile};
}

/// Rows of the whole matrix, and where they start in a slot.
struct Band {
  Rows rows;
  std::size_t slot_row;
};

/// Joins the bands that follow each other in the matrix, so that fewer GEMMs read B.
std::vector<Band> joined(const std::vector<Band>& bands) {
  std::vector<Band> runs;
  for (const Band& band : bands) {
    if (!runs.empty() && runs.back().rows.first + runs.back().rows.count == band.rows.first) {
      runs.back().rows.count += band.rows.count;
    } else if (band.rows.count != 0) {
      runs.push_back(band);
    }
  }
  return runs;
}

/// What the two kinds of schedule have in common.
class Steps {
 protected:
  explicit Steps(const Run& given)
      : run(given),
        call(given.call),
        tiling(given.tiling),
        plan(given.tiling.plan),
        rank(given.team.rank()),
        size(given.team.size()) {}

  /// Each member's rows in a step, by rank.
  [[nodiscard]] std::vector<Band> shares_in(std::size_t row_step) const {
    std::vector<Band> bands(size);
    std::size_t slot_row = 0;
    for (int member = 0; member < size; ++member) {
      bands[member] = {rows_in(row_step, member), slot_row};
      slot_row += bands[member].rows.count;
    }
    return bands;
  }

  [[nodiscard]] Rows rows_in(std::size_t row_step, int member) const {
    return part_of(rows_of(call.m, member, size), row_step * tiling.rows, tiling.rows);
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

  [[nodiscard]] Product whole_product() const {
    Product product = product_of(call, call.m, plan.tile);
    product.spare_blocks = plan.overlap ? plan.blocks : 0;
    return product;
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
      finished[step % 2] = second.stream->record();
    }
    run.main.stream->wait(run.exchange.stream->record());
  }

  const Run& run;
  const Matmul& call;
  const Tiling& tiling;
  const MatmulPlan& plan;
  const int rank;
  const int size;
};

class Reduction : Steps {
 public:
  explicit Reduction(const Run& given) : Steps(given) {}

  void enqueue() const {
    pipeline(
        tiling.exchanges, run.main, [&](std::size_t step) { multiply(tile_of(step)); },  //
        run.exchange, [&](std::size_t step) { exchange(tile_of(step)); });
  }

 private:
  struct Tile {
    std::size_t step;
    std::vector<Band> bands;  ///< One for an allreduce, and one per member for a reduce-scatter.
    std::size_t column;
    std::size_t columns;
    std::size_t slot;
  };

  [[nodiscard]] bool scatters() const { return run.op == MatmulOp::matmul_reduce_scatter; }

  [[nodiscard]] Tile tile_of(std::size_t step) const {
    const std::size_t row_step = step % tiling.row_steps;
    const std::size_t column = step / tiling.row_steps * tiling.columns;
    return {step,
            scatters() ? shares_in(row_step)
                       : std::vector<Band>{{part_of({0, call.m}, row_step * tiling.rows, tiling.rows), 0}},
            column, std::min(tiling.columns, call.n - column), slot_offset(step)};
  }

  void multiply(const Tile& tile) const {
    Product whole = whole_product();
    whole.bias = nullptr;
    whole.c = {};
    whole.c_type = DataType::f32;
    for (const Band& band : joined(tile.bands)) {
      Product product = whole.part(band.rows, tile.column, tile.columns);
      product.c = offset(own_slot(tile.slot), band.slot_row, 0, DataType::f32);
      run.engine.run(product, run.main);
    }
  }

  void exchange(const Tile& tile) const {
    if (plan.method != MatmulMethod::unfused || tile.step == 0) meet();
    const Band& own = tile.bands[scatters() ? rank : 0];
    Sum sum{call.type,
            own.rows.count,
            tile.columns,
            nullptr,
            tiling.leading,
            size,
            run.workspace.stride / sizeof(float),
            offset(call.bias, tile.column, call.type),
            {},
            split(tile.step + 1 == tiling.exchanges)};
    if (plan.method == MatmulMethod::unfused) {
      sum.sources = reduce_in_own_slot(tile, own);
      sum.source_count = 1;
    } else {
      sum.sources = static_cast<const float*>(slot_of(0, tile.slot).data) + (own.slot_row * tiling.leading);
    }
    if (own.rows.count == 0) return;
    const std::size_t first_row = own.rows.first - (scatters() ? rows_of(call.m, rank, size).first : 0);
    sum.targets = {offset(call.c, first_row, tile.column, call.type).data, call.c.leading};
    plan.method == MatmulMethod::two_hop ? sum_in_two_hops(sum, tile) : run.engine.run(sum, run.exchange);
  }

  /// Returns where this member's rows then are.
  [[nodiscard]] const float* reduce_in_own_slot(const Tile& tile, const Band& own) const {
    auto* all = static_cast<float*>(own_slot(tile.slot).data);
    float* mine = all + (own.slot_row * tiling.leading);
    const auto is_as_long = [&](const Band& band) { return band.rows.count == own.rows.count; };
    if (scatters() && std::ranges::all_of(tile.bands, is_as_long)) {
      run.team.reduce_scatter(mine, all, own.rows.count * tiling.leading, ReduceOp::sum, run.exchange);
    } else {
      const std::size_t rows = tile.bands.back().slot_row + tile.bands.back().rows.count;
      run.team.allreduce(all, all, rows * tiling.leading, ReduceOp::sum, run.exchange);
    }
    return mine;
  }

  void sum_in_two_hops(const Sum& whole, const Tile& tile) const {
    constexpr std::size_t kColumnGrain = 64;
    Rows rows{0, whole.rows};
    Rows columns{0, whole.columns};
    if (whole.rows % size == 0 || whole.rows > whole.columns / kColumnGrain) {
      rows = rows_of(whole.rows, rank, size);
    } else {
      const Rows grains = rows_of(detail::divide_up(whole.columns, kColumnGrain), rank, size);
      columns = part_of(columns, grains.first * kColumnGrain, grains.count * kColumnGrain);
    }
    const std::size_t results = tile.slot + tiling.result_offset;
    Sum share = whole;
    share.rows = rows.count;
    share.columns = columns.count;
    share.sources += (rows.first * tiling.leading) + columns.first;
    share.bias = offset(whole.bias, columns.first, call.type);
    share.targets = {offset(slot_of(0, results), rows.first, columns.first, call.type).data, tiling.leading,
                     size, run.workspace.stride};
    run.engine.run(share, run.exchange);
    meet();
    run.engine.run(Copy{call.type, whole.rows, whole.columns, own_slot(results).data, tiling.leading, false,
                        whole.targets, whole.split},
                   run.exchange);
  }
};

class Gather : Steps {
 public:
  explicit Gather(const Run& given) : Steps(given), own_(rows_of(call.m, rank, size)) {}

  /// A ring opens with an extra step, for the rows that this member has already.
  void enqueue() const {
    const std::size_t extra = is_ring() ? 1 : 0;
    pipeline(
        tiling.exchanges + extra,                                                                          //
        run.exchange, [&](std::size_t step) { step < extra ? keep_own_rows() : exchange(step - extra); },  //
        run.main, [&](std::size_t step) { step < extra ? multiply(own_, call.a) : multiply(step - extra); });
  }

 private:
  [[nodiscard]] bool is_ring() const { return plan.method == MatmulMethod::ring; }
  /// How many places away this exchange's peers are in the ring.
  [[nodiscard]] int distance(std::size_t exchange) const {
    return static_cast<int>(exchange / tiling.row_steps) + 1;
  }

  [[nodiscard]] std::vector<Band> arrivals(std::size_t exchange) const {
    if (!is_ring()) return shares_in(exchange);
    return {{rows_in(exchange % tiling.row_steps, (rank + distance(exchange)) % size), 0}};
  }

  [[nodiscard]] MatrixIn arrived(std::size_t exchange, const Band& band) const {
    return {offset(own_slot(slot_offset(exchange)), band.slot_row, 0, call.type).data, tiling.leading};
  }

  void copy(std::size_t rows, const MatrixIn& source, const Targets& targets, bool is_exposed) const {
    run.engine.run(Copy{call.type, rows, call.k, source.data, source.leading, source.transposed, targets,
                        split(is_exposed)},
                   run.exchange);
  }

  void keep(Rows rows, const MatrixIn& source, bool is_exposed) const {
    if (call.gathered.data == nullptr) return;
    copy(rows.count, source, {offset(call.gathered, rows.first, 0, call.type).data, call.gathered.leading},
         is_exposed);
  }

  void keep_own_rows() const { keep(own_, call.a, true); }

  void exchange(std::size_t exchange) const {
    const bool is_exposed = exchange == 0 && !is_ring();
    const std::vector<Band> bands = arrivals(exchange);
    const std::size_t slot = slot_offset(exchange);
    const auto send = [&](MatrixOut target, int count) {
      const Rows rows = rows_in(exchange % tiling.row_steps, rank);
      if (rows.count == 0) return;
      if (!is_ring()) target = offset(target, bands[rank].slot_row, 0, call.type);
      copy(rows.count, offset(call.a, rows.first - own_.first, 0, call.type),
           {target.data, target.leading, count, run.workspace.stride}, is_exposed);
    };
    if (plan.method == MatmulMethod::unfused) {
      send(own_slot(slot), 1);
      if (exchange == 0) meet();
      gather_in_own_slot(exchange, bands);
    } else {
      is_ring() ? send(slot_of((rank + size - distance(exchange)) % size, slot), 1)
                : send(slot_of(0, slot), size);
      meet();
    }
    for (const Band& band : joined(bands)) keep(band.rows, arrived(exchange, band), is_exposed);
  }

  void gather_in_own_slot(std::size_t exchange, const std::vector<Band>& bands) const {
    std::vector<std::size_t> counts(size);
    std::ranges::transform(bands, counts.begin(),
                           [&](const Band& band) { return band.rows.count * tiling.leading; });
    void* all = own_slot(slot_offset(exchange)).data;
    const void* mine = arrived(exchange, bands[rank]).data;
    if (std::ranges::count(counts, counts[0]) == size) {
      run.team.all_gather(all, mine, counts[0], call.type, run.exchange);
    } else {
      run.team.all_gather(all, mine, counts, call.type, run.exchange);
    }
  }

  void multiply(Rows rows, const MatrixIn& a) const {
    if (rows.count == 0 || call.n == 0) return;
    Product product = whole_product();
    product.m = rows.count;
    product.a = a;
    product.c = offset(call.c, rows.first, 0, call.type);
    run.engine.run(product, run.main);
  }

  void multiply(std::size_t exchange) const {
    for (const Band& band : joined(arrivals(exchange))) multiply(band.rows, arrived(exchange, band));
  }

  Rows own_;
};

/// A team of one, or a product with a size of 0.
void run_without_exchange(const Run& run) {
  const Matmul& call = run.call;
  const bool scatters = run.op == MatmulOp::matmul_reduce_scatter;
  const std::size_t rows = scatters ? rows_of(call.m, run.team.rank(), run.team.size()).count : call.m;
  multiply_alone(call, rows, run.tiling.plan.tile, run.engine, run.main);
  if (call.gathered.data == nullptr) return;
  run.engine.run(Copy{call.type,
                      rows,
                      call.k,
                      call.a.data,
                      call.a.leading,
                      call.a.transposed,
                      {call.gathered.data, call.gathered.leading},
                      {run.most_blocks, run.tiling.plan.chunk_bytes}},
                 run.main);
}

}  // namespace

void multiply_alone(const Matmul& call, std::size_t rows, int tile, Engine& engine, OnStream on) {
  if (rows == 0 || call.n == 0) return;
  if (call.k != 0) return engine.run(product_of(call, rows, tile), on);
  const Split split{engine.machine().units, MatmulPlan().chunk_bytes};
  engine.run(bias_alone(call.type, rows, call.n, call.bias, call.c, split), on);
}

void run_operator(const Run& run) {
  const bool exchanges = run.tiling.exchanges != 0;
  if (!exchanges) {
    run_without_exchange(run);
  } else if (run.op == MatmulOp::all_gather_matmul) {
    Gather(run).enqueue();
  } else {
    Reduction(run).enqueue();
  }
  if (exchanges && run.services.is_mapped()) {
    // The first meeting frees the slots. A member whose wait fails there goes on to overwrite them with the
    // work that it has queued, so its peers trust what they have read only when it has come to a second.
    run.services.meet(run.digest, run.main);
    run.services.meet(run.digest, run.main);
  } else if (!exchanges && run.team.size() > 1) {
    run.services.meet(run.digest, run.main);  // only to compare the calls
  } else {
    run.services.take_turn(run.main);
  }
}

}  // namespace symra::fused
