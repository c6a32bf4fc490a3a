// oneDNN runs on OpenMP's threads, so the rest of the engine does too.
#pragma once

#include <cstddef>
#include <functional>

namespace symra::fused {

/// What OMP_NUM_THREADS allows.
int most_threads();

/// Calls `task(0)` to `task(count - 1)`, each on one thread alone. Rethrows an exception that one throws.
void share_out(std::size_t count, int threads, const std::function<void(std::size_t)>& task);

}  // namespace symra::fused
