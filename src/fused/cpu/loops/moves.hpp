// The loops that rearrange, widen or add up blocks.
#if defined(SYMRA_LOOPS_MOVES) == defined(HWY_TARGET_TOGGLE)
#ifdef SYMRA_LOOPS_MOVES
#undef SYMRA_LOOPS_MOVES
#else
#define SYMRA_LOOPS_MOVES
#endif

#include <algorithm>
#include <cstring>

#include "fused/cpu/loops/pairs.hpp"
#include "symra/kernel/detail/ordering.hpp"
#include "symra/kernel/detail/sizes.hpp"

HWY_BEFORE_NAMESPACE();
namespace symra::fused::HWY_NAMESPACE {

/// How far ahead the rows of an operand are fetched.
inline constexpr std::size_t kRowsAhead = 8;

#if SYMRA_HAS_VECTORS

/// Transposes a square of 16 bytes by as many rows: zipping its halves, repeated, does that.
template <class T>
struct Square {
  using Word = detail::Bits<sizeof(T)>;
  static constexpr std::size_t kSide = 16 / sizeof(T);

  static HWY_INLINE void transpose(const T* source, std::size_t source_leading, T* target,
                                   std::size_t target_leading) {
    const hn::Full128<Word> tag;
    hn::Vec<decltype(tag)> rows[kSide];
    hn::Vec<decltype(tag)> zipped[kSide];
    for (std::size_t row = 0; row < kSide; ++row)
      rows[row] = hn::LoadU(tag, reinterpret_cast<const Word*>(source + (row * source_leading)));
    for (std::size_t span = 1; span < kSide; span *= 2) {
      for (std::size_t row = 0; row < kSide / 2; ++row) {
        zipped[2 * row] = hn::InterleaveLower(tag, rows[row], rows[row + (kSide / 2)]);
        zipped[(2 * row) + 1] = hn::InterleaveUpper(tag, rows[row], rows[row + (kSide / 2)]);
      }
      for (std::size_t row = 0; row < kSide; ++row) rows[row] = zipped[row];
    }
    for (std::size_t row = 0; row < kSide; ++row)
      hn::StoreU(rows[row], tag, reinterpret_cast<Word*>(target + (row * target_leading)));
  }
};

#else

template <class T>
struct Square {
  static constexpr std::size_t kSide = 1;

  static void transpose(const T* source, std::size_t /*source_leading*/, T* target,
                        std::size_t /*target_leading*/) {
    *target = *source;
  }
};

#endif

template <class T>
void transpose(const Block2d& block, std::byte* target_bytes, std::size_t target_leading) {
  constexpr std::size_t kSide = Square<T>::kSide;
  const auto* source = reinterpret_cast<const T*>(block.data);
  auto* target = reinterpret_cast<T*>(target_bytes);
  const auto [data, leading, rows, columns] = block;
  const std::size_t whole_rows = rows / kSide * kSide;
  const std::size_t whole_columns = columns / kSide * kSide;
  for (std::size_t row = 0; row < whole_rows; row += kSide) {
    for (std::size_t column = 0; column < whole_columns; column += kSide) {
      // The rows are too short for the processor to see them coming. Four squares span a line.
      const T* later = source + ((row + kRowsAhead + (column / kSide % 4 * kSide / 4)) * leading) + column;
      for (std::size_t i = 0; i < kSide / 4; ++i) __builtin_prefetch(later + (i * leading));
      Square<T>::transpose(source + (row * leading) + column, leading,
                           target + (column * target_leading) + row, target_leading);
    }
  }
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t column = row < whole_rows ? whole_columns : 0; column < columns; ++column)
      target[(column * target_leading) + row] = source[(row * leading) + column];
  }
}

template <class T>
void pack(const Block2d& stored, bool transposed, std::byte* panels) {
  const std::size_t depth = transposed ? stored.columns : stored.rows;
  const std::size_t columns = transposed ? stored.rows : stored.columns;
  const std::size_t whole = columns / kPanelColumns * kPanelColumns;
  const std::size_t column_bytes = depth * sizeof(T);
  std::memset(panels + (whole * column_bytes), 0,
              (detail::round_up(columns, kBlockColumnGrain) - whole) * column_bytes);
  if (transposed) {
    for (std::size_t column = 0; column < columns; column += kPanelColumns) {
      transpose<T>({stored.data + (column * stored.leading * sizeof(T)), stored.leading,
                    std::min(kPanelColumns, columns - column), depth},
                   panels + (column * column_bytes), kPanelColumns);
    }
    return;
  }
  // A few rows at a time, since the same row of every panel falls into the same set of the cache.
  const std::size_t row_bytes = stored.leading * sizeof(T);
  constexpr std::size_t kPanelRowBytes = kPanelColumns * sizeof(T);
  for (std::size_t first = 0; first < depth; first += kRowsAhead) {
    const std::size_t end = std::min(first + kRowsAhead, depth);
    const auto copy_rows = [&](std::size_t column, std::size_t bytes) SYMRA_IN_LOOP {
      for (std::size_t k = first; k < end; ++k) {
        const std::byte* from = stored.data + (k * row_bytes) + (column * sizeof(T));
        __builtin_prefetch(from + (kRowsAhead * row_bytes), 0, 2);
        std::memcpy(panels + (column * column_bytes) + (k * kPanelRowBytes), from, bytes);
      }
    };
    for (std::size_t column = 0; column < whole; column += kPanelColumns) copy_rows(column, kPanelRowBytes);
    if (whole < columns) copy_rows(whole, (columns - whole) * sizeof(T));
  }
}

template <class T>
void widen(const Block2d& block, float* target, std::size_t target_leading) {
  const auto [data, leading, rows, columns] = block;
  const auto* source = reinterpret_cast<const T*>(data);
  for (std::size_t row = 0; row < rows; ++row, source += leading, target += target_leading) {
    std::size_t column = 0;
    for (; column + kPanelColumns <= columns; column += kPanelColumns) {
      Vec first;
      Vec second;
      Codec<T>::load(source + column, first, second);
      store_floats<T>(first, second, target + column);
    }
    for (; column < columns; ++column) target[column] = static_cast<float>(source[column]);
  }
}

template <class T>
void sum(const Parts& parts, int own, const float* own_sums, const void* bias_values, void* target_values,
         std::size_t columns) {
  const auto* bias = static_cast<const T*>(bias_values);
  auto* target = static_cast<T*>(target_values);
  constexpr std::size_t kAhead = 256;  // After these the processor has seen the streams.
  fetch_rows<false>(parts.first, parts.stride * sizeof(float), parts.count,
                    std::min(columns, kAhead) * sizeof(float));
  std::size_t column = 0;
  for (; column + kPanelColumns <= columns; column += kPanelColumns) {
    Vec first = hn::Zero(Floats());
    Vec second = first;
    if (own_sums != nullptr) load_floats<T>(own_sums + column, first, second);
    if (parts.count != 0) add_up<T>(parts.from(0, column), own, first, second);
    if (bias != nullptr) add_bias(bias + column, first, second);
    Codec<T>::store(first, second, target + column);
  }
  for (; column < columns; ++column) {
    float total = parts.count == 0 && own_sums != nullptr ? own_sums[column] : 0;
    for (int part = 0; part < parts.count; ++part)
      total += part == own ? own_sums[column] : parts.first[(part * parts.stride) + column];
    target[column] = T(bias != nullptr ? total + static_cast<float>(bias[column]) : total);
  }
}

}  // namespace symra::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
