// Contexts, and the ordering and completion of their operations. Threads do not contend in the C++ API, so
// all contexts share the instance, and completing one completes them all.
#include <atomic>

#include "openshmem/runtime.hpp"

namespace symra::openshmem {
namespace {

int create_context(const char* name, shmem_team_t team, shmem_ctx_t* context) {
  static std::atomic<std::uintptr_t> created;
  const int status = status_of(name, [&](Runtime& own) {
    required(context, "ctx") = SHMEM_CTX_INVALID;
    if (team == SHMEM_TEAM_INVALID) return;
    (void)own.teams[team_of(team)];
    *context = reinterpret_cast<shmem_ctx_t>((++created << 32) | detail::address_of(team));
  });
  return team == SHMEM_TEAM_INVALID ? -1 : status;
}

void order(const char* name, shmem_ctx_t context) {
  if (context != SHMEM_CTX_INVALID) or_end_job(name, [](Runtime& own) { own.instance.fence(); });
}

void complete(const char* name, shmem_ctx_t context) {
  if (context != SHMEM_CTX_INVALID) or_end_job(name, [](Runtime& own) { own.instance.quiet(); });
}

}  // namespace

SYMRA_BEGIN_C_API

int shmem_ctx_create(long /*options*/, shmem_ctx_t* ctx) {
  return create_context(__func__, SHMEM_TEAM_WORLD, ctx);
}

int shmem_team_create_ctx(shmem_team_t team, long /*options*/, shmem_ctx_t* ctx) {
  return create_context(__func__, team, ctx);
}

void shmem_ctx_destroy(shmem_ctx_t ctx) {
  if (!is_past_cleaning_up()) complete(__func__, ctx);
}

int shmem_ctx_get_team(shmem_ctx_t ctx, shmem_team_t* team) {
  const int status = status_of(__func__, [&](Runtime&) { required(team, "team") = handle_of(team_of(ctx)); });
  return ctx == SHMEM_CTX_INVALID ? -1 : status;
}

// Sessions are hints to batch, which the network link does anyway.
void shmem_ctx_session_start(shmem_ctx_t /*ctx*/, long /*options*/,
                             const shmem_ctx_session_config_t* /*config*/, long /*config_mask*/) {}
void shmem_ctx_session_stop(shmem_ctx_t /*ctx*/) {}

void shmem_fence() { order(__func__, SHMEM_CTX_DEFAULT); }
void shmem_ctx_fence(shmem_ctx_t ctx) { order(__func__, ctx); }

void shmem_quiet() { complete(__func__, SHMEM_CTX_DEFAULT); }
void shmem_ctx_quiet(shmem_ctx_t ctx) { complete(__func__, ctx); }

void shmem_pe_quiet(const int* /*target_pes*/, size_t npes) {
  if (npes != 0) complete(__func__, SHMEM_CTX_DEFAULT);
}
void shmem_ctx_pe_quiet(shmem_ctx_t ctx, const int* /*target_pes*/, size_t npes) {
  if (npes != 0) complete(__func__, ctx);
}

// Caches are coherent.
void shmem_clear_cache_inv() {}
void shmem_clear_cache_line_inv(void* /*dest*/) {}
void shmem_set_cache_inv() {}
void shmem_set_cache_line_inv(void* /*dest*/) {}
void shmem_udcflush() {}
void shmem_udcflush_line(void* /*dest*/) {}

SYMRA_PSHMEM_CONTEXTS(SYMRA_PSHMEM_ALIAS)

SYMRA_END_C_API

}  // namespace symra::openshmem
