// Which paths `symra perf` takes for an operation, and why it cannot take others.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "perf/operations.hpp"
#include "perf/path.hpp"

namespace symra::perf {

/// What the command line says about paths.
struct PathOptions {
  [[nodiscard]] bool has_kernels() const { return std::ranges::count(origins, Origin::kernel) != 0; }

  std::vector<std::optional<Link>> links{};  ///< An empty one stands for calls that name no link.
  std::vector<Origin> origins{};
  std::vector<double> ratio{};
  std::optional<int> peer{};
  std::optional<int> blocks{};
};

/// What decides which links a job has.
struct Placement {
  Device device;
  std::vector<int> hosts;  ///< By PE. PEs with the same number map each other.
};

/// One table of results.
struct Series {
  const Operation* operation;
  Path path;
  std::string obstacle{};  ///< Why it cannot run; empty if it can.
  bool needs_network_inside_host = false;
};

std::vector<Series> plan(const Operation& operation, const PathOptions& options, const Placement& placement);

}  // namespace symra::perf
