// A strip of weights is its blocks of panels, in the order in which they are multiplied. So one row of A
// reads the weights as one stream, and in their own type.
#include <algorithm>

#include "fused/cpu/gemm.hpp"
#include "fused/cpu/kernels.hpp"
#include "fused/cpu/scratch.hpp"

namespace symra::fused {
namespace {

/// The memory of a block of `rows` x `columns`.
Block2d stored_block(const MatrixIn& matrix, std::size_t rows, std::size_t columns) {
  if (matrix.transposed) std::swap(rows, columns);
  return {static_cast<const std::byte*>(matrix.data), matrix.leading, rows, columns};
}

class PanelGemm final : public CpuGemm {
 public:
  [[nodiscard]] std::size_t strip_bytes(DataType type, std::size_t k) const override {
    return k * kStripColumns * size_of(type);
  }

  void pack(DataType type, std::size_t k, std::size_t columns, const MatrixIn& b,
            std::byte* strip) const override {
    for (std::size_t done = 0; done < k; done += kBlockDepth) {
      kernels_for(type).pack(stored_block(offset(b, done, 0, type), std::min(kBlockDepth, k - done), columns),
                             b.transposed, strip + strip_bytes(type, done));
    }
  }

  void multiply(const Product& part, float* sums, std::size_t leading) const override {
    for (std::size_t done = 0; done < part.k; done += kBlockDepth) {
      const std::size_t depth = std::min(kBlockDepth, part.k - done);
      const float* a = widened(offset(part.a, 0, done, part.type), part.m, depth, part.type);
      for (std::size_t column = 0; column < part.n; column += kStripColumns) {
        const std::size_t columns = std::min(kStripColumns, part.n - column);
        const std::byte* panels =
            part.weights != nullptr
                ? strip_at(part, column) + strip_bytes(part.type, done)
                : packed(offset(part.b, done, column, part.type), depth, columns, part.type);
        kernels_for(part.type).multiply(
            {a, part.m, depth, panels, columns, sums + column, leading, done != 0});
      }
    }
  }

 private:
  static const float* widened(const MatrixIn& a, std::size_t rows, std::size_t depth, DataType type) {
    thread_local Scratch upright;
    thread_local Scratch wide;
    const Kernels& kernels = kernels_for(type);
    Block2d block = stored_block(a, rows, depth);
    if (a.transposed) {
      auto* room = upright.get<std::byte>(rows * kWideLeading * size_of(type));
      kernels.transpose(block, room, kWideLeading);
      block = {room, kWideLeading, rows, depth};
    }
    auto* room = wide.get<float>(rows * kWideLeading);
    kernels.widen(block, room, kWideLeading);
    return room;
  }

  [[nodiscard]] const std::byte* packed(const MatrixIn& b, std::size_t depth, std::size_t columns,
                                        DataType type) const {
    thread_local Scratch panels;
    auto* room = panels.get<std::byte>(strip_bytes(type, depth));
    pack(type, depth, columns, b, room);
    return room;
  }
};

}  // namespace

const CpuGemm& panel_gemm() {
  static const PanelGemm gemm;
  return gemm;
}

}  // namespace symra::fused
