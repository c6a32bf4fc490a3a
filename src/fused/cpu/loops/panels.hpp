// The product of some rows with a block of packed panels.
#if defined(SYMRA_LOOPS_PANELS) == defined(HWY_TARGET_TOGGLE)
#ifdef SYMRA_LOOPS_PANELS
#undef SYMRA_LOOPS_PANELS
#else
#define SYMRA_LOOPS_PANELS
#endif

#include <array>

#include "fused/cpu/loops/pairs.hpp"
#include "symra/kernel/detail/sizes.hpp"

HWY_BEFORE_NAMESPACE();
namespace symra::fused::HWY_NAMESPACE {

inline constexpr std::size_t kMostRows = 6;
inline constexpr bool kHas32Registers = HWY_ARCH_ARM_A64 || HWY_MAX_BYTES >= 64;

/// The panels that are multiplied together: as many as the registers hold sums for.
constexpr std::size_t panels_for(std::size_t rows) {
  return rows == 1 ? 4 : rows == 2 ? (kHas32Registers ? 4 : 2) : kHas32Registers ? 2 : 1;
}

/// Memory that a pass fetches ahead of its use: a line from each of `streams`, every kStride steps.
struct Lookahead {
  static constexpr std::size_t kStride = 8;
  static constexpr std::size_t stream_bytes(std::size_t depth) { return depth * kLineBytes / kStride; }

