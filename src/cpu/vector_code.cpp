// Highway compiles this file once per instruction set. Each loop computes exactly what arithmetic.hpp
// defines, and leaves to that file whatever has no vector form.
#include "cpu/vector_code.hpp"

#include <array>

#include "cpu/vector_targets.hpp"
#include "symra/kernel/collectives/arithmetic.hpp"

#define HWY_TARGET_INCLUDE "cpu/vector_code.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/vector_codec.hpp"

HWY_BEFORE_NAMESPACE();
namespace symra::detail::HWY_NAMESPACE {
namespace {

#if SYMRA_HAS_VECTORS

constexpr std::size_t kPrefetchBytes = 512;

/// Not Ne(), which is false for NaN in some versions.
template <class Vec>
HWY_INLINE auto is_nan(Vec value) {
  return hn::Not(hn::Eq(value, value));
}

/// No processor multiplies bytes, so the even and the odd ones each go through 16 bits.
template <class Vec>
HWY_INLINE Vec multiply(Vec a, Vec b) {
  if constexpr (sizeof(hn::TFromV<Vec>) == 1) {
    const hn::ScalableTag<std::uint16_t> pairs;
    const auto x = hn::BitCast(pairs, a);
    const auto y = hn::BitCast(pairs, b);
    const auto odd = hn::ShiftLeft<8>(hn::Mul(hn::ShiftRight<8>(x), hn::ShiftRight<8>(y)));
    return hn::BitCast(hn::DFromV<Vec>(), hn::Or(odd, hn::And(hn::Mul(x, y), hn::Set(pairs, 0xff))));
  } else {
    return hn::Mul(a, b);
  }
}

template <ReduceOp kOp, class Vec>
HWY_INLINE Vec combine_vectors(Vec a, Vec b) {
  constexpr bool kFloat = std::floating_point<hn::TFromV<Vec>>;
  if constexpr (kOp == ReduceOp::sum) return hn::Add(a, b);
  if constexpr (kOp == ReduceOp::product) return multiply(a, b);
  if constexpr (kOp == ReduceOp::min && kFloat) return hn::IfThenElse(hn::Or(hn::Lt(b, a), is_nan(b)), b, a);
  if constexpr (kOp == ReduceOp::max && kFloat) return hn::IfThenElse(hn::Or(hn::Lt(a, b), is_nan(b)), b, a);
  if constexpr (kOp == ReduceOp::min && !kFloat) return hn::Min(a, b);
  if constexpr (kOp == ReduceOp::max && !kFloat) return hn::Max(a, b);
  if constexpr (kOp == ReduceOp::bit_and) return hn::And(a, b);
  if constexpr (kOp == ReduceOp::bit_or) return hn::Or(a, b);
  if constexpr (kOp == ReduceOp::bit_xor) return hn::Xor(a, b);
}

/// Returns how many bytes it did.
template <class T, ReduceOp kOp>
HWY_NOINLINE std::size_t reduce_vectors(const std::byte* const* sources, int source_count, Span span,
                                        std::byte* target, bool average) {
  using Tag = typename Codec<T>::Tag;
  using Vec = typename Codec<T>::Vec;
  using A = Accumulator<T>;
  constexpr std::size_t kStep = 2 * Codec<T>::kLanes * sizeof(T);
  const auto finish = [&](Vec sum) HWY_ATTR {
    if constexpr (std::floating_point<A>) {
      if (average) sum = hn::Div(sum, hn::Set(Tag(), static_cast<A>(source_count)));
      if constexpr (!std::same_as<T, BFloat16>)
        sum = hn::IfThenElse(hn::Eq(sum, sum), sum, hn::Set(Tag(), canonical_nan<A>()));
    }
    return sum;
  };
  const std::byte* first = sources[0] + span.offset;
  const std::byte* second = sources[1] + span.offset;
  std::size_t done = 0;
  for (; done + kStep <= span.bytes; done += kStep) {
    Vec sums[2];
    Vec next[2];
    // The processor by itself asks too late for lines that a distant core holds.
    if (const std::size_t ahead = done + kPrefetchBytes; ahead < span.bytes) {
      hwy::Prefetch(first + ahead);
      hwy::Prefetch(second + ahead);
    }
    Codec<T>::load(reinterpret_cast<const T*>(first + done), sums[0], sums[1]);
    Codec<T>::load(reinterpret_cast<const T*>(second + done), next[0], next[1]);
    for (int source = 2;; ++source) {
      sums[0] = combine_vectors<kOp>(sums[0], next[0]);
      sums[1] = combine_vectors<kOp>(sums[1], next[1]);
      if (source == source_count) break;
      Codec<T>::load(reinterpret_cast<const T*>(sources[source] + span.offset + done), next[0], next[1]);
    }
    Codec<T>::store(finish(sums[0]), finish(sums[1]), reinterpret_cast<T*>(target + done));
  }
  return done;
}

template <class T>
HWY_INLINE std::size_t reduce_vectors(ReduceOp op, const std::byte* const* sources, int count, Span span,
                                      std::byte* target) {
  // Only comparisons depend on an integer's sign.
  using Plain = std::conditional_t<std::integral<T>, Bits<sizeof(T)>, T>;
  constexpr bool kMultiplies = !std::integral<T> || sizeof(T) < 8;
  if (op == ReduceOp::sum || (op == ReduceOp::average && !std::integral<T>)) {
    return reduce_vectors<Plain, ReduceOp::sum>(sources, count, span, target, op == ReduceOp::average);
  }
  if (op == ReduceOp::min) return reduce_vectors<T, ReduceOp::min>(sources, count, span, target, false);
  if (op == ReduceOp::max) return reduce_vectors<T, ReduceOp::max>(sources, count, span, target, false);
  if constexpr (kMultiplies) {
    if (op == ReduceOp::product)
      return reduce_vectors<Plain, ReduceOp::product>(sources, count, span, target, false);
  }
  using Byte = std::uint8_t;
  if (op == ReduceOp::bit_and)
    return reduce_vectors<Byte, ReduceOp::bit_and>(sources, count, span, target, false);
  if (op == ReduceOp::bit_or)
    return reduce_vectors<Byte, ReduceOp::bit_or>(sources, count, span, target, false);
  if (op == ReduceOp::bit_xor)
    return reduce_vectors<Byte, ReduceOp::bit_xor>(sources, count, span, target, false);
  return 0;
}

#else

template <class T>
std::size_t reduce_vectors(ReduceOp /*op*/, const std::byte* const* /*sources*/, int /*count*/, Span /*span*/,
                           std::byte* /*target*/) {
  return 0;
}

#endif

/// Goes on from `done` in whole units, and returns how far it got.
template <class T, class Unit>
HWY_INLINE std::size_t reduce_units(ReduceOp op, const std::byte* const* sources, int count, Span span,
                                    std::byte* target, std::size_t done) {
  for (; done + sizeof(Unit) <= span.bytes; done += sizeof(Unit)) {
    const Unit result = fold<T, Unit, 1>(op, count, [&](int source, Unit(&batch)[1]) {
      std::memcpy(batch, sources[source] + span.offset + done, sizeof(Unit));
    });
    std::memcpy(target + done, &result, sizeof result);
  }
  return done;
}

template <class T>
void reduce(ReduceOp op, const std::byte* const* sources, int count, Span span, std::byte* target) {
  using Short = std::array<std::uint64_t, 2>;
  std::size_t done = 0;
  const bool by_element = std::integral<T> && op == ReduceOp::average;
  if (span.bytes >= sizeof(Short) && !by_element) {
    done = reduce_vectors<T>(op, sources, count, span, target);
    done = reduce_units<T, Short>(op, sources, count, span, target, done);
  }
  reduce_units<T, T>(op, sources, count, span, target, done);
}

template <bool kStreams>
void copy_lines(std::byte* target, const std::byte* source, std::size_t bytes) {
  constexpr std::size_t kLine = 64;
  const hn::CappedTag<std::uint8_t, kLine> tag;
  std::size_t done = smaller((0 - address_of(target)) % kLine, bytes);
  if (done != 0) std::memcpy(target, source, done);
  for (; done + kLine <= bytes; done += kLine) {
    for (std::size_t at = done; at < done + kLine; at += hn::Lanes(tag)) {
      const auto vector = hn::LoadU(tag, reinterpret_cast<const std::uint8_t*>(source + at));
      auto* to = reinterpret_cast<std::uint8_t*>(target + at);
      kStreams ? hn::Stream(vector, tag, to) : hn::Store(vector, tag, to);
    }
  }
  if (done != bytes) std::memcpy(target + done, source + done, bytes - done);
}

VectorCode make_vector_code() {
  VectorCode code{
      hwy::TargetName(HWY_TARGET), copy_lines<false>, copy_lines<true>, [] { hwy::FlushStream(); }, {}};
  for (std::size_t type = 0; type < std::size(code.reduce); ++type) {
    code.reduce[type] = visit(static_cast<DataType>(type), [](auto zero) { return &reduce<decltype(zero)>; });
  }
  return code;
}

}  // namespace
}  // namespace symra::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace symra::detail {

VectorCode choose_vector_code() { return SYMRA_BEST_TARGET(make_vector_code)(); }

}  // namespace symra::detail
#endif
