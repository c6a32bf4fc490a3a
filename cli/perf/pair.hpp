// The operations that time the links between PE 0 and one peer. The other PEs wait.
#pragma once

#include "perf/lanes.hpp"
#include "perf/transfer.hpp"

namespace symra::perf {

struct PairOperation {
  Pace pace;
  bool gets = false;
  Sharing sharing = Sharing::bytes;
};

/// `count` is the elements of one call. Collective.
Transfer pair_transfer(const Instance& instance, const Case& what, PairOperation operation,
                       std::size_t count);

}  // namespace symra::perf
