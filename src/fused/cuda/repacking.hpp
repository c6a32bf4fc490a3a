// A GPU's fast GEMMs need every row of every operand to start on 16 bytes. This runs a product whose operands
// do not through padded copies, part by part.
#pragma once

#include <algorithm>
#include <span>

#include "fused/engine.hpp"

namespace symra::fused {

class Repacking {
 public:
  static constexpr std::size_t kAlignment = 16;

  /// `product` has no prepared weights, and `room` starts on 256 bytes.
  Repacking(const Product& product, std::span<std::byte> room)
      : product_(product),
        room_(room),
        copies_a_(!is_aligned(product.a.data, product.a.leading, product.type)),
        copies_b_(!is_aligned(product.b.data, product.b.leading, product.type)),
        copies_c_(!is_aligned(product.c.data, product.c.leading, product.c_type)),
        rows_(product.m),
        columns_(product.n) {
    while (a_bytes() + b_bytes() + c_bytes() > room.size() && std::max(rows_, columns_) > kStripColumns) {
      const bool fewer_rows = a_bytes() != b_bytes() ? a_bytes() > b_bytes() : rows_ > columns_;
      std::size_t& size =
          (fewer_rows && rows_ > kStripColumns) || columns_ <= kStripColumns ? rows_ : columns_;
      size = detail::round_up(detail::divide_up(size, 2), kStripColumns);
    }
  }

  /// Copying costs more than it saves if the product is thin, or its parts too small to fill a GPU.
  [[nodiscard]] bool pays() const {
    constexpr std::size_t kThinnest = 256;
    constexpr std::size_t kSmallestPart = std::size_t{1} << 19;
    return (copies_a_ || copies_b_ || copies_c_) && product_.type != DataType::f32 &&
           std::min({product_.m, product_.k, product_.n}) >= kThinnest &&
           a_bytes() + b_bytes() + c_bytes() <= room_.size() &&
           rows_ * columns_ >= std::min(product_.m * product_.n, kSmallestPart);
  }

  /// `perform` takes a Product or a Copy.
  template <class Perform>
  void run(Split split, Perform perform) const {
    const auto padded = [&](const MatrixIn& matrix, std::size_t rows, std::size_t columns, std::byte* to) {
      if (matrix.transposed) std::swap(rows, columns);
      const std::size_t leading = padded_length(columns, product_.type);
      perform(Copy{product_.type, rows, columns, matrix.data, matrix.leading, false, {to, leading}, split});
      return MatrixIn{to, leading, matrix.transposed};
    };
    MatrixIn a;
    MatrixIn b;
    for (std::size_t column = 0; column < product_.n; column += columns_) {
      for (std::size_t row = 0; row < product_.m; row += rows_) {
        Product part =
            product_.part({part_of({0, product_.m}, row, rows_), part_of({0, product_.n}, column, columns_)});
        if (copies_a_ && (column == 0 || rows_ < product_.m))
          a = padded(part.a, part.m, part.k, room_.data());
        if (copies_b_ && row == 0) b = padded(part.b, part.k, part.n, room_.data() + a_bytes());
        if (copies_a_) part.a = a;
        if (copies_b_) part.b = b;
        copies_c_ ? multiply_through_room(part, split, perform) : perform(part);
      }
    }
  }

 private:
  template <class Perform>
  void multiply_through_room(Product part, Split split, Perform& perform) const {
    const Targets c = only(part.c);
    part.c = {room_.data() + a_bytes() + b_bytes(), padded_length(part.n, part.c_type)};
    perform(part);
    perform(Copy{part.c_type, part.m, part.n, part.c.data, part.c.leading, false, c, split});
  }

  static bool is_aligned(const void* data, std::size_t leading, DataType type) {
    return (detail::address_of(data) | (leading * size_of(type))) % kAlignment == 0;
  }
  static std::size_t padded_length(std::size_t length, DataType type) {
    return detail::round_up(length, kAlignment / size_of(type));
  }
  /// Whichever way round it is stored.
  static std::size_t bytes_of(bool is_copied, std::size_t rows, std::size_t columns, DataType type) {
    return is_copied ? detail::round_up(
                           padded_length(rows, type) * padded_length(columns, type) * size_of(type), 256)
                     : 0;
  }

  [[nodiscard]] std::size_t a_bytes() const { return bytes_of(copies_a_, rows_, product_.k, product_.type); }
  [[nodiscard]] std::size_t b_bytes() const {
    return bytes_of(copies_b_, product_.k, columns_, product_.type);
  }
  [[nodiscard]] std::size_t c_bytes() const { return bytes_of(copies_c_, rows_, columns_, product_.c_type); }

  const Product& product_;
  std::span<std::byte> room_;
  bool copies_a_;
  bool copies_b_;
  bool copies_c_;
  std::size_t rows_;
  std::size_t columns_;
};

}  // namespace symra::fused
