#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include "symra/types.hpp"

namespace symra::tools {

/// A dense matrix in the host's memory, as a raw file holds it.
struct HostMatrix {
  HostMatrix(DataType element_type, std::size_t row_count, std::size_t column_count,
             bool is_transposed = false);

  /// From -1 to 1.
  void fill_randomly(std::uint64_t seed);
  void read(const std::filesystem::path& path);
  void write(const std::filesystem::path& path) const;

  /// Fills `values` with the given rows of the given columns, row-major.
  void pick(std::span<const std::size_t> picked_rows, std::span<const std::size_t> picked_columns,
            std::vector<double>& values) const;

  DataType type;
  std::size_t rows;
  std::size_t columns;
  bool transposed;
  std::vector<std::byte> bytes;
};

/// Throws unless the file holds exactly such a matrix.
void check_matrix_file(const std::filesystem::path& path, DataType type, std::size_t rows,
                       std::size_t columns);

}  // namespace symra::tools
