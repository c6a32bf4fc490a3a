// The loops all work on pairs of vectors of floats. Highway includes this folder once per instruction set.
#if defined(SYMRA_LOOPS_PAIRS) == defined(HWY_TARGET_TOGGLE)
#ifdef SYMRA_LOOPS_PAIRS
#undef SYMRA_LOOPS_PAIRS
#else
#define SYMRA_LOOPS_PAIRS
#endif

#include "cpu/vector_codec.hpp"
#include "fused/cpu/kernels.hpp"
#include "symra/kernel/detail/copy.hpp"

/// For a lambda whose vectors have to stay in registers.
#define SYMRA_IN_LOOP HWY_ATTR __attribute__((always_inline))

HWY_BEFORE_NAMESPACE();
namespace symra::fused::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Vec = hn::Vec<Floats>;
inline constexpr std::size_t kLanes = hn::MaxLanes(Floats());
inline constexpr std::size_t kPanelColumns = 2 * kLanes;
using detail::kLineBytes;

template <class T>
constexpr bool kSplitsEvenFromOdd = SYMRA_HAS_VECTORS && std::same_as<T, BFloat16>;

#if SYMRA_HAS_VECTORS

using detail::HWY_NAMESPACE::Codec;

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

/// Adds up the parts' first columns in their order. `first` and `second` come in as part `own`, if there is
/// such a part.
template <class T>
HWY_INLINE void add_up(const Parts& parts, int own, Vec& first, Vec& second) {
  Vec totals[2] = {hn::Zero(Floats()), hn::Zero(Floats())};
#pragma GCC unroll 1
  for (int part = 0; part < parts.count; ++part) {
    Vec next[2] = {first, second};
    if (part != own) load_floats<T>(parts.first + (part * parts.stride), next[0], next[1]);
    totals[0] = hn::Add(totals[0], next[0]);
    totals[1] = hn::Add(totals[1], next[1]);
  }
  first = totals[0];
  second = totals[1];
}

template <class T>
HWY_INLINE void add_bias(const T* bias, Vec& first, Vec& second) {
  Vec biases[2];
  Codec<T>::load(bias, biases[0], biases[1]);
  first = hn::Add(first, biases[0]);
  second = hn::Add(second, biases[1]);
}

template <bool kToWrite>
HWY_INLINE void fetch_rows(const void* first, std::size_t row_bytes, std::size_t rows, std::size_t bytes) {
  for (std::size_t line = 0; line < bytes; line += kLineBytes) {
    for (std::size_t row = 0; row < rows; ++row) {
      const std::byte* at = static_cast<const std::byte*>(first) + (row * row_bytes) + line;
      kToWrite ? detail::prefetch<true>(at, 1) : __builtin_prefetch(at, 0, 2);
    }
  }
}

}  // namespace symra::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
