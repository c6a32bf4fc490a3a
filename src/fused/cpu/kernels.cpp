// Highway compiles this file once per instruction set.
#include "fused/cpu/kernels.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "cpu/vector_targets.hpp"
#include "symra/kernel/detail/ordering.hpp"
#include "symra/kernel/detail/sizes.hpp"

#define HWY_TARGET_INCLUDE "fused/cpu/kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/vector_codec.hpp"

HWY_BEFORE_NAMESPACE();
namespace symra::fused::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Vec = hn::Vec<Floats>;
constexpr std::size_t kLanes = hn::MaxLanes(Floats());
constexpr std::size_t kPanelColumns = 2 * kLanes;
constexpr std::size_t kLineBytes = 64;
/// How far ahead the rows of an operand are fetched.
constexpr std::size_t kRowsAhead = 8;

#if SYMRA_HAS_VECTORS

using detail::HWY_NAMESPACE::Codec;

template <class T>
constexpr bool kSplitsEvenFromOdd = std::same_as<T, BFloat16>;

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
struct Codec {
  static HWY_INLINE void load(const T* from, Vec& first, Vec& second) {
    float wide[kPanelColumns];
    for (std::size_t i = 0; i < kPanelColumns; ++i) wide[i] = static_cast<float>(from[i]);
    first = hn::LoadU(Floats(), wide);
    second = hn::LoadU(Floats(), wide + kLanes);
  }
  static HWY_INLINE void store(Vec first, Vec second, T* to) {
    float wide[kPanelColumns];
    hn::StoreU(first, Floats(), wide);
    hn::StoreU(second, Floats(), wide + kLanes);
    for (std::size_t i = 0; i < kPanelColumns; ++i) to[i] = T(wide[i]);
  }
};

template <class T>
constexpr bool kSplitsEvenFromOdd = false;

template <class T>
struct Square {
  static constexpr std::size_t kSide = 1;

  static void transpose(const T* source, std::size_t /*source_leading*/, T* target,
                        std::size_t /*target_leading*/) {
    *target = *source;
  }
};

#endif

/// Loads floats into the lanes where T's codec has the same elements.
template <class T>
HWY_INLINE void load_floats(const float* from, Vec& first, Vec& second) {
  kSplitsEvenFromOdd<T> ? hn::LoadInterleaved2(Floats(), from, first, second)
                        : Codec<float>::load(from, first, second);
}

template <class T>
HWY_INLINE void store_floats(Vec first, Vec second, float* to) {
  kSplitsEvenFromOdd<T> ? hn::StoreInterleaved2(first, second, Floats(), to)
                        : Codec<float>::store(first, second, to);
}

constexpr std::size_t kMostRows = 6;

/// The panels that are multiplied together: as many as the registers hold sums for.
constexpr std::size_t panels_for(std::size_t rows) {
  constexpr bool kHas32Registers = HWY_ARCH_ARM_A64 || HWY_MAX_BYTES >= 64;
  return rows == 1 ? 4 : rows == 2 ? (kHas32Registers ? 4 : 2) : kHas32Registers ? 2 : 1;
}

/// Memory that a pass fetches ahead of its use: a line from each of `streams`, every kStride steps.
struct Lookahead {
  static constexpr std::size_t kStride = 8;

  const std::byte* first;
  std::size_t streams;
  std::size_t stream_bytes;
};

template <class T>
HWY_INLINE void deliver(Vec first, Vec second, const BlockTarget& target, std::size_t column, std::byte* to) {
  if (!target.is_rounded) return store_floats<T>(first, second, reinterpret_cast<float*>(to));
  Vec bias[2] = {hn::Zero(Floats()), hn::Zero(Floats())};
  if (target.bias != nullptr) Codec<T>::load(static_cast<const T*>(target.bias) + column, bias[0], bias[1]);
  Codec<T>::store(hn::Add(first, bias[0]), hn::Add(second, bias[1]), reinterpret_cast<T*>(to));
}

