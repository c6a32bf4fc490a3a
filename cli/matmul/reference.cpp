#include "matmul/reference.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace symra::tools {
namespace {

std::vector<std::size_t> run_of(std::size_t first, std::size_t count) {
  std::vector<std::size_t> indices(count);
  std::iota(indices.begin(), indices.end(), first);
  return indices;
}

/// A few of `size` indices, the first and the last among them.
std::vector<std::size_t> spread_over(std::size_t size) {
  constexpr std::size_t kFew = 12;
  std::vector<std::size_t> indices = run_of(0, std::min(size, kFew));
  if (size > kFew)
    std::ranges::for_each(indices, [&](std::size_t& index) { index = index * (size - 1) / (kFew - 1); });
  return indices;
}

/// How far rounding to the type can move `value`.
double rounding_error(DataType type, double value) {
  if (type == DataType::f16) return std::max(0x1p-11 * std::abs(value), 0x1p-25);
  return std::max((type == DataType::bf16 ? 0x1p-8 : 0x1p-24) * std::abs(value), 0x1p-126);
}

}  // namespace

Reference::Reference(const HostMatrix& a, const HostMatrix& b) {
  constexpr double kQuickProducts = 3e8;
  const double products = static_cast<double>(a.rows * a.columns) * static_cast<double>(b.columns);
  if (products <= kQuickProducts || std::min(a.rows, b.columns) <= 16) {
    grids_ = {{run_of(0, a.rows), run_of(0, b.columns)}};
  } else {
    grids_ = {{spread_over(a.rows), run_of(0, b.columns)}, {run_of(0, a.rows), spread_over(b.columns)}};
  }
  for (Grid& grid : grids_) multiply(grid, a, b);
}

void Reference::multiply(Grid& grid, const HostMatrix& a, const HostMatrix& b) {
  constexpr std::size_t kDepth = 16;
  const std::size_t width = grid.columns.size();
  grid.sums.resize(grid.rows.size() * width);
  std::vector<double> row_squares(grid.rows.size());
  std::vector<double> column_squares(width);
  std::vector<double> left;
  std::vector<double> right;
  for (std::size_t done = 0; done < a.columns; done += kDepth) {
    const std::vector<std::size_t> depth = run_of(done, std::min(kDepth, a.columns - done));
    a.pick(grid.rows, depth, left);
    b.pick(depth, grid.columns, right);
    for (std::size_t k = 0; k < depth.size(); ++k) {
      for (std::size_t column = 0; column < width; ++column)
        column_squares[column] += std::pow(right[(k * width) + column], 2);
    }
    for (std::size_t row = 0; row < grid.rows.size(); ++row) {
      for (std::size_t k = 0; k < depth.size(); ++k) {
        const double factor = left[(row * depth.size()) + k];
        row_squares[row] += factor * factor;
        for (std::size_t column = 0; column < width; ++column)
          grid.sums[(row * width) + column] += factor * right[(k * width) + column];
      }
    }
  }
  // No partial sum exceeds the product of the two lengths, and the errors of K additions mostly cancel.
  const double share = 0x1p-21 * (1 + std::sqrt(static_cast<double>(a.columns)));
  for (const double row : row_squares) {
    for (const double column : column_squares) grid.slack.push_back(share * std::sqrt(row * column));
  }
}

void Reference::add_up(const Team& team) {
  for (Grid& grid : grids_) {
    for (std::vector<double>* values : {&grid.sums, &grid.slack})
      team.allreduce(values->data(), values->data(), values->size());
  }
}

std::string Reference::find_fault(const HostMatrix& c, std::size_t first_row) const {
  const std::vector<std::size_t> all_columns = run_of(0, c.columns);
  std::vector<double> seen;
  for (std::size_t row = 0; row < c.rows; ++row) {
    c.pick({&row, 1}, all_columns, seen);
    const auto describe = [&](std::size_t column) {
      return fmt::format("row {}, column {} is {:g}", first_row + row, column, seen[column]);
    };
    const auto wild = std::ranges::find_if_not(seen, [](double value) { return std::isfinite(value); });
    if (wild != seen.end()) return describe(wild - seen.begin());
    for (const Grid& grid : grids_) {
      const auto known = std::ranges::lower_bound(grid.rows, first_row + row);
      if (known == grid.rows.end() || *known != first_row + row) continue;
      std::size_t at = (known - grid.rows.begin()) * grid.columns.size();
      for (const std::size_t column : grid.columns) {
        const double wanted = grid.sums[at];
        const double allowed = grid.slack[at] + rounding_error(c.type, wanted);
        if (!std::isfinite(wanted) || std::abs(seen[column] - wanted) > allowed)
          return fmt::format("{}, not {:g}", describe(column), wanted);
        ++at;
      }
    }
  }
  return {};
}

}  // namespace symra::tools
