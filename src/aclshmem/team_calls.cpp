// Teams and their barriers.
#include "aclshmem/session.hpp"

namespace symra::aclshmem {
namespace {

static_assert(ACLSHMEM_TEAM_INVALID == shmem::TeamTable::kNoTeam);

shmem::TeamTable& teams() {
  shmem::TeamTable& table = session().teams;
  if (current.id != 0) fail(ErrorCode::unsupported, "only instance 0 has teams");
  return table;
}

void barrier(const char* name, aclshmem_team_t team) {
  shmem::guarded(Call{{name}}, [&](const Instance&) { session().teams[team].barrier(); });
}

}  // namespace

SYMRA_BEGIN_C_API

void aclshmem_barrier(aclshmem_team_t team) { barrier(__func__, team); }
void aclshmem_sync(aclshmem_team_t team) { barrier(__func__, team); }
void aclshmem_barrier_all() { barrier(__func__, ACLSHMEM_TEAM_WORLD); }
void aclshmem_sync_all() { barrier(__func__, ACLSHMEM_TEAM_WORLD); }

int aclshmem_team_split_strided(aclshmem_team_t parent_team, int start, int stride, int size,
                                aclshmem_team_t* new_team) {
  return code_from(__func__, [&] {
    required(new_team, "new_team") = ACLSHMEM_TEAM_INVALID;
    const Team& parent = teams()[parent_team];
    if (stride < 1) fail(ErrorCode::invalid_argument, "the stride is {}, and must be at least 1", stride);
    *new_team = teams().add(parent.split_strided(start, stride, size));
  });
}

int aclshmem_team_split_2d(aclshmem_team_t parent_team, int xrange, aclshmem_team_t* x_team,
                           aclshmem_team_t* y_team) {
  return code_from(__func__, [&] {
    required(x_team, "x_team") = ACLSHMEM_TEAM_INVALID;
    required(y_team, "y_team") = ACLSHMEM_TEAM_INVALID;
    const auto [row, column] = teams()[parent_team].split_2d(xrange);
    *x_team = teams().add(row);
    *y_team = teams().add(column);
  });
}

int aclshmem_team_get_config(aclshmem_team_t team, aclshmem_team_config_t* config) {
  return code_from(__func__, [&] { required(config, "config") = {teams().entry(team).context_count}; });
}

int aclshmem_team_translate_pe(aclshmem_team_t src_team, int src_pe, aclshmem_team_t dest_team) {
  return code_from(__func__, [&] { return teams().translate(src_team, src_pe, dest_team); });
}

int aclshmem_team_my_pe(aclshmem_team_t team) {
  return team == ACLSHMEM_TEAM_INVALID ? -1 : code_from(__func__, [&] { return teams()[team].rank(); });
}

int aclshmem_team_n_pes(aclshmem_team_t team) {
  return team == ACLSHMEM_TEAM_INVALID ? -1 : code_from(__func__, [&] { return teams()[team].size(); });
}

void aclshmem_team_destroy(aclshmem_team_t team) {
  if (team != ACLSHMEM_TEAM_INVALID) code_from(__func__, [&] { teams().destroy(team); });
}

SYMRA_END_C_API

}  // namespace symra::aclshmem