  const std::byte* first;
  std::size_t streams;
};

/// Starts on the peers' parts that a pass will add, and on the twin that it will write.
template <class T>
HWY_INLINE void fetch_parts(const BlockTarget& target, std::size_t row, std::size_t column, std::size_t rows,
                            std::size_t columns) {
  const Parts parts = target.parts.from(row, column);
  for (int part = 0; part < parts.count; ++part) {
    if (part != target.own_part)
      fetch_rows<false>(parts.first + (part * parts.stride), parts.leading * sizeof(float), rows,
                        columns * sizeof(float));
  }
  if (target.twin != nullptr) {
    fetch_rows<true>(static_cast<T*>(target.twin) + (row * target.twin_leading) + column,
                     target.twin_leading * sizeof(T), rows, columns * sizeof(T));
  }
}

HWY_INLINE void step_through(std::size_t depth, Lookahead ahead, auto step) {
  std::size_t k = 0;
  for (; k + Lookahead::kStride <= depth; ahead.first += kLineBytes) {
#pragma GCC unroll 1
    for (std::size_t stream = 0; stream < ahead.streams; ++stream)
      __builtin_prefetch(ahead.first + (stream * Lookahead::stream_bytes(depth)), 0, 2);
    // With few registers a step is too short for a turn of the loop. With many, two steps would spill.
#pragma GCC unroll 1
    for (const std::size_t end = k + Lookahead::kStride; k < end;) {
      step(k++);
      if constexpr (!kHas32Registers) step(k++);
    }
  }
#pragma GCC unroll 1
  for (; k < depth; ++k) step(k);
}

/// One pass down some panels, with the sums of a few rows in registers.
template <class T, std::size_t kRows>
HWY_NOINLINE void multiply_rows(const BlockProduct& product, std::size_t first_row, std::size_t first_column,
                                Lookahead ahead) {
  constexpr std::size_t kPanels = panels_for(kRows);
  const std::size_t depth = product.depth;
  const float* a = product.a + (first_row * kWideLeading);
  const T* b = reinterpret_cast<const T*>(product.panels) + (first_column * depth);
  const BlockTarget& target = product.sums;
  const std::size_t element = target.is_rounded ? sizeof(T) : sizeof(float);
  const std::size_t row_bytes = target.leading * element;
  std::byte* out = static_cast<std::byte*>(target.data) + (first_row * row_bytes) + (first_column * element);
  fetch_rows<true>(out, row_bytes, kRows, kPanels * kPanelColumns * element);
  if (target.parts.count != 0)
    fetch_parts<T>(target, first_row, first_column, kRows, kPanels * kPanelColumns);

  Vec sums[kRows][kPanels][2];
  const auto for_each_pair = [&](auto body) SYMRA_IN_LOOP {
#pragma GCC unroll 8
    for (std::size_t row = 0; row < kRows; ++row) {
#pragma GCC unroll 8
      for (std::size_t panel = 0; panel < kPanels; ++panel)
        body(row, panel * kPanelColumns, sums[row][panel][0], sums[row][panel][1]);
    }
  };
  for_each_pair([](std::size_t, std::size_t, Vec& first, Vec& second)
                    SYMRA_IN_LOOP { first = second = hn::Zero(Floats()); });
  const auto step = [&](std::size_t k) SYMRA_IN_LOOP {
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
  step_through(depth, ahead, step);

  if (product.earlier != nullptr) {
    const std::size_t leading = product.earlier_leading;
    const float* earlier = product.earlier + (first_row * leading) + first_column;
    for_each_pair([&](std::size_t row, std::size_t column, Vec& first, Vec& second) SYMRA_IN_LOOP {
      Vec before[2];
      load_floats<T>(earlier + (row * leading) + column, before[0], before[1]);
      first = hn::Add(before[0], first);
      second = hn::Add(before[1], second);
    });
  }
  if (!target.is_rounded) {
    return for_each_pair([&](std::size_t row, std::size_t column, Vec& first, Vec& second) SYMRA_IN_LOOP {
      store_floats<T>(first, second, reinterpret_cast<float*>(out + (row * row_bytes)) + column);
    });
  }
  if (target.parts.count != 0) {
    const Parts parts = target.parts.from(first_row, first_column);
    for_each_pair([&](std::size_t row, std::size_t column, Vec& first, Vec& second)
                      SYMRA_IN_LOOP { add_up<T>(parts.from(row, column), target.own_part, first, second); });
  }
  if (target.bias != nullptr) {
    for_each_pair([&](std::size_t, std::size_t column, Vec& first, Vec& second) SYMRA_IN_LOOP {
      add_bias(static_cast<const T*>(target.bias) + first_column + column, first, second);
    });
  }
  const std::size_t twin_leading = target.twin_leading;
  T* twin = static_cast<T*>(target.twin);
  for_each_pair([&](std::size_t row, std::size_t column, Vec& first, Vec& second) SYMRA_IN_LOOP {
    T* to = reinterpret_cast<T*>(out + (row * row_bytes)) + column;
    Codec<T>::store(first, second, to);
    if (twin != nullptr)
      Codec<T>::store(first, second, twin + ((first_row + row) * twin_leading) + first_column + column);
  });
}

/// Passes get nearly equal numbers of rows, since a pass of one or two would wait for its own sums.
inline std::size_t passes_for(std::size_t rows) { return detail::divide_up(rows, kMostRows); }
inline std::size_t pass_columns(std::size_t rows) {
  return panels_for(rows / passes_for(rows)) * kPanelColumns;
}

template <class T>
void multiply(const BlockProduct& product) {
  constexpr std::array kByRows{multiply_rows<T, 1>, multiply_rows<T, 2>, multiply_rows<T, 3>,
                               multiply_rows<T, 4>, multiply_rows<T, 5>, multiply_rows<T, kMostRows>};
  const std::size_t passes = passes_for(product.rows);
  const std::size_t fewest = product.rows / passes;
  const std::size_t longer_passes = product.rows % passes;
  const std::size_t columns = pass_columns(product.rows);
  // A single pass down several panels is as many streams, which the processor fetches best by itself.
  const bool looks_ahead = passes > 1 || columns == kPanelColumns;
  const std::size_t streams = looks_ahead ? columns * sizeof(T) * Lookahead::kStride / kLineBytes : 0;
  const std::size_t stream_bytes = Lookahead::stream_bytes(product.depth);
  // All passes go down one panel while it is in the nearest cache. But a shallow product's time goes into
  // writing the sums, which is faster along their rows, so there each pass goes across all the panels.
  constexpr std::size_t kShallow = 256;
  const std::size_t width = product.depth <= kShallow ? detail::round_up(product.columns, columns) : columns;
  for (std::size_t first = 0; first < product.columns; first += width) {
    // Between them, the passes fetch the panels that come next.
    for (std::size_t pass = 0, row = 0, fetched = 0; pass < passes; ++pass) {
      const std::size_t rows = fewest + (pass < longer_passes ? 1 : 0);
      const std::size_t own_streams = (streams / passes) + (pass < streams % passes ? 1 : 0);
      for (std::size_t column = first; column < first + width; column += columns) {
        const std::byte* later = product.panels + ((column + width) * product.depth * sizeof(T));
        kByRows[rows - 1](product, row, column, {later + (fetched * stream_bytes), own_streams});
      }
      row += rows;
      fetched += own_streams;
    }
  }
}

}  // namespace symra::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
