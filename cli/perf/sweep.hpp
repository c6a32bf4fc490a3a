// One PE's part in `symra perf`.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "perf/case.hpp"
#include "perf/operations.hpp"
#include "perf/plan.hpp"
#include "perf/report.hpp"
#include "perf/sampling.hpp"

namespace symra::perf {

/// What is left empty is chosen by the settings, the device, the operation or the size.
struct Sweep {
  std::vector<const Operation*> operations;
  std::vector<std::size_t> sizes;
  DataType type = DataType::f32;
  ReduceOp op = ReduceOp::sum;
  Buffers buffers = Buffers::symmetric;
  bool in_place = false;
  std::optional<Device> device;
  std::optional<Algorithm> algorithm;
  std::optional<Mode> mode;
  std::optional<std::size_t> calls;
  PathOptions path_options;
  Budget budget;
  ReportPaths paths;
};

/// Joins the current job and measures every operation at every size. PE 0 reports.
void run(const Sweep& sweep);

}  // namespace symra::perf
