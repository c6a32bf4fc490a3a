// The calls of openshmem.h again, with a p in front.
#pragma once

#include "openshmem.h"

// clang-format off
#define SYMRA_PSHMEM_SET_UP(X)                                                                         \
  X(shmem_init) X(shmem_init_thread) X(shmem_finalize) X(shmem_global_exit) X(shmem_query_initialized) \
  X(shmem_query_thread) X(shmem_my_pe) X(shmem_n_pes) X(shmem_pe_accessible) X(shmem_info_get_version) \
  X(shmem_info_get_name) X(shmem_pcontrol) X(start_pes) X(_my_pe) X(_num_pes)
#define SYMRA_PSHMEM_MEMORY(X)                                                                             \
  X(shmem_malloc) X(shmem_malloc_with_hints) X(shmem_calloc) X(shmem_align) X(shmem_realloc) X(shmem_free) \
  X(shmem_addr_accessible) X(shmem_ptr) X(shmem_team_ptr) X(shmalloc) X(shmemalign) X(shrealloc) X(shfree)
#define SYMRA_PSHMEM_TEAMS(X)                                                                 \
  X(shmem_team_my_pe) X(shmem_team_n_pes) X(shmem_team_get_config) X(shmem_team_translate_pe) \
  X(shmem_team_split_strided) X(shmem_team_split_2d) X(shmem_team_destroy)
#define SYMRA_PSHMEM_CONTEXTS(X)                                                                        \
  X(shmem_ctx_create) X(shmem_team_create_ctx) X(shmem_ctx_destroy) X(shmem_ctx_get_team)               \
  X(shmem_ctx_session_start) X(shmem_ctx_session_stop) X(shmem_fence) X(shmem_ctx_fence) X(shmem_quiet) \
  X(shmem_ctx_quiet) X(shmem_pe_quiet) X(shmem_ctx_pe_quiet) X(shmem_clear_cache_inv)                   \
  X(shmem_clear_cache_line_inv) X(shmem_set_cache_inv) X(shmem_set_cache_line_inv) X(shmem_udcflush)    \
  X(shmem_udcflush_line)
#define SYMRA_PSHMEM_SIGNALS(X) X(shmem_signal_fetch) X(shmem_signal_wait_until)
#define SYMRA_PSHMEM_BARRIERS(X) X(shmem_barrier_all) X(shmem_sync_all) X(shmem_team_sync) X(shmem_barrier)
#define SYMRA_PSHMEM_LOCKS(X) X(shmem_set_lock) X(shmem_test_lock) X(shmem_clear_lock)
// clang-format on

#define SYMRA_PSHMEM_DECLARE_LIKE(NAME) __typeof__(NAME) p##NAME;
#define SYMRA_PSHMEM_DECLARE(R, NAME, OP, BYTES, PARAMETERS, ARGUMENTS) R pshmem##NAME PARAMETERS;
#define SYMRA_PSHMEM_DECLARE_TWINS(R, NAME, OP, BYTES, PARAMETERS, ARGUMENTS) \
  R pshmem##NAME PARAMETERS;                                                  \
  R pshmem_ctx##NAME(shmem_ctx_t ctx, SYMRA_SHMEM_SPREAD PARAMETERS);

#pragma GCC visibility push(default)
#ifdef __cplusplus
extern "C" {
#endif

SYMRA_PSHMEM_SET_UP(SYMRA_PSHMEM_DECLARE_LIKE)
SYMRA_PSHMEM_MEMORY(SYMRA_PSHMEM_DECLARE_LIKE)
SYMRA_PSHMEM_TEAMS(SYMRA_PSHMEM_DECLARE_LIKE)
SYMRA_PSHMEM_CONTEXTS(SYMRA_PSHMEM_DECLARE_LIKE)
SYMRA_PSHMEM_SIGNALS(SYMRA_PSHMEM_DECLARE_LIKE)
SYMRA_PSHMEM_BARRIERS(SYMRA_PSHMEM_DECLARE_LIKE)
SYMRA_PSHMEM_LOCKS(SYMRA_PSHMEM_DECLARE_LIKE)
SYMRA_SHMEM_CALLS(SYMRA_PSHMEM_DECLARE, SYMRA_PSHMEM_DECLARE_TWINS, SYMRA_SHMEM_KEEP)
// In C++ shmem_sync is overloaded, and so has no one type.
void pshmem_sync(int pe_start, int log_pe_stride, int pe_size, long* psync);

#ifdef __cplusplus
}
#endif
#pragma GCC visibility pop
