// The library's own kernels, as host code launches them.
#pragma once

#include "backend/access.hpp"
#include "symra/kernel/collectives/work.hpp"

namespace symra::detail {

inline constexpr int kMaxKernelThreads = 512;

struct AccessArguments {
  Monitor* monitor;
  Access access;
  std::uint64_t* result;
};

const void* access_kernel();

struct CollectiveArguments {
  TeamView team;
  Work work;
};

/// The counts of unequal parts travel as launch arguments too, so a graph holds its own copy.
struct UnevenArguments {
  CollectiveArguments collective;
  std::size_t receive_counts[kMaxCudaPes];
  std::size_t send_counts[kMaxCudaPes];
};

/// The network's part in a collective. It takes UnevenArguments.
const void* crossing_kernel();

/// The kernels for one family of collectives and one element type.
struct KernelSet {
  const void* bulk;  ///< Direct, or staged.
  const void* packets;
};

inline constexpr std::size_t kSumKernelCount = std::size_t{1} << 28;

/// Leaner kernels, or nulls, for allreduce sums of fewer than kSumKernelCount elements. The bulk one takes
/// two hops if there are more than two members, and the other takes one, as automatic plans do.
KernelSet sum_kernels(DataType type, int size);

/// With `uneven`, these take UnevenArguments.
KernelSet move_kernels(bool uneven);
KernelSet float_reduce_kernels(DataType type);
KernelSet integer_reduce_kernels(DataType type);

}  // namespace symra::detail
