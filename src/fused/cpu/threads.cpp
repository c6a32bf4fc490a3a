#include "fused/cpu/threads.hpp"

#include <exception>

// Declared here because each compiler has an <omp.h> that only it can read.
extern "C" int omp_get_max_threads();
extern "C" void omp_set_num_threads(int count);

namespace symra::fused {

int most_threads() { return omp_get_max_threads(); }

void share_out_in_pool(std::size_t count, int threads, const std::function<void(std::size_t)>& task) {
  std::exception_ptr failure;
  // A pool that shrinks ends its spare threads, so it is all of them or one.
#pragma omp parallel num_threads(count > 1 ? threads : 1)
  {
    omp_set_num_threads(1);  // for oneDNN, and only inside this region
#pragma omp for schedule(dynamic) nowait
    for (std::size_t index = 0; index < count; ++index) {
      try {
        task(index);
      } catch (...) {
#pragma omp critical(symra_failure)
        failure = std::current_exception();
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace symra::fused
