#pragma once

#include <fstream>
#include <string>
#include <vector>

#include "perf/case.hpp"
#include "perf/operations.hpp"

namespace symra::perf {

/// An empty path means no file.
struct ReportPaths {
  std::string csv;
  std::string json;
};

/// A measurement with everything that it depends on.
struct Record {
  const Operation* operation;
  Device device;
  int pe_count;
  Algorithm algorithm;
  Case what;
  Result result;
};

/// Such as " from kernel over mapped+network". Empty if the operation has no choice to speak of.
std::string describe(const Traits& traits, const Path& path);

/// Prints records as they come, and saves them all at the end.
class Report {
 public:
  /// Throws if a file cannot be written, or the two are one. What it holds stays until save().
  explicit Report(ReportPaths paths);

  void add(const Record& record);
  void save();

 private:
  ReportPaths paths_;
  std::ofstream csv_;
  std::ofstream json_;
  std::vector<Record> records_;
};

}  // namespace symra::perf
