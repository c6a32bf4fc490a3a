// How the floating-point types enter and leave vectors. Highway includes this once per instruction set.
#if defined(SYMRA_VECTOR_CODEC) == defined(HWY_TARGET_TOGGLE)
#ifdef SYMRA_VECTOR_CODEC
#undef SYMRA_VECTOR_CODEC
#else
#define SYMRA_VECTOR_CODEC
#endif

#include <hwy/highway.h>

#include "cpu/vector_targets.hpp"
#include "symra/float16.hpp"

HWY_BEFORE_NAMESPACE();
namespace symra::detail::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

#if SYMRA_HAS_VECTORS

/// Loads and stores two vectors of accumulators at a time.
template <class T>
struct Codec {
  using Tag = hn::ScalableTag<T>;
  using Vec = hn::Vec<Tag>;
  static constexpr std::size_t kLanes = hn::MaxLanes(Tag());

  static HWY_INLINE void load(const T* from, Vec& first, Vec& second) {
    first = hn::LoadU(Tag(), from);
    second = hn::LoadU(Tag(), from + kLanes);
  }
  static HWY_INLINE void store(Vec first, Vec second, T* to) {
    hn::StoreU(first, Tag(), to);
    hn::StoreU(second, Tag(), to + kLanes);
  }
};

template <>
struct Codec<Float16> : Codec<float> {
  using Narrow = hn::Rebind<hwy::float16_t, Tag>;

  static HWY_INLINE void load(const Float16* from, Vec& first, Vec& second) {
    const auto* halves = reinterpret_cast<const hwy::float16_t*>(from);
    first = hn::PromoteTo(Tag(), hn::LoadU(Narrow(), halves));
    second = hn::PromoteTo(Tag(), hn::LoadU(Narrow(), halves + kLanes));
  }
  static HWY_INLINE void store(Vec first, Vec second, Float16* to) {
    auto* halves = reinterpret_cast<hwy::float16_t*>(to);
    hn::StoreU(hn::DemoteTo(Narrow(), first), Narrow(), halves);
    hn::StoreU(hn::DemoteTo(Narrow(), second), Narrow(), halves + kLanes);
  }
};

/// The even elements go to one vector and the odd to the other, which needs no shuffle. The rounding is done
/// here because Highway's own conversion truncates in some versions.
template <>
struct Codec<BFloat16> : Codec<float> {
  using Words = hn::RebindToUnsigned<Tag>;

  static HWY_INLINE void load(const BFloat16* from, Vec& even, Vec& odd) {
    const auto pairs = hn::BitCast(Words(), hn::LoadU(Halves(), &from->bits));
    even = hn::BitCast(Tag(), hn::ShiftLeft<16>(pairs));
    odd = hn::BitCast(Tag(), hn::And(pairs, hn::Set(Words(), 0xffff'0000U)));
  }
  /// Every quiet NaN, which is all that arithmetic gives, becomes the one that BFloat16 makes.
  static HWY_INLINE void store(Vec even, Vec odd, BFloat16* to) {
    const auto even_words = hn::BitCast(Words(), even);
    const auto odd_words = hn::BitCast(Words(), odd);
    const auto kept = interleave(hn::ShiftRight<16>(even_words), odd_words);
    const auto dropped = interleave(even_words, hn::ShiftLeft<16>(odd_words));
    // The carry out of dropped + 0x7fff + the lowest kept bit, which rounds to nearest even.
    const auto bias = hn::Or(hn::And(kept, hn::Set(Halves(), 1)), hn::Set(Halves(), 0x7ffe));
    const auto rounded = hn::Add(kept, hn::ShiftRight<15>(hn::AverageRound(dropped, bias)));
    const auto nan = hn::Set(Halves(), 0x7fff);
    const auto is_nan = hn::Gt(hn::BitCast(Signed(), hn::And(kept, nan)), hn::Set(Signed(), 0x7f80));
    hn::StoreU(hn::IfThenElse(hn::RebindMask(Halves(), is_nan), nan, rounded), Halves(), &to->bits);
  }

 private:
  using Halves = hn::ScalableTag<std::uint16_t>;
  using Signed = hn::RebindToSigned<Halves>;

  /// The low halves of `low` with the high halves of `high`.
  static HWY_INLINE hn::Vec<Halves> interleave(hn::Vec<Words> low, hn::Vec<Words> high) {
    return hn::OddEven(hn::BitCast(Halves(), high), hn::BitCast(Halves(), low));
  }
};

#endif

}  // namespace symra::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
