// A GEMM as an engine is given it, and the blocks that it is cut into.
#pragma once

#include <algorithm>
#include <memory>

#include "fused/moves.hpp"
#include "symra/matmul.hpp"

namespace symra::fused {

/// Weights are prepared in strips of this many columns, and a product of them starts with a strip.
inline constexpr std::size_t kStripColumns = 256;

struct PreparedWeights {
  DataType type;
  std::size_t k;
  std::size_t n;
  bool was_transposed;
  int gpu;  ///< -1 on the CPU.
  std::shared_ptr<void> memory{};
  std::size_t strip_bytes = 0;
};

struct Area {
  Rows rows;
  Rows columns;
};

/// At most `most` of `rows`, after the first `skipped`.
inline Rows part_of(Rows rows, std::size_t skipped, std::size_t most) {
  skipped = std::min(skipped, rows.count);
  return {rows.first + skipped, std::min(most, rows.count - skipped)};
}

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

/// c = a·b + bias, where no size is 0.
struct Product {
  DataType type;
  std::size_t m;
  std::size_t k;
  std::size_t n;
  MatrixIn a;
  MatrixIn b;
  const void* bias;
  MatrixOut c;
  DataType c_type;                    ///< `type`, or f32 if there are no parts and no bias.
  const std::byte* strips = nullptr;  ///< Prepared weights, which take the place of `b`.
  std::size_t strip_bytes = 0;
  Parts parts{};  ///< If there are any, c is their sum plus the bias, with a·b in place of `own_part`.
  int own_part = 0;
  MatrixOut twin{};  ///< With parts, it may be set, and then gets a copy of c.
  int tile = 0;
  int spare_blocks = 0;  ///< To leave room for, since an exchange runs meanwhile.

  [[nodiscard]] bool is_prepared() const { return strips != nullptr; }
  [[nodiscard]] const std::byte* strip_at(std::size_t column) const {
    return strips + (column / kStripColumns * strip_bytes);
  }

  /// The product for a block of c, except that its `c` is still this one's.
  [[nodiscard]] Product factors_of(const Area& area) const {
    const auto& [rows, columns] = area;
    Product part = *this;
    part.m = rows.count;
    part.n = columns.count;
    part.a = offset(a, rows.first, 0, type);
    if (is_prepared()) {
      part.strips = strip_at(columns.first);
    } else {
      part.b = offset(b, 0, columns.first, type);
    }
    part.bias = offset(bias, columns.first, type);
    part.parts = parts.from(rows.first, columns.first);
    return part;
  }

  [[nodiscard]] Product part(const Area& area) const {
    Product part = factors_of(area);
    part.c = offset(c, area.rows.first, area.columns.first, c_type);
    if (twin.data != nullptr) part.twin = offset(twin, area.rows.first, area.columns.first, c_type);
    return part;
  }
};

/// `call` has its leading dimensions set.
inline Product product_of(const Matmul& call, int tile) {
  Product product{call.type, call.m, call.k, call.n, call.a, call.b, call.bias, call.c, call.type};
  if (const PreparedWeights* weights = call.weights.state()) {
    product.strips = static_cast<const std::byte*>(weights->memory.get());
    product.strip_bytes = weights->strip_bytes;
  }
  product.tile = tile;
  return product;
}

}  // namespace symra::fused
