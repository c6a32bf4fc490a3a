#include "fused/operands.hpp"

#include <array>

#include "base/fail.hpp"
#include "symra/names.hpp"

namespace symra::fused {
namespace {

using detail::fail;

constexpr std::size_t kLargestSize = INT32_MAX;

/// The addresses that an operand spans.
struct Extent {
  const char* name = "";
  std::uintptr_t first = 0;
  std::size_t bytes = 0;

  [[nodiscard]] bool overlaps(const Extent& other) const {
    return bytes != 0 && other.bytes != 0 && first < other.first + other.bytes && other.first < first + bytes;
  }
};

class OperandChecker {
 public:
  OperandChecker(DataType type, const Engine& engine) : element_(size_of(type)), engine_(engine) {}

  /// For `rows` stored rows of `columns`. Sets `leading` if it is 0.
  Extent check(const char* name, const void* data, std::size_t rows, std::size_t columns,
               std::size_t& leading) const {
    if (leading == 0) leading = columns;
    if (rows == 0 || columns == 0) return {name};
    if (leading < columns) {
      fail(ErrorCode::invalid_argument,
           "the leading dimension of {} is {}, but its stored rows have {} elements", name, leading, columns);
    }
    if (rows == 1) leading = columns;
    const std::size_t bytes = detail::saturating_product(detail::footprint(rows, columns, leading), element_);
    if (leading > kLargestSize || bytes > PTRDIFF_MAX)
      fail(ErrorCode::limit_exceeded, "the leading dimension of {} is too large: {}", name, leading);
    if (data == nullptr) fail(ErrorCode::invalid_argument, "{} is null", name);
    if (!detail::is_aligned(data, element_))
      fail(ErrorCode::invalid_argument, "{} is not aligned for its type", name);
    if (!engine_.can_reach(data))
      fail(ErrorCode::invalid_argument, "{} is in memory that this PE's GPU cannot reach", name);
    return {name, detail::address_of(data), bytes};
  }

  Extent check(const char* name, MatrixIn& matrix, std::size_t rows, std::size_t columns) const {
    if (matrix.transposed) std::swap(rows, columns);
    return check(name, matrix.data, rows, columns, matrix.leading);
  }

  Extent check(const char* name, MatrixOut& matrix, std::size_t rows, std::size_t columns) const {
    return check(name, matrix.data, rows, columns, matrix.leading);
  }

 private:
  std::size_t element_;
  const Engine& engine_;
};

void check_weights(const Matmul& call, int gpu) {
  const PreparedWeights& weights = *call.weights.state();
  if (call.b.data != nullptr) fail(ErrorCode::invalid_argument, "give either b or weights, not both");
  if (weights.gpu != gpu) fail(ErrorCode::invalid_argument, "the weights were prepared on another device");
  if (weights.type != call.type || weights.k != call.k || weights.n != call.n) {
    fail(ErrorCode::invalid_argument, "the weights are {} x {} {}, but the call needs {} x {} {}", weights.k,
         weights.n, name_of(weights.type), call.k, call.n, name_of(call.type));
  }
}

}  // namespace

void check_sizes(DataType type, std::size_t m, std::size_t k, std::size_t n) {
  if (type != DataType::f16 && type != DataType::bf16 && type != DataType::f32)
    fail(ErrorCode::invalid_argument, "the type must be f16, bf16 or f32, not {}", name_of(type));
  if (m > kLargestSize || k > kLargestSize || n > kLargestSize)
    fail(ErrorCode::limit_exceeded, "the sizes {}, {} and {} must each be below 2^31", m, k, n);
}

MatrixIn checked_b(DataType type, std::size_t k, std::size_t n, const MatrixIn& b, const Engine& engine) {
  check_sizes(type, 0, k, n);
  MatrixIn checked = b;
  OperandChecker(type, engine).check("b", checked, k, n);
  return checked;
}

Matmul checked_call(Matmul call, OwnRows rows, int gpu, const Engine& engine) {
  if (call.weights) check_weights(call, gpu);
  if (call.gathered.data != nullptr && !rows.may_gather)
    fail(ErrorCode::invalid_argument, "only all_gather_matmul has a gathered output");
  const OperandChecker checker(call.type, engine);
  MatrixIn bias{call.bias};
  const std::array extents{
      checker.check("c", call.c, rows.c, call.n),
      checker.check("gathered", call.gathered, call.gathered.data != nullptr ? call.m : 0, call.k),
      checker.check("a", call.a, rows.a, call.k),
      checker.check("b", call.b, call.weights ? 0 : call.k, call.n),
      checker.check("bias", bias, call.bias != nullptr ? 1 : 0, call.n),
  };
  constexpr std::size_t kOutputs = 2;
  for (std::size_t output = 0; output < kOutputs; ++output) {
    for (std::size_t other = output + 1; other < extents.size(); ++other) {
      if (extents[output].overlaps(extents[other]))
        fail(ErrorCode::invalid_argument, "{} overlaps {}", extents[output].name, extents[other].name);
    }
  }
  return call;
}

}  // namespace symra::fused
