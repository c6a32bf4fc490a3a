// The CPU's inner loops, in the best instruction set that the processor has.
#pragma once

#include <cstddef>

#include "symra/kernel/detail/sizes.hpp"

namespace symra::detail {

struct VectorCode {
  /// Reduces the same `span` of two or more sources into `target`, which may be one of those spans.
  using ReduceLoop = void(ReduceOp op, const std::byte* const* sources, int source_count, Span span,
                          std::byte* target);

  const char* name;
  void (*copy)(std::byte* target, const std::byte* source, std::size_t bytes);
  /// Copies with stores that bypass the cache. Only finish_streaming() orders them.
  void (*stream_copy)(std::byte* target, const std::byte* source, std::size_t bytes);
  void (*finish_streaming)();
  ReduceLoop* reduce[static_cast<int>(DataType::f64) + 1];
};

VectorCode choose_vector_code();

inline const VectorCode& vector_code() {
  static const VectorCode chosen = choose_vector_code();
  return chosen;
}

}  // namespace symra::detail
