#include "fused/operators.hpp"

#include <algorithm>
#include <random>

#include "base/fail.hpp"
#include "base/module.hpp"
#include "fused/operands.hpp"
#include "fused/schedule.hpp"
#include "symra/matmul_table.hpp"
#include "symra/names.hpp"

namespace symra::fused {
namespace {

constexpr std::size_t kSmallestWorkspace = std::size_t{64} << 10;

void check_options(const MatmulOptions& options) {
  if (options.workspace_bytes < kSmallestWorkspace ||
      options.workspace_bytes > detail::TeamMemory::kMaxBytes) {
    detail::fail(ErrorCode::invalid_setting, "workspace_bytes is {}, but must be from 64 KiB to 4 GiB",
                 options.workspace_bytes);
  }
  if (options.threads < 0 || options.threads > kMaxCpuBlocks * 4)
    detail::fail(ErrorCode::invalid_setting, "threads is {}, but must be from 0 to 1024", options.threads);
}

/// Rank 0's values, on every member.
template <Copyable T>
std::vector<T> from_first(const detail::TeamServices& team, int rank, const std::vector<T>& own) {
  const std::size_t bytes = rank == 0 ? own.size() * sizeof(T) : 0;
  const std::string first = team.gather({reinterpret_cast<const char*>(own.data()), bytes}).front();
  std::vector<T> values(first.size() / sizeof(T));
  first.copy(reinterpret_cast<char*>(values.data()), first.size());
  return values;
}

std::vector<TunedPlan> tuned_plans(const std::string& table, const std::string& device, int members) {
  std::vector<TunedPlan> plans;
  for (const auto& [key, plan, microseconds] : read_matmul_table(table)) {
    if (key.device == device && key.pe_count == members)
      plans.push_back({{key.op, key.type, key.a_transposed, key.b_transposed, key.m, key.k, key.n}, plan});
  }
  return plans;
}

/// Between hosts an exchange is slow, but leaves the device to the GEMM.
Machine across_hosts(Machine machine) {
  machine.link_bytes = machine.allreduce_bytes = 3e9;
  machine.meeting = 20e-6;
  machine.exchange_is_free = true;
  return machine;
}

detail::Digest digest_of(const Problem& problem, const Matmul& call, const MatmulPlan& plan,
                         std::uint64_t identity) {
  // Members of an allreduce add the bias for each other.
  const bool shares_bias = problem.op == MatmulOp::matmul_allreduce && call.bias != nullptr;
  std::uint64_t checksum = identity;
  for (const std::uint64_t value : std::initializer_list<std::uint64_t>{
           problem.m, problem.k, problem.n, static_cast<std::uint64_t>(plan.method), plan.rows, plan.columns,
           plan.overlap ? 1U : 0U, shares_bias ? 1U : 0U}) {
    checksum = detail::mix(checksum, value);
  }
  const int operation = static_cast<int>(detail::Operation::matmul_allreduce) + static_cast<int>(problem.op);
  return detail::Digest::of(static_cast<detail::Operation>(operation), problem.type, {}, 0,
                            checksum & detail::Digest::kMaxCount);
}

void keep_weights(const Matmul& call, OnStream on) {
  if (on.stream != nullptr && call.weights.state() != nullptr)
    detail::TeamServices::keep(*on.stream, call.weights.state()->memory);
}

}  // namespace

Problem problem_of(MatmulOp op, const Matmul& call) {
  if (op > MatmulOp::matmul_reduce_scatter)
    detail::fail(ErrorCode::invalid_argument, "the operator is no MatmulOp");
  check_sizes(call.type, call.m, call.k, call.n);
  const bool b_transposed = call.weights ? call.weights.state()->was_transposed : call.b.transposed;
  return {op, call.type, call.a.transposed, b_transposed, call.m, call.k, call.n};
}

Operators::Operators(const Instance& instance, const Team& team, const MatmulOptions& options)
    : team_(team), services_(team, detail::Operation::matmul_setup), gpu_(instance.gpu()) {
  services_.agree([&] {
    if (team.translate(team.rank(), instance.world()) < 0)
      detail::fail(ErrorCode::invalid_argument, "the team belongs to another instance");
    check_options(options);
    engine_ = gpu_ >= 0 ? detail::module<CudaEngineModule>().make(services_, options, gpu_)
                        : make_cpu_engine(team, services_, options);
    blocking_stream_.emplace(instance);
    exchange_stream_ = engine_->make_urgent_stream(instance);
  });
  const std::vector<std::string> sizes = services_.gather(std::to_string(options.workspace_bytes));
  for (int rank = 0; rank < team.size(); ++rank) {
    if (sizes[rank] == sizes[0]) continue;
    detail::fail(ErrorCode::mismatch, "PEs disagree on workspace_bytes: PE {} has {}, but PE {} has {}",
                 team.pe_of(0), sizes[0], team.pe_of(rank), sizes[rank]);
  }
  agree_on_plans(options);
  if (team.size() > 1) workspace_ = services_.share(planner_->setting().room);
}

void Operators::agree_on_plans(const MatmulOptions& options) {
  const bool is_mapped = services_.is_mapped();
  const int rank = team_.rank();
  device_name_ = services_.gather(engine_->name()).front() + (is_mapped ? "" : ", across hosts");
  std::vector<TunedPlan> tuned;
  services_.agree([&] {
    if (rank == 0)
      tuned = tuned_plans(options.table.value_or(default_matmul_table()), device_name_, team_.size());
  });
  const Setting setting{is_mapped ? engine_->machine() : across_hosts(engine_->machine()), team_.size(),
                        is_mapped, options.workspace_bytes - engine_->private_bytes()};
  const Setting agreed = from_first<Setting>(services_, rank, {setting}).front();
  planner_.emplace(agreed, from_first(services_, rank, tuned));
  identity_ = from_first<std::uint64_t>(services_, rank, {std::random_device()()}).front();
}

template <class Enqueue>
void Operators::in_turn(OnStream on, bool needs_stream, Enqueue enqueue) {
  // The turn is taken under the lock, so that two threads' work never shares the engine's scratch on a GPU.
  const std::lock_guard lock(mutex_);
  services_.take_turn(on);
  if (on.stream != nullptr) {
    detail::TeamServices::keep(*on.stream, shared_from_this());
    return enqueue(on);
  }
  if (gpu_ < 0 && !needs_stream) return enqueue(on);
  engine_->begin_blocking_call(*blocking_stream_);
  try {
    enqueue(*blocking_stream_);
    blocking_stream_->synchronize();
  } catch (const Error&) {
    // The caller may free the operands as soon as this returns.
    for (Stream* stream : {&*exchange_stream_, &*blocking_stream_}) detail::TeamServices::drain(*stream);
    throw;
  }
}

Weights Operators::prepare(DataType type, std::size_t k, std::size_t n, const MatrixIn& b) {
  const MatrixIn checked = checked_b(type, k, n, b, *engine_);
  auto weights = std::make_shared<PreparedWeights>(PreparedWeights{type, k, n, b.transposed, gpu_});
  if (k != 0 && n != 0) in_turn({}, false, [&](OnStream on) { engine_->prepare(*weights, checked, on); });
  return Weights(std::move(weights));
}

void Operators::run(MatmulOp op, const Matmul& given, OnStream on) {
  const Problem problem = problem_of(op, given);
  const std::size_t share = rows_of(given.m, team_.rank(), team_.size()).count;
  const OwnRows rows{problem.gathers() ? share : given.m,
                     op == MatmulOp::matmul_reduce_scatter ? share : given.m, problem.gathers()};
  const Matmul call = checked_call(given, rows, gpu_, *engine_);
  const Tiling tiling = planner_->choose(problem, call.plan);
  in_turn(on, tiling.plan.overlap, [&](OnStream main) {
    keep_weights(call, main);
    try {
      run_operator({op, call, tiling, digest_of(problem, call, tiling.plan, identity_), team_, services_,
                    workspace_.window, *engine_, planner_->setting().machine.units, main,
                    tiling.plan.overlap ? *exchange_stream_ : main});
    } catch (const std::exception& error) {
      services_.abort(error.what());  // The peers would wait for the remaining steps.
      throw;
    }
  });
}

void Operators::run_alone(const Matmul& given, OnStream on) {
  check_sizes(given.type, given.m, given.k, given.n);
  const Matmul call = checked_call(given, {given.m, given.m, false}, gpu_, *engine_);
  const int tile = std::clamp(call.plan.value_or(MatmulPlan()).tile, 0, engine_->machine().tiles - 1);
  in_turn(on, false, [&](OnStream main) {
    keep_weights(call, main);
    multiply_alone(call, tile, *engine_, main);
    services_.take_turn(main);
  });
}

}  // namespace symra::fused
