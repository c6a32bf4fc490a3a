// How the CPU's threads share a product or a move. Each is done when its call returns.
#pragma once

#include "fused/cpu/gemm.hpp"

namespace symra::fused {

/// The ways to block a product that a plan's `tile` chooses from.
inline constexpr int kCpuTiles = 4;

[[nodiscard]] bool suits_dnnl(DataType type);
/// The GEMM whose layout prepared weights have.
[[nodiscard]] const CpuGemm& gemm_of_weights(DataType type);

/// Copies B into strips.
struct Packing {
  DataType type;
  std::size_t k;
  std::size_t n;
  MatrixIn b;
  std::byte* strips;
  std::size_t strip_bytes;
};

void perform(const Packing& packing, int threads);
void perform(const Product& product, int threads);
/// A move says itself how many threads share it.
void perform(const Sum& sum, int threads);
void perform(const Copy& copy, int threads);

}  // namespace symra::fused
