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
    const std::size_t leading = detail::round_up(part.n, kBlockColumnGrain) + kLineFloats;
    const Sums own{scratch.get<float>(part.m * leading), leading};
    if (!part.is_prepared() && part.m <= kFewRows && std::min(part.k, part.n) >= kInPlaceGrain &&
        (!part.a.transposed || part.k <= kLongestUprightRow)) {
      multiply_in_place(part, own);
    } else {
      multiply_panels(part, 0, own);
    }
  }

 private:
  struct Sums {
    float* first;
    std::size_t leading;
  };

  static constexpr std::size_t kLongestUprightRow = 1 << 16;

  /// Goes on from the `partial` sums over the first `done` of K.
  void multiply_panels(const Product& part, std::size_t done, Sums partial) const {
    for (; done < part.k; done += kBlockDepth) {
      const std::size_t depth = std::min(kBlockDepth, part.k - done);
      const float* a = widened(offset(part.a, 0, done, part.type), part.m, depth, part.type);
      for (std::size_t column = 0; column < part.n; column += kStripColumns) {
        const Product strip = part.part({{0, part.m}, part_of({0, part.n}, column, kStripColumns)});
        const std::byte* panels =
            strip.is_prepared() ? strip.strips + strip_bytes(part.type, done)
                                : packed(offset(strip.b, done, 0, part.type), depth, strip.n, part.type);
        float* sums = partial.first + column;
        multiply_block(strip,
                       {a,
                        part.m,
                        depth,
                        panels,
                        strip.n,
                        done != 0 ? sums : nullptr,
                        partial.leading,
                        {sums, partial.leading}},
                       done + depth == part.k);
      }
    }
  }

  /// The last block's passes write c themselves, except for one that would overshoot it.
  static void multiply_block(const Product& strip, BlockProduct block, bool is_last) {
    const Kernels& kernels = kernels_for(strip.type);
    if (!is_last) return kernels.multiply(block);
    const Sums partial{static_cast<float*>(block.sums.data), block.sums.leading};
    const std::size_t whole = strip.n - (strip.n % kernels.pass_columns(strip.m));
    block.columns = whole;
    block.sums = {strip.c.data,   strip.c.leading, strip.c_type == strip.type, strip.bias, strip.parts,
                  strip.own_part, strip.twin.data, strip.twin.leading};
    kernels.multiply(block);
    if (whole == strip.n) return;
    block.panels += whole * block.depth * size_of(strip.type);
    block.columns = strip.n - whole;
    if (block.earlier != nullptr) block.earlier += whole;
    block.sums = {partial.first + whole, partial.leading};
    kernels.multiply(block);
    finish(strip.part({{0, strip.m}, {whole, block.columns}}), partial.first + whole, partial.leading);
  }

  /// Packing B would take longer than multiplying it by a few rows, so only its ragged edges are packed.
  void multiply_in_place(const Product& part, Sums sums) const {
    const std::size_t k = part.k / kInPlaceGrain * kInPlaceGrain;
    const std::size_t n = part.n / kInPlaceGrain * kInPlaceGrain;
    kernels_for(part.type).multiply_in_place(upright(part.a, part.m, k, part.type),
                                             stored_block(part.b, k, n), part.b.transposed, sums.first,
                                             sums.leading);
    const Product whole_grains = part.part({{0, part.m}, {0, n}});
    k < part.k ? multiply_panels(whole_grains, k, sums) : finish(whole_grains, sums.first, sums.leading);
    if (n < part.n) multiply_panels(part.part({{0, part.m}, {n, part.n - n}}), 0, sums);
  }

  /// Valid until the next call.
  static Block2d upright(const MatrixIn& a, std::size_t rows, std::size_t depth, DataType type) {
    if (!a.transposed) return stored_block(a, rows, depth);
    thread_local Scratch scratch;
    const std::size_t leading = depth + kLineFloats;
    auto* room = scratch.get<std::byte>(rows * leading * size_of(type));
    kernels_for(type).transpose(stored_block(a, rows, depth), room, leading);
    return {room, leading, rows, depth};
  }

  static const float* widened(const MatrixIn& a, std::size_t rows, std::size_t depth, DataType type) {
    thread_local Scratch scratch;
    auto* room = scratch.get<float>(rows * kWideLeading);
    kernels_for(type).widen(upright(a, rows, depth, type), room, kWideLeading);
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
