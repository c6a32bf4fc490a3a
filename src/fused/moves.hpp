// The two ways in which an exchange moves a block of a matrix. They are plain data, so kernels take them too.
#pragma once

#include <cstddef>

#include "symra/types.hpp"

namespace symra::fused {

/// The same row-major block in `count` places: one, or each member's workspace.
struct Targets {
  void* first;
  std::size_t leading;
  int count = 1;
  std::size_t stride_bytes = 0;
};

/// Each of `blocks` workers takes one chunk of a row after another.
struct Split {
  int blocks;
  std::size_t chunk_bytes;
};

/// The members' parts of a block of a sum. The sizes are in elements.
struct Parts {
  const float* first = nullptr;
  std::size_t leading = 0;
  int count = 0;
  std::size_t stride = 0;

  [[nodiscard]] SYMRA_INLINE Parts from(std::size_t row, std::size_t column) const {
    return {count == 0 ? nullptr : first + (row * leading) + column, leading, count, stride};
  }
};

/// Adds up the parts in their order, adds the bias, and rounds once. No parts at all sum to zero.
struct Sum {
  DataType type;  ///< Of the bias and the targets.
  std::size_t rows;
  std::size_t columns;
  Parts parts;
  const void* bias;
  Targets targets;
  Split split;
};

struct Copy {
  DataType type;
  std::size_t rows;
  std::size_t columns;
  const void* source;
  std::size_t source_leading;
  bool source_transposed;
  Targets targets;
  Split split;
};

}  // namespace symra::fused
