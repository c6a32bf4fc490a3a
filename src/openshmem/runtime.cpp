#include "openshmem/runtime.hpp"

#include <cstdio>

namespace symra::openshmem {
namespace {

void print_error(const std::exception& error, const char* name) {
  int pe = -1;
  try {
    pe = current_runtime != nullptr ? current_runtime->instance.pe() : current_job().pe;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the job's settings may be the very cause
  }
  std::fputs(fmt::format("symra: error: {}\n", shmem::describe_error(error, name, pe)).c_str(), stderr);
}

bool is_refusal(const std::exception& error) {
  const ErrorCode code = shmem::code_of(error);
  if (code != ErrorCode::invalid_argument && code != ErrorCode::out_of_memory &&
      code != ErrorCode::limit_exceeded)
    return false;
  try {
    runtime().instance.check();
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

Runtime* current_runtime;
Window heap_window;
bool has_ended_at_exit;

// Programs load and store the heap, so it is never a GPU's.
Runtime::Runtime() : instance({.device = Device::cpu}), teams(instance.world()), exit_watch(instance) {
  // On one host the host's team is the world, but threads may use the two at once.
  teams.add(instance.host_team().split(0));
}

Runtime* replace_runtime(Runtime* runtime) {
  heap_window = runtime != nullptr ? runtime->instance.view().heap : Window{};
  return std::exchange(current_runtime, runtime);
}

void publish_heap_extent() {
  detail::store_relaxed(&heap_window.extent, runtime().instance.view().heap.extent);
}

void fail_uninitialized() {
  fail(ErrorCode::ended,
       "OpenSHMEM is not initialized: this is before shmem_init, after shmem_finalize or in a forked child");
}

int pe_of(int team, int rank) { return runtime().teams[team].pe_of(rank); }

void Call::end_job(const std::exception& error, const char* name) {
  shmem::obey_exit(error);
  print_error(error, name);
  shmem::fail_job(current_runtime != nullptr ? &current_runtime->instance : nullptr);
}

void report_refusal(const std::exception& error, const char* name) {
  if (!is_refusal(error)) Call{{name}}.report(error);
  print_error(error, name);
}

}  // namespace symra::openshmem
