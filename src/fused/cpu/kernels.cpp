// Highway compiles this file once per instruction set.
#include "fused/cpu/kernels.hpp"

#include <array>

#include "cpu/vector_targets.hpp"

#define HWY_TARGET_INCLUDE "fused/cpu/kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "fused/cpu/loops/in_place.hpp"
#include "fused/cpu/loops/moves.hpp"
#include "fused/cpu/loops/panels.hpp"

HWY_BEFORE_NAMESPACE();
namespace symra::fused::HWY_NAMESPACE {
namespace {

template <class T>
Kernels kernels_of() {
  static_assert(kInPlaceGrain % kPanelColumns == 0 && kInPlaceGrain % kStreams == 0);
  static_assert(kBlockColumnGrain % (panels_for(1) * kPanelColumns) == 0);
  return {multiply<T>, pass_columns, multiply_in_place<T>,        pack<T>, transpose<T>,
          widen<T>,    sum<T>,       hwy::TargetName(HWY_TARGET), kLanes};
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
