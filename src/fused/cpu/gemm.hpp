// A way to multiply on one core. The engine gives each of its threads a part of a product.
#pragma once

#include <memory>
#include <string>

#include "fused/engine.hpp"

namespace symra::fused {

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
  /// Writes the part's fp32 sums, without the bias, to rows `leading` apart. That is a multiple of a strip.
  virtual void multiply(const Product& part, float* sums, std::size_t leading) const = 0;
};

/// Symra's own, for any type and processor. It widens 16-bit weights in registers.
const CpuGemm& panel_gemm();

/// oneDNN's, where it is the faster: null if it has no kernels of that kind here, or this build lacks it.
const CpuGemm* dnnl_gemm(DataType type, bool prepared);
/// Its version, or that it is missing.
std::string describe_dnnl();

inline const std::byte* strip_at(const Product& part, std::size_t column) {
  return static_cast<const std::byte*>(part.weights->memory.get()) +
         ((part.first_column + column) / kStripColumns * part.weights->stride);
}

}  // namespace symra::fused
