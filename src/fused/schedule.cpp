#include "fused/schedule.hpp"

#include "fused/steps.hpp"

namespace symra::fused {
namespace {

/// A team of one, or a product with a size of 0.
void run_without_exchange(const Run& run) {
  Matmul call = run.call;
  if (run.op == MatmulOp::matmul_reduce_scatter)
    call.m = rows_of(call.m, run.team.rank(), run.team.size()).count;
  multiply_alone(call, run.tiling.plan.tile, run.engine, run.main);
  if (call.gathered.data != nullptr) {
    run.engine.run(Copy{call.type, call.m, call.k, call.a.data, call.a.leading, call.a.transposed,
                        only(call.gathered), whole_device(run.engine.machine())},
                   run.main);
  }
  // The meeting only compares the calls.
  run.team.size() > 1 ? run.services.meet(run.digest, run.main) : run.services.take_turn(run.main);
}

void free_slots(const Run& run) {
  if (!run.services.is_mapped()) return run.services.take_turn(run.main);
  run.services.meet(run.digest, run.main);
  // A member whose wait fails there may go on to overwrite its slots with the work that it has queued. If so,
  // its peers can trust what they have read only when it has come to a second meeting.
  if (!run.engine.stops_after_failure()) run.services.meet(run.digest, run.main);
}

}  // namespace

void multiply_alone(const Matmul& call, int tile, Engine& engine, OnStream on) {
  if (call.m == 0 || call.n == 0) return;
  if (call.k != 0) return engine.run(product_of(call, tile), on);
  engine.run(bias_alone(call.type, call.m, call.n, call.bias, call.c, whole_device(engine.machine())), on);
}

void run_operator(const Run& run) {
  if (run.tiling.exchanges == 0) return run_without_exchange(run);
  run.op == MatmulOp::all_gather_matmul ? enqueue_gather(run) : enqueue_reduction(run);
  free_slots(run);
}

}  // namespace symra::fused