/// One pass down some panels, with the sums of a few rows in registers.
template <class T, std::size_t kRows>
HWY_NOINLINE void multiply_rows(const BlockProduct& product, std::size_t first_row, std::size_t first_column,
                                Lookahead ahead) {
  constexpr std::size_t kPanels = panels_for(kRows);
  const std::size_t depth = product.depth;
  const float* a = product.a + (first_row * kWideLeading);
  const T* b = reinterpret_cast<const T*>(product.panels) + (first_column * depth);
  const BlockTarget target = product.sums;
  const std::size_t element = target.is_rounded ? sizeof(T) : sizeof(float);
  const auto out = [&](std::size_t row, std::size_t panel) {
    const std::size_t index = ((first_row + row) * target.leading) + first_column + (panel * kPanelColumns);
    return static_cast<std::byte*>(target.data) + (index * element);
  };
  Vec sums[kRows][kPanels][2];
#pragma GCC unroll 8
  for (std::size_t row = 0; row < kRows; ++row) {
#pragma GCC unroll 8
    for (std::size_t panel = 0; panel < kPanels; ++panel) {
      sums[row][panel][0] = sums[row][panel][1] = hn::Zero(Floats());
      __builtin_prefetch(out(row, panel), 1, 2);
    }
  }
  const auto step = [&](std::size_t k) HWY_ATTR __attribute__((always_inline)) {
#pragma GCC unroll 8
    for (std::size_t panel = 0; panel < kPanels; ++panel) {
      Vec first;
      Vec second;
      Codec<T>::load(b + (((panel * depth) + k) * kPanelColumns), first, second);
#pragma GCC unroll 8
      for (std::size_t row = 0; row < kRows; ++row) {
        const Vec factor = hn::Set(Floats(), a[(row * kWideLeading) + k]);
        sums[row][panel][0] = hn::MulAdd(factor, first, sums[row][panel][0]);
        sums[row][panel][1] = hn::MulAdd(factor, second, sums[row][panel][1]);
      }
    }
  };
  for (std::size_t k = 0; k < depth; ahead.first += kLineBytes) {
#pragma GCC unroll 1
    for (std::size_t stream = 0; stream < ahead.streams; ++stream)
      __builtin_prefetch(ahead.first + (stream * ahead.stream_bytes), 0, 2);
    const std::size_t end = std::min(k + Lookahead::kStride, depth);
#pragma GCC unroll 1
    for (; k < end; ++k) step(k);
  }
  const std::size_t earlier_leading = product.earlier_leading;
  const float* earlier = product.earlier;
  if (earlier != nullptr) earlier += (first_row * earlier_leading) + first_column;
#pragma GCC unroll 8
  for (std::size_t row = 0; row < kRows; ++row) {
#pragma GCC unroll 8
    for (std::size_t panel = 0; panel < kPanels; ++panel) {
      Vec first = hn::Zero(Floats());
      Vec second = first;
      if (earlier != nullptr)
        load_floats<T>(earlier + (row * earlier_leading) + (panel * kPanelColumns), first, second);
      deliver<T>(hn::Add(first, sums[row][panel][0]), hn::Add(second, sums[row][panel][1]), target,
                 first_column + (panel * kPanelColumns), out(row, panel));
    }
  }
}

template <class T>
void multiply(const BlockProduct& product) {
  constexpr std::array kByRows{multiply_rows<T, 1>, multiply_rows<T, 2>, multiply_rows<T, 3>,
                               multiply_rows<T, 4>, multiply_rows<T, 5>, multiply_rows<T, kMostRows>};
  // Passes get nearly equal numbers of rows, since a pass of one or two would wait for its own sums.
  const std::size_t passes = detail::divide_up(product.rows, kMostRows);
  const std::size_t fewest = product.rows / passes;
  const std::size_t longer_passes = product.rows % passes;
  const std::size_t columns = panels_for(fewest) * kPanelColumns;
  // A single pass down several panels is as many streams, which the processor fetches best by itself.
  const bool looks_ahead = passes > 1 || columns == kPanelColumns;
  const std::size_t streams = looks_ahead ? columns * sizeof(T) * Lookahead::kStride / kLineBytes : 0;
  const std::size_t stream_bytes = product.depth * kLineBytes / Lookahead::kStride;
  for (std::size_t column = 0; column < product.columns; column += columns) {
    // Between them, the passes fetch the panels that come next.
    Lookahead ahead{product.panels + ((column + columns) * product.depth * sizeof(T)), 0, stream_bytes};
    for (std::size_t pass = 0, row = 0; pass < passes; ++pass, ahead.first += ahead.streams * stream_bytes) {
      const std::size_t rows = fewest + (pass < longer_passes ? 1 : 0);
      ahead.streams = (streams / passes) + (pass < streams % passes ? 1 : 0);
      kByRows[rows - 1](product, row, column, ahead);
      row += rows;
    }
  }
}

