// The data movement and arithmetic that the algorithms run on, for CUDA.
#pragma once

#include "symra/kernel/collectives/arithmetic.hpp"
#include "symra/kernel/collectives/run.hpp"

namespace symra::detail {

/// What one thread holds of one operand: two 16-byte accesses, a group's width apart.
struct VectorPair {
  Vector halves[2];
};

/// Where an operation's vectors lie: after `head` bytes come `vectors` of them, and then the rest.
struct VectorBody {
  std::size_t head;
  std::size_t vectors;

  /// Empty unless all the operands are aligned alike.
  SYMRA_INLINE static VectorBody of(const Operands& operands) {
    const std::uintptr_t first = address_of(operands.sources[0]);
    std::uintptr_t skew = 0;
    SYMRA_NO_UNROLL
    for (int i = 1; i < operands.source_count; ++i) skew |= first ^ address_of(operands.sources[i]);
    SYMRA_NO_UNROLL
    for (int i = 0; i < operands.target_count; ++i) skew |= first ^ address_of(operands.targets[i]);
    if (skew % sizeof(Vector) != 0) return {0, 0};
    const std::size_t head =
        smaller((0 - first - operands.span.offset) % sizeof(Vector), operands.span.bytes);
    return {head, (operands.span.bytes - head) / sizeof(Vector)};
  }
};

/// Writes `make_pair(load)` to every target across the body, and `make_element(offset)` outside it.
/// `load(source)` reads this thread's pair.
template <class Element, Group G, class MakePair, class MakeElement>
SYMRA_INLINE void write_all(const G& group, const Operands& operands, VectorBody body, MakePair make_pair,
                            MakeElement make_element) {
  // Lanes take turns, so that together they sweep memory in order.
  const unsigned step = group.size();
  const unsigned before = operands.slice * step;
  const unsigned all = operands.slices * step;
  SYMRA_NO_UNROLL
  for (std::size_t i = (2 * before) + group.rank(); i < body.vectors; i += 2 * all) {
    const std::size_t offset = operands.span.offset + body.head + (i * sizeof(Vector));
    const bool has_second = i + step < body.vectors;
    const VectorPair result = make_pair([&](const std::byte* source) {
      const auto* vectors = reinterpret_cast<const Vector*>(source + offset);
      return VectorPair{{vectors[0], has_second ? vectors[step] : Vector{}}};
    });
    SYMRA_NO_UNROLL
    for (int target = 0; target < operands.target_count; ++target) {
      auto* vectors = reinterpret_cast<Vector*>(operands.targets[target] + offset);
      vectors[0] = result.halves[0];
      if (has_second) vectors[step] = result.halves[1];
    }
  }
  const std::size_t body_bytes = body.vectors * sizeof(Vector);
  SYMRA_NO_UNROLL
  for (const std::size_t i :
       Indices(before + group.rank(), (operands.span.bytes - body_bytes) / sizeof(Element), all)) {
    const std::size_t outside = i * sizeof(Element);
    const std::size_t offset = operands.span.offset + outside + (outside < body.head ? 0 : body_bytes);
    const Element result = make_element(offset);
    SYMRA_NO_UNROLL
    for (int target = 0; target < operands.target_count; ++target) {
      *reinterpret_cast<Element*>(operands.targets[target] + offset) = result;
    }
  }
}

template <Number T, int kBatch, Group G>
SYMRA_INLINE void reduce_operands(const G& group, const Operands& operands, ReduceOp op) {
  const bool by_element = std::integral<T> && op == ReduceOp::average;
  const auto make_pair = [&](auto load) {
    return fold<T, VectorPair, kBatch>(op, operands.source_count, [&](int first, VectorPair(&batch)[kBatch]) {
      SYMRA_UNROLL
      for (int j = 0; j < kBatch; ++j) {
        if (j == 0 || first + j < operands.source_count) batch[j] = load(operands.sources[first + j]);
      }
    });
  };
  write_all<T>(group, operands, by_element ? VectorBody{0, 0} : VectorBody::of(operands), make_pair,
               [&](std::size_t offset) {
                 return fold_element<T>(op, operands.sources, operands.source_count, offset);
               });
}

// The three loops below are not inlined: each algorithm calls them, and once per piece is cheap.

template <Number T, Group G>
SYMRA_COLD void reduce_on_gpu(G group, Operands operands, ReduceOp op) {
  reduce_operands<T, 2>(group, operands, op);
}

template <Group G>
SYMRA_COLD void copy_on_gpu(G group, std::byte* target, const std::byte* source, std::size_t bytes) {
  copy(group, target, source, bytes);
}

template <Group G>
SYMRA_COLD void fan_out_on_gpu(G group, Operands operands) {
  const std::byte* source = operands.sources[0];
  const Span span = operands.span;
  if (operands.targets[0] == source) {
    ++operands.targets;
    --operands.target_count;
  }
  const VectorBody body = VectorBody::of(operands);
  if (body.vectors != 0) {
    write_all<std::byte>(
        group, operands, body, [&](auto load) { return load(source); },
        [&](std::size_t offset) { return source[offset]; });
    return;
  }
  for (int i = 0; i < operands.target_count; ++i) {
    copy_on_gpu(group, operands.targets[i] + span.offset, source + span.offset, span.bytes);
  }
}

/// T is the element type of a reduction, and irrelevant to the other collectives.
template <Number T>
struct GpuEngine {
  template <Group G>
  using Slots = AlternatingSlots<G>;

  SYMRA_INLINE static bool has_distant_readers() { return false; }

  template <Group G>
  SYMRA_INLINE void copy(const G& group, std::byte* target, const std::byte* source,
                         std::size_t bytes) const {
    copy_on_gpu(group, target, source, bytes);
  }
  template <Group G>
  SYMRA_INLINE void publish(const G& group, std::byte* target, const std::byte* source,
                            std::size_t bytes) const {
    copy_on_gpu(group, target, source, bytes);
  }
  template <Group G>
  SYMRA_INLINE void fan_out(const G& group, const Operands& operands) const {
    fan_out_on_gpu(group, operands);
  }
  template <Group G>
  SYMRA_INLINE void reduce(const G& group, const Operands& operands) const {
    reduce_on_gpu<T>(group, operands, op);
  }
  template <class Load>
  SYMRA_INLINE std::uint64_t reduce_words(int count, Load load) const {
    return fold<T, std::uint64_t, 4>(op, count, load);
  }

  ReduceOp op;
};

#ifdef __CUDACC__
/// One copy per kernel, however many collectives it calls.
__device__ inline LaneScratch& block_lane_scratch() {
  __shared__ LaneScratch scratch;
  return scratch;
}
#endif

}  // namespace symra::detail
