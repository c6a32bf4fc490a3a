#include "matmul/comparison.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "base/posix.hpp"
#include "matmul/timer.hpp"
#include "matmul/workload.hpp"
#include "symra/kernel/detail/sizes.hpp"
#include "symra/matmul_table.hpp"
#include "symra/names.hpp"

namespace symra::tools {
namespace {

Task task_of(const MatmulRequest& request) {
  return {request.op, request.type, request.shape, request.gathered};
}

void check_files_of(const MatmulRequest& request, int pe) {
  if (request.data_folder.empty()) return;
  const Shape& shape = request.shape;
  check_matrix_file(operand_path(request.data_folder, pe, 'a'), request.type, shape.m, shape.k);
  check_matrix_file(operand_path(request.data_folder, pe, 'b'), request.type, shape.k, shape.n);
  if (pe == 0)
    detail::check_errno(access(request.data_folder.c_str(), W_OK), "write in " + request.data_folder);
}

/// What a program without the operators would do, at its best: the same GEMM, and a collective in the heap.
class UnfusedPair {
 public:
  UnfusedPair(const Instance& instance, const FusedMatmul& fused, const Task& task, const Matmul& call)
      : team_(instance.world()), fused_(fused), op_(task.op), gemm_(call), own_a_(call.a.data) {
    const std::size_t members = team_.size();
    const std::size_t element = size_of(call.type);
    count_ = task.gathers()                      ? task.shape.m * call.k
             : op_ == MatmulOp::matmul_allreduce ? call.m * call.n
                                                 : detail::divide_up(call.m, members) * call.n;
    between_ =
        instance.allocate<std::byte>(count_ * element * (op_ == MatmulOp::matmul_allreduce ? 1 : members));
    gemm_.gathered = {};
    if (task.gathers()) {
      gemm_.a.data = between_.data();  // Transposed parts do not form one matrix, but they cost the same.
    } else {
      gemm_.c = {between_.data()};
    }
  }

  void multiply(OnStream on) const { fused_.matmul(gemm_, on); }

  void run(OnStream on) const {
    std::byte* all = between_.data();
    if (op_ == MatmulOp::all_gather_matmul) team_.all_gather(all, own_a_, count_, gemm_.type, on);
    multiply(on);
    if (op_ == MatmulOp::matmul_allreduce) team_.allreduce(all, all, count_, gemm_.type, ReduceOp::sum, on);
    if (op_ == MatmulOp::matmul_reduce_scatter)
      team_.reduce_scatter(all + (team_.rank() * count_ * size_of(gemm_.type)), all, count_, gemm_.type,
                           ReduceOp::sum, on);
  }

 private:
  const Team& team_;
  const FusedMatmul& fused_;
  MatmulOp op_;
  Matmul gemm_;
  const void* own_a_;
  std::size_t count_;
  Buffer<std::byte> between_;
};

void compare_times(const Instance& instance, const FusedMatmul& fused, const MatmulRequest& request,
                   const Matmul& call) {
  const UnfusedPair pair(instance, fused, task_of(request), call);
  std::pair<const char*, Timer::Series> contenders[] = {
      {"unfused pair", {[&](OnStream on) { pair.run(on); }}},
      {"GEMM alone", {[&](OnStream on) { pair.multiply(on); }}},
      {"fused", {[&](OnStream on) { fused.run(request.op, call, on); }}}};
  Timer timer(instance, request.run.mode);
  timer.calibrate(contenders[2].second.call);
  for (int round = -request.run.warm_up; round < request.run.repeats; ++round) {
    for (auto& [name, series] : contenders) {
      const double microseconds = timer.round(series);
      if (round >= 0) series.microseconds.push_back(microseconds);
    }
  }
  if (instance.pe() != 0) return;
  const double flops = 2 * static_cast<double>(call.m * call.k) * static_cast<double>(call.n);
  fmt::print("\n{:<14}{:>12}{:>16}{:>14}\n", name_of(timer.mode()), "median us", "GFLOP/s per PE",
             "over GEMM");
  for (const auto& [name, series] : contenders) {
    fmt::print("{:<14}{:>12.1f}{:>16.1f}{:>+13.1f}%\n", name, series.median(), flops / series.median() / 1e3,
               100 * ((series.median() / contenders[1].second.median()) - 1));
  }
}

}  // namespace

void check_matmul(const MatmulRequest& request, int pes) {
  check_memory(task_of(request), request.run, pes, pes);
  for (int pe = 0; pe < pes; ++pe) check_files_of(request, pe);
  read_matmul_table(request.run.library.table.value_or(default_matmul_table()));
}

int run_matmul(const MatmulRequest& request) {
  const Instance instance({.device = request.run.device});
  const Task task = task_of(request);
  check_memory(task, request.run, instance.pe_count(), instance.host_team().size());
  check_files_of(request, instance.pe());
  const FusedMatmul fused(instance, instance.world(), request.run.library);
  Workload workload(instance, fused, task, !request.run.unprepared, request.data_folder);

  const std::string fault = workload.run_and_check();
  if (!request.data_folder.empty()) workload.write_outputs(request.data_folder);
  if (instance.pe() == 0) {
    fmt::print("{} on {} PE{} ({})\nplan: {}\n", task.describe(), instance.pe_count(),
               instance.pe_count() > 1 ? "s" : "", fused.device_name(),
               describe(fused.plan(request.op, workload.call)));
    std::fflush(stdout);
    if (!fault.empty()) {
      fmt::print(stderr, "symra: the check failed: {}\n", fault);
      return 1;
    }
    fmt::print("check: passed, against fp64 sums of {}\n",
               workload.checks_every_element() ? "every element" : "a sample from every row and column");
  }
  if (fault.empty()) compare_times(instance, fused, request, workload.call);
  return 0;
}

}  // namespace symra::tools
