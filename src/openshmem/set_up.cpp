// Initialization, finalization and the queries about the job.
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "openshmem/runtime.hpp"
#include "openshmem/variables.hpp"

#define SYMRA_VERSION_TEXT(MAJOR, MINOR, PATCH) SYMRA_JOIN_VERSION(MAJOR, MINOR, PATCH)
#define SYMRA_JOIN_VERSION(MAJOR, MINOR, PATCH) #MAJOR "." #MINOR "." #PATCH
static_assert(std::string_view(SYMRA_VERSION) == SYMRA_VERSION_TEXT(SHMEM_VENDOR_MAJOR_VERSION,
                                                                    SHMEM_VENDOR_MINOR_VERSION,
                                                                    SHMEM_VENDOR_PATCH_VERSION));

namespace symra::openshmem {
namespace {

/// How many initializations have yet to be finalized.
std::atomic<int> initializations;
std::atomic<int> thread_level = SHMEM_THREAD_SINGLE;
bool finalizes_at_exit;
bool closes_last;
/// It outlasts finalization, since programs often print their number afterwards.
std::optional<Job> own_place;

void finalize(Runtime& ending) {
  ending.instance.barrier();
  if (--initializations > 0) return;
  unshare_globals();
  thread_level = SHMEM_THREAD_SINGLE;
  delete replace_runtime(nullptr);
}

/// A PE that exits with an error just dies, which its peers report. Otherwise they may go on without it.
void leave_at_exit(int status) {
  if (current_runtime == nullptr || shmem::is_exiting()) return;
  or_end_job("exit", [&](Runtime& ending) {
    ending.exit_watch.stop();
    if (status != EXIT_SUCCESS) return;
    if (finalizes_at_exit) ending.instance.barrier();
    // Not destroyed: other threads and later exit handlers may still read the heap.
    replace_runtime(nullptr)->instance.close();
  });
  has_ended_at_exit = true;
}

/// Exit handlers and destructors from before shmem_init run after this, and may still finalize. UCX is gone
/// by the time that they are done, so a PE with a network link cannot wait for them.
void end_at_exit(int status, void* /*argument*/) {
  closes_last =
      status == EXIT_SUCCESS && current_runtime != nullptr && !current_runtime->instance.view().has_network;
  if (!closes_last) leave_at_exit(status);
}

__attribute__((destructor)) void close_last() {
  if (closes_last) leave_at_exit(EXIT_SUCCESS);
}

void forget_parent() {
  has_ended_at_exit = true;  // The child inherits its parent's exit handlers.
  replace_runtime(nullptr);
  initializations = 0;
}

void start() {
  apply_variables();
  replace_runtime(new Runtime);
  has_ended_at_exit = false;
  const Instance& instance = current_runtime->instance;
  share_globals(instance);
  publish_heap_extent();
  const bool has_started_before = own_place.has_value();
  own_place = {instance.pe(), instance.pe_count()};
  if (has_started_before) return;
  on_exit(end_at_exit, nullptr);
  pthread_atfork(nullptr, nullptr, forget_parent);
  if (instance.pe() == 0) print_requested_information();
}

void initialize(int requested_level) {
  if (requested_level < SHMEM_THREAD_SINGLE || requested_level > SHMEM_THREAD_MULTIPLE)
    fail(ErrorCode::invalid_argument, "{} is not a thread level", requested_level);
  if (current_runtime == nullptr) start();
  thread_level = std::max({thread_level.load(), requested_level, SHMEM_THREAD_SERIALIZED});
  // This also keeps any PE from writing to another's variables before they are shared.
  int highest_level = thread_level;
  Call::instance().world().allreduce(&highest_level, &highest_level, 1, ReduceOp::max);
  runtime().has_concurrent_collectives = highest_level == SHMEM_THREAD_MULTIPLE;
  ++initializations;
}

/// For calls that need no runtime.
template <class Body>
void at_any_time(const char* name, Body body) {
  try {
    body();
  } catch (const std::exception& error) {
    Call{{name}}.report(error);
  }
}

const Job& place(const char* name) {
  if (!own_place) at_any_time(name, fail_uninitialized);
  return *own_place;
}

}  // namespace

SYMRA_BEGIN_C_API

void shmem_init() {
  at_any_time(__func__, [] { initialize(SHMEM_THREAD_SINGLE); });
}

int shmem_init_thread(int requested, int* provided) {
  at_any_time(__func__, [&] { initialize(requested); });
  if (provided != nullptr) *provided = thread_level;
  return 0;
}

void start_pes(int /*npes*/) {
  finalizes_at_exit = true;
  if (current_runtime == nullptr) at_any_time(__func__, [] { initialize(SHMEM_THREAD_SINGLE); });
}

void shmem_finalize() {
  // A second call, as from an exit handler, has nothing to do.
  if (is_past_cleaning_up() || (own_place && current_runtime == nullptr)) return;
  or_end_job(__func__, finalize);
}

void shmem_global_exit(int status) {
  if (current_runtime == nullptr) shmem::exit_job({}, status);
  const Instance* instance = &current_runtime->instance;
  shmem::exit_job({&instance, 1}, status);
}

void shmem_query_initialized(int* initialized) {
  at_any_time(__func__, [&] { required(initialized, "initialized") = initializations > 0 ? 1 : 0; });
}

void shmem_query_thread(int* provided) {
  at_any_time(__func__, [&] { required(provided, "provided") = thread_level; });
}

int shmem_my_pe() { return place(__func__).pe; }
int shmem_n_pes() { return place(__func__).pe_count; }
int _my_pe() { return place(__func__).pe; }
int _num_pes() { return place(__func__).pe_count; }

int shmem_pe_accessible(int pe) { return pe >= 0 && pe < place(__func__).pe_count ? 1 : 0; }

void shmem_info_get_version(int* major, int* minor) {
  at_any_time(__func__, [&] {
    required(major, "major") = SHMEM_MAJOR_VERSION;
    required(minor, "minor") = SHMEM_MINOR_VERSION;
  });
}

void shmem_info_get_name(char* name) {
  at_any_time(__func__, [&] { std::ranges::copy(SHMEM_VENDOR_STRING, &required(name, "name")); });
}

void shmem_pcontrol(int /*level*/, ...) {}  // NOLINT(modernize-avoid-variadic-functions): the specification's

SYMRA_PSHMEM_SET_UP(SYMRA_PSHMEM_ALIAS)

SYMRA_END_C_API

}  // namespace symra::openshmem
