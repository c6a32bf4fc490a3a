// all-gather + matmul. A step's slot holds rows of A.
#include <vector>

#include "fused/steps.hpp"

namespace symra::fused {
namespace {

class Gather : Steps {
 public:
  explicit Gather(const Run& given) : Steps(given), own_(rows_of(call.m, rank, size)) {}

  /// A ring opens with an extra step, for the rows that this member has already.
  void enqueue() const {
    const std::size_t extra = is_ring() ? 1 : 0;
    pipeline(
        tiling.exchanges + extra,  //
        run.exchange,
        [&](std::size_t step) { step < extra ? keep(own_, call.a, true) : exchange(step - extra); }, run.main,
        [&](std::size_t step) { step < extra ? multiply(own_, call.a) : multiply(step - extra); });
  }

 private:
  [[nodiscard]] bool is_ring() const { return plan.method == MatmulMethod::ring; }
  /// How many places away this exchange's peers are in the ring.
  [[nodiscard]] int distance(std::size_t exchange) const {
    return static_cast<int>(exchange / tiling.row_steps) + 1;
  }

  /// A ring's slot has only one member's rows.
  [[nodiscard]] MatrixOut place_in(MatrixOut slot, const Band& band) const {
    return offset(slot, is_ring() ? 0 : band.slot_row, 0, call.type);
  }

  /// Calls `use(rows, a)` for what an exchange brings.
  template <class Use>
  void for_each_arrival(std::size_t exchange, Use use) const {
    const int first = is_ring() ? (rank + distance(exchange)) % size : 0;
    for_each_band(exchange % tiling.row_steps, first, is_ring() ? first + 1 : size, [&](const Band& band) {
      use(band.rows, MatrixIn{place_in(own_slot(slot_offset(exchange)), band).data, tiling.leading});
    });
  }

  void copy(std::size_t rows, const MatrixIn& source, const Targets& targets, bool is_exposed) const {
    run.engine.run(Copy{call.type, rows, call.k, source.data, source.leading, source.transposed, targets,
                        split(is_exposed)},
                   run.exchange);
  }

  void keep(Rows rows, const MatrixIn& source, bool is_exposed) const {
    if (call.gathered.data != nullptr)
      copy(rows.count, source, only(offset(call.gathered, rows.first, 0, call.type)), is_exposed);
  }

  void exchange(std::size_t exchange) const {
    const bool is_exposed = exchange == 0 && !is_ring();
    const std::size_t slot = slot_offset(exchange);
    const Band own = band_of(exchange % tiling.row_steps, rank);
    const auto send = [&](MatrixOut first_slot, int slots) {
      if (own.rows.count == 0) return;
      copy(own.rows.count, offset(call.a, own.rows.first - own_.first, 0, call.type),
           {place_in(first_slot, own).data, tiling.leading, slots, run.workspace.stride}, is_exposed);
    };
    if (plan.method == MatmulMethod::unfused) {
      send(own_slot(slot), 1);
      gather_by_collective(exchange, own);
    } else {
      is_ring() ? send(slot_of((rank + size - distance(exchange)) % size, slot), 1)
                : send(slot_of(0, slot), size);
      meet();
    }
    for_each_arrival(exchange, [&](Rows rows, const MatrixIn& a) { keep(rows, a, is_exposed); });
  }

  void gather_by_collective(std::size_t exchange, const Band& own) const {
    if (exchange == 0) meet();  // The collectives would not notice every way in which calls can differ.
    const MatrixOut all = own_slot(slot_offset(exchange));
    const void* mine = place_in(all, own).data;
    if (is_even(exchange))
      return run.team.all_gather(all.data, mine, own.rows.count * tiling.leading, call.type, run.exchange);
    std::vector<std::size_t> counts(size);
    for (int member = 0; member < size; ++member)
      counts[member] = band_of(exchange, member).rows.count * tiling.leading;
    run.team.all_gather(all.data, mine, counts, call.type, run.exchange);
  }

  void multiply(Rows rows, const MatrixIn& a) const {
    if (rows.count == 0 || call.n == 0) return;
    Product product = whole;
    product.m = rows.count;
    product.a = a;
    product.c = offset(call.c, rows.first, 0, call.type);
    run.engine.run(product, run.main);
  }

  void multiply(std::size_t exchange) const {
    for_each_arrival(exchange, [&](Rows rows, const MatrixIn& a) { multiply(rows, a); });
  }

  Rows own_;
};

}  // namespace

void enqueue_gather(const Run& run) { Gather(run).enqueue(); }

}  // namespace symra::fused
