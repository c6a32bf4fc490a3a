// Matrix products fused with a collective. Link with symra::fused.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "symra/instance.hpp"

namespace symra {

namespace fused {
class Operators;
struct PreparedWeights;
}  // namespace fused

/// Every member has its own A and B. A member's share of M rows is what rows_of() says.
enum class MatmulOp : std::uint8_t {
  matmul_allreduce,       ///< C is the sum of all members' A·B.
  all_gather_matmul,      ///< A is this member's share of M rows. C is all the rows, times this member's B.
  matmul_reduce_scatter,  ///< C is this member's share of the rows of the sum of all members' A·B.
};

inline std::span<const std::string_view> names_of(MatmulOp /*unused*/) {
  static constexpr std::string_view kNames[] = {"matmul-allreduce", "allgather-matmul",
                                                "matmul-reduce-scatter"};
  return kNames;
}

struct Rows {
  std::size_t first;
  std::size_t count;
};

/// The share of `m` rows that `rank` has in a team of `size`: from ⌊rank·m/size⌋ to ⌊(rank+1)·m/size⌋.
constexpr Rows rows_of(std::size_t m, int rank, int size) {
  const auto start = [&](std::size_t r) { return (m / size * r) + (m % size * r / size); };
  return {start(rank), start(rank + 1) - start(rank)};
}

struct MatrixIn {
  const void* data = nullptr;
  std::size_t leading = 0;  ///< Elements from one stored row to the next; 0 if they lie back to back.
  bool transposed = false;  ///< The transpose is stored, row-major. A torch.nn.Linear's weight is such a B.
};

/// Always row-major.
struct MatrixOut {
  void* data = nullptr;
  std::size_t leading = 0;
};

/// A copy of B, laid out as its device multiplies fastest. It serves any operator, M and team.
class Weights {
 public:
  Weights() = default;
  explicit Weights(std::shared_ptr<const fused::PreparedWeights> state) : state_(std::move(state)) {}

  explicit operator bool() const { return state_ != nullptr; }
  [[nodiscard]] const fused::PreparedWeights* state() const { return state_.get(); }

 private:
  std::shared_ptr<const fused::PreparedWeights> state_;
};

/// How a step's data reaches the peers.
enum class MatmulMethod : std::uint8_t {
  unfused,   ///< Through the team's collective. The only method between hosts.
  direct,    ///< In the peers' workspaces, with all of them at once.
  two_hop,   ///< Allreduce only: each member sums a share of the step and hands it to the others.
  ring,      ///< All-gather only: with one peer per step, and the member's own rows meanwhile.
  own_last,  ///< Sums on the CPU only: the GEMM of a member's own share adds the peers' parts as it stores.
};

inline std::span<const std::string_view> names_of(MatmulMethod /*unused*/) {
  static constexpr std::string_view kNames[] = {"unfused", "direct", "two-hop", "ring", "own-last"};
  return kNames;
}

/// How an operator is cut into steps, each a GEMM and an exchange. Sizes are upper bounds: a step shrinks to
/// fit the shape and the workspace.
struct MatmulPlan {
  MatmulMethod method = MatmulMethod::unfused;
  std::size_t rows = SIZE_MAX;     ///< Per step. Where members have shares, it is per share.
  std::size_t columns = SIZE_MAX;  ///< Per step. An all-gather's steps have all columns.
  int tile = 0;                    ///< Which of the GEMM's tile shapes, from its first choice on.
  bool overlap = false;            ///< The exchanges have a stream of their own.
  int blocks = 1;                  ///< The CUDA blocks or CPU threads that share an exchange.
  std::size_t chunk_bytes = 4096;  ///< How much of a row one of them takes at a time.

  bool operator==(const MatmulPlan&) const = default;
};

/// C (m x n) = A (m x k) · B (k x n) + bias, summed in fp32 and rounded once. All members give the same type,
/// sizes, transposes and plan. `m` counts all members' rows together where each has a share.
struct Matmul {
  DataType type = DataType::f32;  ///< Of every operand: f16, bf16 or f32.
  std::size_t m = 0;
  std::size_t k = 0;
  std::size_t n = 0;
  MatrixIn a{};
  MatrixIn b{};
  Weights weights{};  ///< Takes the place of `b`.
  /// `n` elements, added to every row of C once. For an allreduce all members give the same, or none does.
  const void* bias = nullptr;
  MatrixOut c{};
  MatrixOut gathered{};              ///< If set, all_gather_matmul also writes all of A here.
  std::optional<MatmulPlan> plan{};  ///< By default the tuning table's, or else the cost model's.
};

struct MatmulOptions {
  std::size_t workspace_bytes = std::size_t{64} << 20;  ///< Per member. From 64 KiB to 4 GiB.
  /// The tuning table's path, or "" for none. Only rank 0 reads it. By default, default_matmul_table().
  std::optional<std::string> table{};
  int threads = 0;  ///< On the CPU. By default this PE's share of the cores, at most OMP_NUM_THREADS.
};

/// SYMRA_MATMUL_TABLE, or else symra/matmul.json in the user's cache folder. The file need not exist.
SYMRA_API std::string default_matmul_table();

/// The operators over one team, and their workspace. Copies refer to the same. Dropping it waits for no peer.
///
/// Its calls are ordered among the team's collectives, and follow their rules. Operands may be anywhere that
/// the device can reach, and must live until the work is done; Weights are kept that long. Outputs may not
/// overlap anything.
class SYMRA_API FusedMatmul {
 public:
  /// Collective over `team`, and blocking.
  FusedMatmul(const Instance& instance, const Team& team, const MatmulOptions& options = {});

  /// Copies B, which is k x n. Blocking, and not collective.
  [[nodiscard]] Weights prepare(DataType type, std::size_t k, std::size_t n, const MatrixIn& b) const;

  void run(MatmulOp op, const Matmul& call, OnStream on = {}) const;
  void matmul_allreduce(const Matmul& call, OnStream on = {}) const {
    run(MatmulOp::matmul_allreduce, call, on);
  }
  void all_gather_matmul(const Matmul& call, OnStream on = {}) const {
    run(MatmulOp::all_gather_matmul, call, on);
  }
  void matmul_reduce_scatter(const Matmul& call, OnStream on = {}) const {
    run(MatmulOp::matmul_reduce_scatter, call, on);
  }
  /// This member's product alone. Not collective.
  void matmul(const Matmul& call, OnStream on = {}) const;

  // These read only the call's type, sizes, transposes and plan, and answer alike on all members.

  /// The plan that run() follows.
  [[nodiscard]] MatmulPlan plan(MatmulOp op, const Matmul& call) const;
  /// The plans worth timing, the cost model's favourite first.
  [[nodiscard]] std::vector<MatmulPlan> candidates(MatmulOp op, const Matmul& call) const;
  /// What the tuning table calls this team's device.
  [[nodiscard]] const std::string& device_name() const;

 private:
  std::shared_ptr<fused::Operators> state_;
};

}  // namespace symra
