// A way to multiply on one core. The engine gives each of its threads a part of a product.
#pragma once

#include <cstring>
#include <string>

#include "fused/cpu/kernels.hpp"
#include "fused/product.hpp"

namespace symra::fused {

/// With up to this many rows, a product takes about as long as reading B.
inline constexpr std::size_t kFewRows = 8;

class CpuGemm {
 public:
  CpuGemm() = default;
  CpuGemm(const CpuGemm&) = delete;
  CpuGemm& operator=(const CpuGemm&) = delete;
  virtual ~CpuGemm() = default;

  /// What a strip of prepared weights takes.
  [[nodiscard]] virtual std::size_t strip_bytes(DataType type, std::size_t k) const = 0;
  /// Prepares up to kStripColumns columns of B.
  virtual void pack(DataType type, std::size_t k, std::size_t columns, const MatrixIn& b,
                    std::byte* strip) const = 0;
  virtual void multiply(const Product& part) const = 0;
};

/// Symra's own, for any type and processor. It widens 16-bit weights in registers.
const CpuGemm& panel_gemm();

/// oneDNN's. It leaves unprepared products that it has no fast kernel for to the other, as does a build
/// without it.
const CpuGemm& dnnl_gemm();
/// Whether oneDNN has kernels of its own for packed weights of this type, on this processor.
bool dnnl_packs(DataType type);
/// Such as "oneDNN 2.6"; empty if this build lacks it.
std::string dnnl_version_text();

/// The memory of a block of `rows` x `columns`.
inline Block2d stored_block(const MatrixIn& matrix, std::size_t rows, std::size_t columns) {
  if (matrix.transposed) std::swap(rows, columns);
  return {static_cast<const std::byte*>(matrix.data), matrix.leading, rows, columns};
}

/// Adds the peers' parts and the bias to a product's sums, and rounds them into its `c`.
inline void finish(const Product& part, const float* sums, std::size_t leading) {
  for (std::size_t row = 0; row < part.m; ++row) {
    void* c = offset(part.c, row, 0, part.c_type).data;
    kernels_for(part.c_type)
        .sum(part.parts.from(row, 0), part.own_part, sums + (row * leading), part.bias, c, part.n);
    if (part.twin.data != nullptr)
      std::memcpy(offset(part.twin, row, 0, part.c_type).data, c, part.n * size_of(part.c_type));
  }
}

}  // namespace symra::fused
