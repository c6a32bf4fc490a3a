#include "symra/matmul.hpp"

#include "base/fail.hpp"
#include "fused/operators.hpp"
#include "symra/names.hpp"

namespace symra {
namespace {

/// As in_call(), with the sizes in the message: PEs that disagree see only a checksum of each other's.
template <class Body>
auto in_matmul(int pe, std::string_view name, const Matmul& call, Body body) {
  try {
    return body();
  } catch (const Error& error) {
    detail::fail(error.code(), "PE {}: {}(m {}, k {}, n {}): {}", pe, name, call.m, call.k, call.n,
                 error.what());
  }
}

}  // namespace

FusedMatmul::FusedMatmul(const Instance& instance, const Team& team, const MatmulOptions& options)
    : state_(detail::in_call(instance.pe(), "FusedMatmul",
                             [&] { return std::make_shared<fused::Operators>(instance, team, options); })) {}

Weights FusedMatmul::prepare(DataType type, std::size_t k, std::size_t n, const MatrixIn& b) const {
  return detail::in_call(state_->pe(), "prepare", [&] { return state_->prepare(type, k, n, b); });
}

void FusedMatmul::run(MatmulOp op, const Matmul& call, OnStream on) const {
  in_matmul(state_->pe(), name_of(op), call, [&] { state_->run(op, call, on); });
}

void FusedMatmul::matmul(const Matmul& call, OnStream on) const {
  in_matmul(state_->pe(), "matmul", call, [&] { state_->run_alone(call, on); });
}

MatmulPlan FusedMatmul::plan(MatmulOp op, const Matmul& call) const {
  return in_matmul(state_->pe(), "plan", call,
                   [&] { return state_->planner().choose(fused::problem_of(op, call), call.plan).plan; });
}

std::vector<MatmulPlan> FusedMatmul::candidates(MatmulOp op, const Matmul& call) const {
  return in_matmul(state_->pe(), "candidates", call,
                   [&] { return state_->planner().candidates(fused::problem_of(op, call)); });
}

const std::string& FusedMatmul::device_name() const { return state_->device_name(); }

}  // namespace symra