/// Where B is used in place, it is read in this many parts side by side: several streams fetch faster than
/// one.
constexpr std::size_t kStreams = 4;

/// Dot products of kRows rows of A with kStreams stored rows of B: row `first` of each of its parts.
template <class T, std::size_t kRows>
HWY_INLINE void dot_rows(const T* a, std::size_t a_leading, const Block2d& b, std::size_t first, float* sums,
                         std::size_t sums_leading) {
  const std::size_t part_rows = b.rows / kStreams;
  const T* streams[kStreams];
  Vec totals[kStreams][kRows];
  for (std::size_t stream = 0; stream < kStreams; ++stream) {
    streams[stream] = reinterpret_cast<const T*>(b.data) + ((first + (stream * part_rows)) * b.leading);
    for (Vec& total : totals[stream]) total = hn::Zero(Floats());
  }
  for (std::size_t k = 0; k < b.columns; k += kPanelColumns) {
    Vec left[kRows][2];
    for (std::size_t row = 0; row < kRows; ++row)
      Codec<T>::load(a + (row * a_leading) + k, left[row][0], left[row][1]);
#pragma GCC unroll 8
    for (std::size_t stream = 0; stream < kStreams; ++stream) {
      Vec right[2];
      Codec<T>::load(streams[stream] + k, right[0], right[1]);
      for (std::size_t row = 0; row < kRows; ++row) {
        totals[stream][row] =
            hn::MulAdd(left[row][1], right[1], hn::MulAdd(left[row][0], right[0], totals[stream][row]));
      }
    }
  }
#pragma GCC unroll 8
  for (std::size_t stream = 0; stream < kStreams; ++stream) {
    for (std::size_t row = 0; row < kRows; ++row)
      sums[(row * sums_leading) + first + (stream * part_rows)] =
          hn::GetLane(hn::SumOfLanes(Floats(), totals[stream][row]));
  }
}

template <class T>
void multiply_by_rows(const Block2d& a, const Block2d& b, float* sums, std::size_t sums_leading) {
  for (std::size_t first = 0; first < b.rows / kStreams; ++first) {
    for (std::size_t row = 0; row < a.rows; row += 2) {
      const T* left = reinterpret_cast<const T*>(a.data) + (row * a.leading);
      float* out = sums + (row * sums_leading);
      row + 1 < a.rows ? dot_rows<T, 2>(left, a.leading, b, first, out, sums_leading)
                       : dot_rows<T, 1>(left, a.leading, b, first, out, sums_leading);
    }
  }
}

/// Adds multiples of kStreams rows of B at a time to the sums.
template <class T>
void multiply_by_columns(const Block2d& a, const Block2d& b, float* sums, std::size_t sums_leading) {
  const auto [data, leading, depth, columns] = b;
  const std::size_t part_rows = depth / kStreams;
  for (std::size_t row = 0; row < a.rows; ++row) std::fill_n(sums + (row * sums_leading), columns, 0.0F);
  for (std::size_t k = 0; k < part_rows; ++k) {
    const T* right = reinterpret_cast<const T*>(data) + (k * leading);
    for (std::size_t row = 0; row < a.rows; ++row) {
      const T* left = reinterpret_cast<const T*>(a.data) + (row * a.leading) + k;
      float* out = sums + (row * sums_leading);
      Vec factors[kStreams];
      for (std::size_t i = 0; i < kStreams; ++i)
        factors[i] = hn::Set(Floats(), static_cast<float>(left[i * part_rows]));
      for (std::size_t column = 0; column < columns; column += kPanelColumns) {
        Vec totals[2];
        load_floats<T>(out + column, totals[0], totals[1]);
        for (std::size_t i = 0; i < kStreams; ++i) {
          Vec next[2];
          Codec<T>::load(right + (i * part_rows * leading) + column, next[0], next[1]);
          totals[0] = hn::MulAdd(factors[i], next[0], totals[0]);
          totals[1] = hn::MulAdd(factors[i], next[1], totals[1]);
        }
        store_floats<T>(totals[0], totals[1], out + column);
      }
    }
  }
}

