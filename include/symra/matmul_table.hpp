// The file in which `symra tune` keeps the fused operators' best plans. Link with symra::fused.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "symra/matmul.hpp"

namespace symra {

struct MatmulKey {
  MatmulOp op{};
  DataType type{};
  bool a_transposed = false;
  bool b_transposed = false;
  int pe_count = 1;
  std::string device{};  ///< As FusedMatmul::device_name() gives it.
  std::size_t m = 0;     ///< As in a Matmul.
  std::size_t k = 0;
  std::size_t n = 0;

  bool operator==(const MatmulKey&) const = default;
};

struct MatmulEntry {
  MatmulKey key;
  MatmulPlan plan;
  double microseconds = 0;  ///< What the plan took when it was tuned.
};

/// Empty if there is no such file. Throws if it is damaged, or in a newer format than this release knows.
SYMRA_API std::vector<MatmulEntry> read_matmul_table(const std::string& path);

/// Adds the entries, in place of any with the same keys. Readers see the old table or the new, and concurrent
/// writers take turns. A table that cannot be read is left as it is.
SYMRA_API void merge_into_matmul_table(const std::string& path, std::span<const MatmulEntry> entries);

}  // namespace symra
