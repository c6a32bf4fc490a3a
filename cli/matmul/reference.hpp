// Checks a product against sums in fp64, made with nothing of the operators.
#pragma once

#include <string>

#include "matmul/host_matrix.hpp"
#include "symra/team.hpp"

namespace symra::tools {

/// The elements of A·B at some rows and columns, and how far fp32 sums may stray from them.
class Reference {
 public:
  /// All elements where that is quick; otherwise whole rows and columns, spread over the matrix.
  Reference(const HostMatrix& a, const HostMatrix& b);

  /// Turns each member's product into the sum of all. Collective.
  void add_up(const Team& team);

  /// What is wrong with `c`, which has the rows from `first_row` on; empty if nothing is.
  [[nodiscard]] std::string find_fault(const HostMatrix& c, std::size_t first_row) const;
  [[nodiscard]] bool is_complete() const { return grids_.size() == 1; }

 private:
  struct Grid {
    std::vector<std::size_t> rows;
    std::vector<std::size_t> columns;
    std::vector<double> sums{};
    std::vector<double> slack{};
  };

  static void multiply(Grid& grid, const HostMatrix& a, const HostMatrix& b);

  std::vector<Grid> grids_;
};

}  // namespace symra::tools
