#pragma once

#include <string>
#include <vector>

#include "matmul/tools.hpp"

namespace symra::tools {

struct ShapeFile {
  std::vector<Shape> shapes;
  std::vector<std::string> ignored_columns;
};

/// Reads a CSV file of shapes as a spreadsheet or a person saves it. An error gives the line, column and
/// text.
ShapeFile read_shape_file(const std::string& path);

}  // namespace symra::tools
