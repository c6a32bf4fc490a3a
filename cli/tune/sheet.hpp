// A CSV file's cells, whichever encoding, separator, quotes and title a spreadsheet or a person gave it.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace symra::tools {

struct Record {
  std::size_t line;
  std::vector<std::string> cells;
};

struct Sheet {
  char separator;
  std::vector<Record> records;  ///< From the header on, without comments and empty rows.
};

using HeaderTest = bool (*)(const Record& record);

/// Empty if no line near the top is a header.
std::optional<Sheet> read_sheet(const std::string& path, HeaderTest is_header);

}  // namespace symra::tools