template <class T>
void multiply_in_place(const Block2d& a, const Block2d& stored, bool transposed, float* sums,
                       std::size_t sums_leading) {
  transposed ? multiply_by_rows<T>(a, stored, sums, sums_leading)
             : multiply_by_columns<T>(a, stored, sums, sums_leading);
}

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
  constexpr std::size_t kPanelRowBytes = kPanelColumns * sizeof(T);
  for (std::size_t k = 0; k < depth; ++k) {
    const std::byte* from = stored.data + (k * stored.leading * sizeof(T));
    std::byte* to = panels + (k * kPanelRowBytes);
    for (std::size_t line = 0; line < columns * sizeof(T); line += kLineBytes)
      __builtin_prefetch(from + (kRowsAhead * stored.leading * sizeof(T)) + line);
    for (std::size_t column = 0; column < whole; column += kPanelColumns)
      std::memcpy(to + (column * column_bytes), from + (column * sizeof(T)), kPanelRowBytes);
    if (whole < columns)
      std::memcpy(to + (whole * column_bytes), from + (whole * sizeof(T)), (columns - whole) * sizeof(T));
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
void sum(const float* sources, int count, std::size_t stride, const std::byte* bias_bytes,
         std::byte* target_bytes, std::size_t columns) {
  const auto* bias = reinterpret_cast<const T*>(bias_bytes);
  auto* target = reinterpret_cast<T*>(target_bytes);
  std::size_t column = 0;
  for (; column + kPanelColumns <= columns; column += kPanelColumns) {
    Vec totals[2] = {hn::Zero(Floats()), hn::Zero(Floats())};
    Vec next[2];
    const auto add_next = [&]() HWY_ATTR {
      totals[0] = hn::Add(totals[0], next[0]);
      totals[1] = hn::Add(totals[1], next[1]);
    };
    for (int source = 0; source < count; ++source) {
      load_floats<T>(sources + (source * stride) + column, next[0], next[1]);
      add_next();
    }
    if (bias != nullptr) {
      Codec<T>::load(bias + column, next[0], next[1]);
      add_next();
    }
    Codec<T>::store(totals[0], totals[1], target + column);
  }
  for (; column < columns; ++column) {
    float total = 0;
    for (int source = 0; source < count; ++source) total += sources[(source * stride) + column];
    target[column] = T(bias != nullptr ? total + static_cast<float>(bias[column]) : total);
  }
}

template <class T>
Kernels kernels_of() {
  static_assert(kInPlaceGrain % kPanelColumns == 0 && kInPlaceGrain % kStreams == 0);
  static_assert(kBlockColumnGrain % (panels_for(1) * kPanelColumns) == 0);
  return {multiply<T>, multiply_in_place<T>,        pack<T>, transpose<T>, widen<T>,
          sum<T>,      hwy::TargetName(HWY_TARGET), kLanes};
}

std::array<Kernels, 3> make_kernels() {
  return {kernels_of<Float16>(), kernels_of<BFloat16>(), kernels_of<float>()};
}

}  // namespace
}  // namespace symra::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace symra::fused {

const Kernels& kernels_for(DataType type) {
  static const std::array<Kernels, 3> all = SYMRA_BEST_TARGET(make_kernels)();
  return all[static_cast<int>(type) - static_cast<int>(DataType::f16)];
}

}  // namespace symra::fused
#endif
