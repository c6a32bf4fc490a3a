// The CPU engine's inner loops, in the best instruction set that the processor has.
#pragma once

#include <cstddef>

#include "fused/moves.hpp"

namespace symra::fused {

/// How much of K one block of panels spans. It is fixed, so that a sum's order depends on nothing but K.
inline constexpr std::size_t kBlockDepth = 512;
/// Rows of scratch are a cache line longer than they need be, which spreads them over the cache's sets.
inline constexpr std::size_t kLineFloats = 16;
/// Of the rows of A that a block is multiplied with.
inline constexpr std::size_t kWideLeading = kBlockDepth + kLineFloats;
/// Every block has a multiple of this many columns, whatever the width of a vector.
inline constexpr std::size_t kBlockColumnGrain = 128;
inline constexpr std::size_t kInPlaceGrain = 32;

struct BlockTarget {
  void* data;
  std::size_t leading;
  bool is_rounded = false;     ///< To B's type; otherwise it is f32.
  const void* bias = nullptr;  ///< Added before rounding, and so are the parts, as in a Product.
  Parts parts{};
  int own_part = 0;
  void* twin = nullptr;
  std::size_t twin_leading = 0;
};

/// sums = earlier + a · panels. A panel is `depth` rows of two vectors' worth of columns of B, in B's own
/// type.
struct BlockProduct {
  const float* a;
  std::size_t rows;
  std::size_t depth;
  const std::byte* panels;
  std::size_t columns;   ///< The panels and the sums have room up to the end of the last pass.
  const float* earlier;  ///< Or null. It may be `sums`.
  std::size_t earlier_leading;
  BlockTarget sums;
};

/// A block of a row-major matrix.
struct Block2d {
  const std::byte* data;
  std::size_t leading;
  std::size_t rows;
  std::size_t columns;
};

/// The loops for one type.
struct Kernels {
  void (*multiply)(const BlockProduct& product);
  /// What multiply() takes at a time. It divides kBlockColumnGrain.
  std::size_t (*pass_columns)(std::size_t rows);
  /// sums = a · B, for a few rows, without panels. K and N are multiples of kInPlaceGrain.
  void (*multiply_in_place)(const Block2d& a, const Block2d& stored, bool transposed, float* sums,
                            std::size_t sums_leading);
  /// Makes panels of a block of B, or of its stored transpose. Columns up to the grain become zero.
  void (*pack)(const Block2d& stored, bool transposed, std::byte* panels);
  void (*transpose)(const Block2d& source, std::byte* target, std::size_t target_leading);
  void (*widen)(const Block2d& source, float* target, std::size_t target_leading);
  /// One row of a Sum. If there are `own_sums` they take the place of part `own`, or of no parts at all.
  void (*sum)(const Parts& parts, int own, const float* own_sums, const void* bias, void* target,
              std::size_t columns);
  const char* instruction_set;
  std::size_t lanes;  ///< The floats in a vector.
};

const Kernels& kernels_for(DataType type);

}  // namespace symra::fused
