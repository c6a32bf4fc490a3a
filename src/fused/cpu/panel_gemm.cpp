// A strip of weights is its blocks of panels, in the order in which they are multiplied. So one row of A
// reads the weights as one stream, and in their own type.
#include <algorithm>

#include "fused/cpu/gemm.hpp"
#include "fused/cpu/kernels.hpp"
#include "fused/cpu/scratch.hpp"

namespace symra::fused {
namespace {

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

  void multiply(const Product& part) const override {
    thread_local Scratch scratch;
    const std::size_t leading = detail::round_up(part.n, kBlockColumnGrain) + kBlockColumnGrain + kLineFloats;
    const Sums own{scratch.get<float>(part.m * leading), leading};
    if (part.weights == nullptr && part.m <= kFewRows && !part.a.transposed &&
        std::min(part.k, part.n) >= kInPlaceGrain) {
      multiply_in_place(part, own);
    } else if (part.n % kBlockColumnGrain == 0) {
      return multiply_panels(part, 0, own, kWritesC);
    } else {
      multiply_panels(part, 0, own);
    }
    finish(part, own.first, own.leading);
  }

 private:
  struct Sums {
    float* first;
    std::size_t leading;
  };

  static constexpr bool kWritesC = true;

  /// Goes on from the `partial` sums over the first `done` of K. The last block can write the result itself.
  void multiply_panels(const Product& part, std::size_t done, Sums partial, bool writes_c = false) const {
    for (; done < part.k; done += kBlockDepth) {
      const std::size_t depth = std::min(kBlockDepth, part.k - done);
      const float* a = widened(offset(part.a, 0, done, part.type), part.m, depth, part.type);
      for (std::size_t column = 0; column < part.n; column += kStripColumns) {
        const std::size_t columns = std::min(kStripColumns, part.n - column);
        const std::byte* panels =
            part.weights != nullptr
                ? strip_at(part, column) + strip_bytes(part.type, done)
                : packed(offset(part.b, done, column, part.type), depth, columns, part.type);
        BlockTarget target{partial.first + column, partial.leading};
        if (writes_c && done + depth == part.k) {
          target = {offset(part.c, 0, column, part.c_type).data, part.c.leading, part.c_type == part.type,
                    offset(part.bias, column, part.type)};
        }
        const float* earlier = done != 0 ? partial.first + column : nullptr;
        kernels_for(part.type).multiply(
            {a, part.m, depth, panels, columns, earlier, partial.leading, target});
      }
    }
  }

  /// Packing B would take longer than multiplying it by a few rows, so only its ragged edges are packed.
  void multiply_in_place(const Product& part, Sums sums) const {
    const std::size_t k = part.k / kInPlaceGrain * kInPlaceGrain;
    const std::size_t n = part.n / kInPlaceGrain * kInPlaceGrain;
    kernels_for(part.type).multiply_in_place(stored_block(part.a, part.m, k), stored_block(part.b, k, n),
                                             part.b.transposed, sums.first, sums.leading);
    multiply_panels(part.part({0, part.m}, 0, n), k, sums);
    if (n < part.n) multiply_panels(part.part({0, part.m}, n, part.n - n), 0, {sums.first + n, sums.leading});
  }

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
