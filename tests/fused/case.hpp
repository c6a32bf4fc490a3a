// One member's side of a call on random operands, and its result in fp64.
#pragma once

#include <string>
#include <vector>

#include "support/harness.hpp"
#include "symra/matmul.hpp"

namespace symra::tests {

inline constexpr MatmulOp kMatmulOps[] = {MatmulOp::matmul_allreduce, MatmulOp::all_gather_matmul,
                                          MatmulOp::matmul_reduce_scatter};
inline constexpr DataType kMatmulTypes[] = {DataType::f16, DataType::bf16, DataType::f32};

/// Small enough that modest shapes take several steps, and without the user's table.
inline MatmulOptions small_workspace(std::size_t kibibytes = 256) {
  return {.workspace_bytes = kibibytes << 10, .table = ""};
}

struct MatmulSpec {
  MatmulOp op = MatmulOp::matmul_allreduce;
  DataType type = DataType::f32;
  std::size_t m = 1;
  std::size_t k = 1;
  std::size_t n = 1;
  bool a_transposed = false;
  bool b_transposed = false;
  bool prepared = false;
  bool biased = false;
  bool gathered = false;
  std::size_t padding = 0;  ///< Elements ahead of each operand, and after each of its stored rows.
  std::optional<MatmulPlan> plan{};

  [[nodiscard]] std::string describe() const;
};

class MatmulCase {
 public:
  MatmulCase(const Instance& instance, const Team& team, const FusedMatmul& fused, const MatmulSpec& spec);

  /// Gives A and the bias the values of `round`, and spoils the outputs.
  void fill(std::uint64_t round);
  void run(OnStream on = {}) const { fused_.run(spec_.op, call, on); }
  /// Compares the outputs with the reference, and their padding with what fill() put there.
  void check() const;
  [[nodiscard]] std::vector<std::byte> result() const { return download(instance_, c_.memory); }

  Matmul call;

 private:
  struct Operand {
    std::size_t rows;
    std::size_t columns;
    bool transposed;
    std::size_t leading;
    Buffer<std::byte> memory;
  };
  using Values = std::function<double(std::size_t row, std::size_t column)>;

  [[nodiscard]] Operand make_operand(std::size_t rows, std::size_t columns, bool transposed) const;
  [[nodiscard]] std::byte* first_of(const Operand& operand) const;
  [[nodiscard]] std::vector<std::byte> image(const Operand& operand, const Values& values) const;
  /// `slack` is how far an element may be from its value before it is rounded.
  void compare(const char* name, const Operand& operand, const Values& values, double slack) const;
  [[nodiscard]] double a_value(int rank, std::size_t row, std::size_t column) const;
  [[nodiscard]] double b_value(int rank, std::size_t row, std::size_t column) const;
  [[nodiscard]] double bias_value(std::size_t column) const;
  [[nodiscard]] std::vector<double> reference() const;

  const Instance& instance_;
  const FusedMatmul& fused_;
  MatmulSpec spec_;
  int rank_;
  int size_;
  Rows share_;
  std::uint64_t round_ = 0;
  Operand a_;
  Operand b_;
  Operand bias_;
  Operand c_;
  Operand gathered_;
};

/// Makes a case, runs it blocking and checks it.
void check_matmul(const Instance& instance, const Team& team, const FusedMatmul& fused,
                  const MatmulSpec& spec);

}  // namespace symra::tests
