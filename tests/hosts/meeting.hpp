#pragma once

#include <string>
#include <vector>

#include "symra/options.hpp"

namespace symra::tests {

struct Meeting {
  std::vector<int> hosts;
  std::string interface;
};

/// Goes through start-up alone, with no instance, and checks what it gathers.
Meeting meet(const Options& options);

}  // namespace symra::tests
