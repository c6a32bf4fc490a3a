#include "fused/cpu/tasks.hpp"

#include <algorithm>
#include <cstring>

#include "fused/cpu/threads.hpp"
#include "symra/kernel/detail/sizes.hpp"

namespace symra::fused {
namespace {

using detail::divide_up;

struct PartShape {
  std::size_t rows;  ///< The most of a product that one thread takes at a time.
  std::size_t strips;
  bool swaps_gemm;  ///< Weights that are not prepared go to the GEMM that is not the first choice.
};

constexpr PartShape kPartShapes[kCpuTiles] = {
    {144, 4, false}, {96, 8, false}, {288, 2, false}, {144, 4, true}};

const CpuGemm& gemm_for(const Product& product) {
  if (product.is_prepared()) return gemm_of_weights(product.type);
  const bool prefers_dnnl = suits_dnnl(product.type) && product.m > kFewRows;
  return prefers_dnnl != kPartShapes[product.tile].swaps_gemm ? dnnl_gemm() : panel_gemm();
}

PartShape part_shape_for(const Product& product) {
  PartShape shape = kPartShapes[product.tile];
  if (product.m <= 4 * kFewRows) shape.strips = 1;  // Widening A again costs less than jumping about in B.
  if (product.is_prepared()) return shape;
  if (product.m <= kFewRows) shape.strips = 16;  // B is read in place, in long runs.
  shape.rows *= 4;                               // Each part packs B again.
  return shape;
}

/// Calls `write(rows, columns, target)` for each piece of a move's first target, and copies it to the others
/// while it is in the cache.
template <class Move, class Write>
void for_each_piece(const Move& move, std::size_t piece_rows, std::size_t piece_columns, Write write) {
  constexpr std::size_t kBytesPerThread = std::size_t{64} << 10;
  const Targets& targets = move.targets;
  const std::size_t element = size_of(move.type);
  const std::size_t across = divide_up(move.columns, piece_columns);
  const std::size_t pieces = divide_up(move.rows, piece_rows) * across;
  const std::size_t runs = std::min<std::size_t>(
      move.split.blocks, divide_up(move.rows * move.columns * element * targets.count, kBytesPerThread));
  share_out(runs, move.split.blocks, [&](std::size_t run) {
    const Rows own = rows_of(pieces, static_cast<int>(run), static_cast<int>(runs));
    for (std::size_t piece = own.first; piece < own.first + own.count; ++piece) {
      const std::size_t row = piece / across * piece_rows;
      const std::size_t column = piece % across * piece_columns;
      const Rows rows{row, std::min(piece_rows, move.rows - row)};
      const Rows columns{column, std::min(piece_columns, move.columns - column)};
      auto* first = static_cast<std::byte*>(targets.first) + (((row * targets.leading) + column) * element);
      write(rows, columns, first);
      for (int target = 1; target < targets.count; ++target) {
        for (std::size_t at = 0; at < rows.count * targets.leading * element; at += targets.leading * element)
          std::memcpy(first + (target * targets.stride_bytes) + at, first + at, columns.count * element);
      }
    }
  });
}

}  // namespace

/// With AVX2 oneDNN has no instructions that the panels lack, and it measures slower.
bool suits_dnnl(DataType type) {
  constexpr std::size_t kAvx2Lanes = 8;
  return kernels_for(type).lanes != kAvx2Lanes && dnnl_packs(type);
}

const CpuGemm& gemm_of_weights(DataType type) { return suits_dnnl(type) ? dnnl_gemm() : panel_gemm(); }

void perform(const Packing& packing, int threads) {
  share_out(divide_up(packing.n, kStripColumns), threads, [&](std::size_t strip) {
    const Rows columns = part_of({0, packing.n}, strip * kStripColumns, kStripColumns);
    gemm_of_weights(packing.type)
        .pack(packing.type, packing.k, columns.count, offset(packing.b, 0, columns.first, packing.type),
              packing.strips + (strip * packing.strip_bytes));
  });
}

void perform(const Product& product, int threads) {
  const CpuGemm& gemm = gemm_for(product);
  const PartShape shape = part_shape_for(product);
  const std::size_t strips = divide_up(product.n, kStripColumns);
  std::size_t down = divide_up(product.m, shape.rows);
  std::size_t across = divide_up(strips, shape.strips);
  // Every thread gets several parts, so that they finish together.
  const std::size_t wanted = threads > 1 ? std::size_t{4} * threads : 1;
  across = std::min(strips, std::max(across, divide_up(wanted, down)));
  if (across * down < static_cast<std::size_t>(threads))
    down = std::max(down, std::min(divide_up(threads, across), product.m / 6));
  // AMX multiplies 16 rows at a time.
  constexpr std::size_t kRowGrain = 16;
  const std::size_t even_rows = divide_up(product.m, down);
  const std::size_t rows = even_rows > 2 * kRowGrain ? detail::round_up(even_rows, kRowGrain) : even_rows;
  down = divide_up(product.m, rows);
  share_out(down * across, threads, [&](std::size_t index) {
    const Rows own = rows_of(strips, static_cast<int>(index / down), static_cast<int>(across));
    gemm.multiply(
        product.part({part_of({0, product.m}, index % down * rows, rows),
                      part_of({0, product.n}, own.first * kStripColumns, own.count * kStripColumns)}));
  });
}

void perform(const Sum& sum, int /*threads*/) {
  for_each_piece(
      sum, 1, sum.split.chunk_bytes / size_of(sum.type), [&](Rows row, Rows columns, std::byte* target) {
        kernels_for(sum.type).sum(sum.parts.from(row.first, columns.first), -1, nullptr,
                                  offset(sum.bias, columns.first, sum.type), target, columns.count);
      });
}

void perform(const Copy& copy, int /*threads*/) {
  constexpr std::size_t kSquare = 64;
  const std::size_t element = size_of(copy.type);
  const MatrixIn whole{copy.source, copy.source_leading, copy.source_transposed};
  for_each_piece(
      copy, whole.transposed ? kSquare : 1, whole.transposed ? kSquare : copy.split.chunk_bytes / element,
      [&](Rows rows, Rows columns, std::byte* target) {
        const auto* source =
            static_cast<const std::byte*>(offset(whole, rows.first, columns.first, copy.type).data);
        if (whole.transposed) {
          kernels_for(copy.type).transpose({source, whole.leading, columns.count, rows.count}, target,
                                           copy.targets.leading);
        } else {
          std::memcpy(target, source, columns.count * element);
        }
      });
}

}  // namespace symra::fused
