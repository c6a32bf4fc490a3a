#include "cuda/kernels.hpp"

namespace symra::detail {

__global__ __launch_bounds__(kMaxKernelThreads) void run_access(
    const __grid_constant__ AccessArguments arguments) {
  const Block block = this_block();
  const std::uint64_t result = perform_profiled(block, arguments.monitor, arguments.access);
  if (arguments.result != nullptr && block.is_leader()) *arguments.result = result;
}

__global__ void run_crossing(const __grid_constant__ UnevenArguments arguments) {
  const Work& work = arguments.collective.work;
  Call call = work.call;
  if (call.receive_counts != nullptr) call.receive_counts = arguments.receive_counts;
  if (call.send_counts != nullptr) call.send_counts = arguments.send_counts;
  join_remotely(arguments.collective.team, call, work.digest, 0);
}

const void* crossing_kernel() { return reinterpret_cast<const void*>(run_crossing); }
const void* access_kernel() { return reinterpret_cast<const void*>(run_access); }

}  // namespace symra::detail
