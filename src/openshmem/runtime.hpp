// OpenSHMEM's state between shmem_init and shmem_finalize, and its rules for errors.
#pragma once

#include "detail/pshmem.h"
#include "openshmem/globals.hpp"
#include "shmem/call.hpp"
#include "shmem/job_exit.hpp"
#include "shmem/team_table.hpp"

/// Gives a function that this file defines its profiling name.
#define SYMRA_PSHMEM_ALIAS(NAME) decltype(NAME) p##NAME __attribute__((alias(#NAME)));

// These turn a family's description of a call into its definition, which leaves the work to on_GENERIC_NAME.
#define SYMRA_OPENSHMEM_DEFINE(R, NAME, OP, BYTES, PARAMETERS, ARGUMENTS)                            \
  R shmem##NAME PARAMETERS { return on##OP(SYMRA_SHMEM_SPREAD ARGUMENTS, Call{{__func__, BYTES}}); } \
  SYMRA_PSHMEM_ALIAS(shmem##NAME)
#define SYMRA_OPENSHMEM_DEFINE_TWINS(R, NAME, OP, BYTES, PARAMETERS, ARGUMENTS)         \
  SYMRA_OPENSHMEM_DEFINE(R, NAME, OP, BYTES, PARAMETERS, ARGUMENTS)                     \
  R shmem_ctx##NAME(shmem_ctx_t ctx, SYMRA_SHMEM_SPREAD PARAMETERS) {                   \
    return on##OP(SYMRA_SHMEM_SPREAD ARGUMENTS, Call{{__func__, BYTES, team_of(ctx)}}); \
  }                                                                                     \
  SYMRA_PSHMEM_ALIAS(shmem_ctx##NAME)

namespace symra::openshmem {

using detail::fail;
using shmem::guarded;
using shmem::required;
using shmem::TeamTable;

struct Runtime {
  Runtime();

  Instance instance;
  TeamTable teams;
  shmem::ExitWatch exit_watch;
  /// Whether any PE's threads may be in several collectives at once.
  bool has_concurrent_collectives = false;
};

/// Null outside shmem_init and shmem_finalize, and in a forked child.
extern __attribute__((visibility("hidden"))) Runtime* current_runtime;

/// The runtime's heap, which is empty if there is no runtime.
extern __attribute__((visibility("hidden"))) Window heap_window;

/// Makes `runtime`, which may be null, the current one. Returns the one before.
Runtime* replace_runtime(Runtime* runtime);

/// Must follow every change to the heap.
void publish_heap_extent();

/// Whether the program is exiting and the runtime has gone before it. Exit handlers may still clean up.
extern bool has_ended_at_exit;

[[noreturn]] void fail_uninitialized();

inline Runtime& runtime() {
  if (current_runtime == nullptr) [[unlikely]]
    fail_uninitialized();
  return *current_runtime;
}

/// Whether calls that only give resources back have nothing left to do.
inline bool is_past_cleaning_up() { return has_ended_at_exit || shmem::is_exiting(); }

// A team's handle is its number in the table plus one, so that the invalid handle is null. A context has no
// state but its team: its handle is the team's, with a serial number in the upper half.
inline int team_of(shmem_team_t team) { return static_cast<int>(detail::address_of(team) - 1); }
inline int team_of(shmem_ctx_t context) { return static_cast<int>(detail::address_of(context) - 1); }
inline shmem_team_t handle_of(int team) { return reinterpret_cast<shmem_team_t>(std::intptr_t{team} + 1); }

/// The instance's number for a team's member.
int pe_of(int team, int rank);

struct Call : shmem::CallSite {
  static constexpr bool kDefers = true;

  static const Instance& instance() { return runtime().instance; }
  template <class T>
  [[nodiscard]] __attribute__((always_inline)) T* find(T* address, std::size_t bytes, int pe) const {
    if (team != 0) [[unlikely]]
      return nullptr;
    const bool is_variable = shared_globals.variables.contains(address);
    return is_variable ? shared_globals.window.find(address, bytes, pe)
                       : heap_window.find(address, bytes, pe);
  }
  static int mapped_pe() { return static_cast<int>(heap_window.first_pe); }
  [[nodiscard]] int instance_pe(int pe) const {
    if (team == 0) [[likely]]
      return pe;
    return pe_of(team, pe);
  }
  static std::optional<Link> link_to(int /*pe*/) { return std::nullopt; }
  template <class T>
  static T* in_heap(T* address) {
    return shared_globals.in_heap(address);
  }
  static bool is_constant(const void* address, std::size_t bytes) {
    return shared_globals.is_constant(address, bytes);
  }

  /// Prints the error and ends the job.
  [[noreturn]] void report(const std::exception& error) const { end_job(error, name); }

 private:
  [[noreturn]] static void end_job(const std::exception& error, const char* name);
};

/// Whether the range lies in the heap or among the variables.
inline bool is_symmetric(const void* address, std::size_t bytes) {
  return Call{}.find(address, bytes, Call::instance().pe()) != nullptr;
}

/// Prints the error, and ends the job unless the call was merely refused.
void report_refusal(const std::exception& error, const char* name);

/// Runs the body of a call that has a code for failure.
template <class Body>
__attribute__((always_inline)) inline int status_of(const char* name, Body body) {
  try {
    body(runtime());
    return 0;
  } catch (const std::exception& error) {
    report_refusal(error, name);
    return -1;
  }
}

/// Runs the body of a call that has none.
template <class Body>
__attribute__((always_inline)) inline auto or_end_job(const char* name, Body body) {
  try {
    return body(runtime());
  } catch (const std::exception& error) {
    Call{{name}}.report(error);
  }
}

}  // namespace symra::openshmem
