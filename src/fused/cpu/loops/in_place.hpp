// The product of a few rows with B as its caller stores it.
#if defined(SYMRA_LOOPS_IN_PLACE) == defined(HWY_TARGET_TOGGLE)
#ifdef SYMRA_LOOPS_IN_PLACE
#undef SYMRA_LOOPS_IN_PLACE
#else
#define SYMRA_LOOPS_IN_PLACE
#endif

#include <algorithm>

#include "fused/cpu/loops/pairs.hpp"

HWY_BEFORE_NAMESPACE();
namespace symra::fused::HWY_NAMESPACE {

/// Where B is used in place, it is read in this many parts side by side: several streams fetch faster than
/// one.
inline constexpr std::size_t kStreams = 4;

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

}  // namespace symra::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
