// oneDNN runs on OpenMP's threads, so the rest of the engine does too.
#pragma once

#include <cstddef>
#include <functional>

namespace symra::fused {

/// What OMP_NUM_THREADS allows.
int most_threads();

/// Calls `task(0)` to `task(count - 1)`, each on one thread alone. Rethrows an exception that one throws.
void share_out_in_pool(std::size_t count, int threads, const std::function<void(std::size_t)>& task);

/// The same, without the pool's cost where OpenMP has only this thread.
template <class Task>
void share_out(std::size_t count, int threads, const Task& task) {
  if (threads > 1 || most_threads() > 1) return share_out_in_pool(count, threads, std::cref(task));
  for (std::size_t index = 0; index < count; ++index) task(index);
}

}  // namespace symra::fused
