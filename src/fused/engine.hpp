// What the operators ask of a device: local work that waits for no peer.
#pragma once

#include <memory>
#include <string>

#include "collectives/team_services.hpp"
#include "fused/machine.hpp"
#include "fused/moves.hpp"
#include "symra/matmul.hpp"

namespace symra::fused {

/// Products of prepared weights start at multiples of this many columns.
inline constexpr std::size_t kStripColumns = 256;

struct PreparedWeights {
  DataType type;
  std::size_t k;
  std::size_t n;
  bool was_transposed;
  int gpu;  ///< -1 on the CPU.
  std::shared_ptr<void> memory{};
  std::size_t stride = 0;  ///< In bytes: between strips on the CPU, and between columns on CUDA.
};

/// The part of a matrix that starts at a row and a column. Its `leading` is set.
inline MatrixIn offset(MatrixIn matrix, std::size_t row, std::size_t column, DataType type) {
  const std::size_t index =
      matrix.transposed ? (column * matrix.leading) + row : (row * matrix.leading) + column;
  matrix.data = static_cast<const std::byte*>(matrix.data) + (index * size_of(type));
  return matrix;
}

inline MatrixOut offset(MatrixOut matrix, std::size_t row, std::size_t column, DataType type) {
  matrix.data = static_cast<std::byte*>(matrix.data) + (((row * matrix.leading) + column) * size_of(type));
  return matrix;
}

inline const void* offset(const void* bias, std::size_t column, DataType type) {
  return bias == nullptr ? nullptr : static_cast<const std::byte*>(bias) + (column * size_of(type));
}

/// Makes every row of `c` the bias, or zeros.
inline Sum bias_alone(DataType type, std::size_t rows, std::size_t columns, const void* bias, MatrixOut c,
                      Split split) {
  return {type, rows, columns, nullptr, 0, 0, 0, bias, {c.data, c.leading}, split};
}

/// c = a·b + bias, where no size is 0.
struct Product {
  DataType type;
  std::size_t m;
  std::size_t k;
  std::size_t n;
  MatrixIn a;
  MatrixIn b;
  const PreparedWeights* weights;  ///< If set, it takes the place of `b`, from `first_column` on.
  std::size_t first_column;
  const void* bias;
  MatrixOut c;
  DataType c_type;  ///< `type`, or f32 if there is no bias.
  int tile = 0;
  int spare_blocks = 0;  ///< To leave room for, since an exchange runs meanwhile.

  [[nodiscard]] Product part(Rows rows, std::size_t column, std::size_t columns) const {
    Product part = *this;
    part.m = rows.count;
    part.n = columns;
    part.a = offset(a, rows.first, 0, type);
    if (weights == nullptr) part.b = offset(b, 0, column, type);
    part.first_column += column;
    part.bias = offset(bias, column, type);
    if (c.data != nullptr) part.c = offset(c, rows.first, column, c_type);
    return part;
  }
};

/// Without a stream, which only the CPU allows, the work is done before the call returns.
class Engine {
 public:
  Engine() = default;
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  virtual ~Engine() = default;

  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual Machine machine() const = 0;
  /// The bytes of the workspace that the engine keeps to itself.
  [[nodiscard]] virtual std::size_t private_bytes() const = 0;
  /// A stream for exchanges, whose work goes ahead of a GEMM's.
  [[nodiscard]] virtual Stream make_urgent_stream(const Instance& instance) = 0;
  /// Makes a blocking call's stream follow whatever the device's blocking calls follow.
  virtual void begin_blocking_call(Stream& stream) = 0;
  [[nodiscard]] virtual bool can_reach(const void* operand) const = 0;

  /// Fills in the memory of `weights`.
  virtual void prepare(PreparedWeights& weights, const MatrixIn& b, OnStream on) = 0;
  virtual void run(const Product& product, OnStream on) = 0;
  virtual void run(const Sum& sum, OnStream on) = 0;
  virtual void run(const Copy& copy, OnStream on) = 0;
};

std::unique_ptr<Engine> make_cpu_engine(const detail::TeamServices& team, const MatmulOptions& options);

/// A module, so that a program on the CPU neither loads nor needs cuBLASLt.
struct CudaEngineModule {
  static constexpr std::string_view kName = "fused_cuda";

  std::unique_ptr<Engine> (*make)(const detail::TeamServices& team, const MatmulOptions& options, int gpu);
};

}  // namespace symra::fused
