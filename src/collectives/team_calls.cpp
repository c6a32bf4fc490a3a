// Team's collectives: each checks its call, plans it, and hands it to a back end. The algorithms themselves
// are kernels, in include/symra/kernel/collectives.
#include "base/fail.hpp"
#include "runtime/fault_text.hpp"
#include "runtime/stream_state.hpp"
#include "symra/team.hpp"

namespace symra {
namespace {

using detail::Call;
using detail::Operation;
using detail::TeamState;

[[noreturn]] void refuse(detail::CallProblem problem, int root, int size) {
  if (problem == detail::CallProblem::bad_root) {
    detail::fail(ErrorCode::invalid_argument, "root {} is out of range for a team of {}", root, size);
  }
  throw Error(ErrorCode::invalid_argument, describe(problem));
}

__attribute__((noinline)) void enqueue(const std::shared_ptr<TeamState>& team, const detail::Work& work,
                                       detail::BufferSizes sizes, OnStream on) {
  if (on.stream == nullptr) return team->run_on_gpu(work, sizes);
  detail::Queue& queue = on.stream->state().use(team);
  TeamState::Turn turn(*team, queue);
  queue.enqueue(team->view(), work, sizes);
  turn.pass_on();
}

/// Inlined into each call, where the operation is a constant that folds most of the checks away.
__attribute__((always_inline)) inline void run(const Team& handle, Call call, OnStream on) {
  const char* name = operation_name(call.operation);
  const std::shared_ptr<TeamState>& team = handle.state(name);
  detail::Context& context = team->context();
  detail::in_call(context.pe(), name, [&]() __attribute__((always_inline)) {
    const detail::Inspection inspection = inspect(call, team->rank(), team->size());
    if (inspection.problem != detail::CallProblem::none) [[unlikely]]
      refuse(inspection.problem, call.root, team->size());
    context.health().check();
    context.check_buffer(call.input, inspection.input_bytes);
    context.check_buffer(call.output, inspection.output_bytes);
    if (on.stream == nullptr) context.refuse_if_capturing();

    const bool on_gpu = context.gpu() != nullptr;
    if (call.operation == Operation::barrier && (on_gpu || context.router().has_side_traffic()))
      context.router().quiet();
    const detail::Work work =
        plan_work(team->view(), call, inspection.digest, on_gpu ? detail::kMaxLanes : 1);
    if (on_gpu || on.stream != nullptr) {
      enqueue(team, work, {inspection.input_bytes, inspection.output_bytes}, on);
    } else {
      team->run_on_host(work);
    }
  });
}

const std::size_t* one_per_member(const Team& handle, const char* call, std::span<const std::size_t> counts) {
  const TeamState& team = *handle.state(call);
  if (std::ssize(counts) != team.size()) {
    detail::fail(ErrorCode::invalid_argument, "PE {}: {}: {} counts were given for a team of {}",
                 team.context().pe(), call, counts.size(), team.size());
  }
  return counts.data();
}

}  // namespace

void Team::barrier(OnStream on) const { run(*this, {Operation::barrier}, on); }

void Team::allreduce(void* output, const void* input, std::size_t count, DataType type, ReduceOp op,
                     OnStream on) const {
  run(*this, {Operation::allreduce, type, op, 0, count, output, input}, on);
}

void Team::reduce(void* output, const void* input, std::size_t count, DataType type, ReduceOp op, int root,
                  OnStream on) const {
  run(*this, {Operation::reduce, type, op, root, count, output, input}, on);
}

void Team::reduce_scatter(void* output, const void* input, std::size_t count, DataType type, ReduceOp op,
                          OnStream on) const {
  run(*this, {Operation::reduce_scatter, type, op, 0, count, output, input}, on);
}

void Team::all_gather(void* output, const void* input, std::size_t count, DataType type, OnStream on) const {
  run(*this, {Operation::all_gather, type, {}, 0, count, output, input}, on);
}

void Team::all_gather(void* output, const void* input, std::span<const std::size_t> counts, DataType type,
                      OnStream on) const {
  run(*this,
      {Operation::all_gather_uneven,
       type,
       {},
       0,
       0,
       output,
       input,
       one_per_member(*this, "all_gather", counts)},
      on);
}

void Team::all_to_all(void* output, const void* input, std::size_t count, DataType type, OnStream on) const {
  run(*this, {Operation::all_to_all, type, {}, 0, count, output, input}, on);
}

void Team::all_to_all(void* output, std::span<const std::size_t> receive_counts, const void* input,
                      std::span<const std::size_t> send_counts, DataType type, OnStream on) const {
  run(*this,
      {Operation::all_to_all_uneven,
       type,
       {},
       0,
       0,
       output,
       input,
       one_per_member(*this, "all_to_all", receive_counts),
       one_per_member(*this, "all_to_all", send_counts)},
      on);
}

void Team::broadcast(void* output, const void* input, std::size_t count, DataType type, int root,
                     OnStream on) const {
  run(*this, {Operation::broadcast, type, {}, root, count, output, input}, on);
}

}  // namespace symra
