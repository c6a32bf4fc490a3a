// The instruction sets that vector code is compiled for. Include it ahead of Highway.
#pragma once

// Below AVX2 there is no exact f16 conversion, and memory is the limit long before SVE would help.
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)

/// False while Highway compiles for a processor that has none of them.
#define SYMRA_HAS_VECTORS (HWY_TARGET <= HWY_AVX2 || (HWY_ARCH_ARM_A64 && HWY_TARGET < HWY_EMU128))

// The version of a function that suits this processor. Highway's own dispatch lives in its shared library,
// which in some versions spends milliseconds calibrating a timer whenever a process loads it.
#ifdef __x86_64__
#define SYMRA_BEST_TARGET(function)                                                      \
  [] {                                                                                   \
    const decltype(&HWY_STATIC_DISPATCH(function)) wide[] = {HWY_CHOOSE_AVX3(function),  \
                                                             HWY_CHOOSE_AVX2(function)}; \
    if (wide[0] != nullptr && __builtin_cpu_supports("x86-64-v4")) return wide[0];       \
    if (wide[1] != nullptr && __builtin_cpu_supports("x86-64-v3")) return wide[1];       \
    return &HWY_STATIC_DISPATCH(function);                                               \
  }()
#else
#define SYMRA_BEST_TARGET(function) HWY_STATIC_DISPATCH(function)
#endif
