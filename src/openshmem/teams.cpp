#include "openshmem/runtime.hpp"

namespace symra::openshmem {
namespace {

int context_count(const shmem_team_config_t* config, long mask) {
  return (mask & SHMEM_TEAM_NUM_CONTEXTS) != 0 ? required(config, "config").num_contexts : 0;
}

}  // namespace

SYMRA_BEGIN_C_API

int shmem_team_my_pe(shmem_team_t team) {
  if (team == SHMEM_TEAM_INVALID) return -1;
  return or_end_job(__func__, [&](Runtime& own) { return own.teams[team_of(team)].rank(); });
}

int shmem_team_n_pes(shmem_team_t team) {
  if (team == SHMEM_TEAM_INVALID) return -1;
  return or_end_job(__func__, [&](Runtime& own) { return own.teams[team_of(team)].size(); });
}

int shmem_team_get_config(shmem_team_t team, long config_mask, shmem_team_config_t* config) {
  if (team == SHMEM_TEAM_INVALID) return -1;
  return status_of(__func__, [&](Runtime& own) {
    const int count = own.teams.entry(team_of(team)).context_count;
    if ((config_mask & SHMEM_TEAM_NUM_CONTEXTS) != 0) required(config, "config").num_contexts = count;
  });
}

int shmem_team_translate_pe(shmem_team_t src_team, int src_pe, shmem_team_t dest_team) {
  return or_end_job(__func__, [&](Runtime& own) {
    return own.teams.translate(team_of(src_team), src_pe, team_of(dest_team));
  });
}

int shmem_team_split_strided(shmem_team_t parent_team, int start, int stride, int size,
                             const shmem_team_config_t* config, long config_mask, shmem_team_t* new_team) {
  const int status = status_of(__func__, [&](Runtime& own) {
    required(new_team, "new_team") = SHMEM_TEAM_INVALID;
    if (parent_team == SHMEM_TEAM_INVALID) return;
    const int contexts = context_count(config, config_mask);
    *new_team = handle_of(
        own.teams.add(own.teams[team_of(parent_team)].split_strided(start, stride, size), contexts));
  });
  return parent_team == SHMEM_TEAM_INVALID ? -1 : status;
}

int shmem_team_split_2d(shmem_team_t parent_team, int xrange, const shmem_team_config_t* xaxis_config,
                        long xaxis_mask, shmem_team_t* xaxis_team, const shmem_team_config_t* yaxis_config,
                        long yaxis_mask, shmem_team_t* yaxis_team) {
  const int status = status_of(__func__, [&](Runtime& own) {
    required(xaxis_team, "xaxis_team") = SHMEM_TEAM_INVALID;
    required(yaxis_team, "yaxis_team") = SHMEM_TEAM_INVALID;
    if (parent_team == SHMEM_TEAM_INVALID) return;
    const int row_contexts = context_count(xaxis_config, xaxis_mask);
    const int column_contexts = context_count(yaxis_config, yaxis_mask);
    const auto [row, column] = own.teams[team_of(parent_team)].split_2d(xrange);
    *xaxis_team = handle_of(own.teams.add(row, row_contexts));
    *yaxis_team = handle_of(own.teams.add(column, column_contexts));
  });
  return parent_team == SHMEM_TEAM_INVALID ? -1 : status;
}

void shmem_team_destroy(shmem_team_t team) {
  if (team == SHMEM_TEAM_INVALID || is_past_cleaning_up()) return;
  or_end_job(__func__, [&](Runtime& own) {
    if (team == SHMEM_TEAM_WORLD || team == SHMEM_TEAM_SHARED)
      fail(ErrorCode::invalid_argument, "a predefined team cannot be destroyed");
    own.instance.quiet();  // Its contexts end with it.
    own.teams.destroy(team_of(team));
  });
}

SYMRA_PSHMEM_TEAMS(SYMRA_PSHMEM_ALIAS)

SYMRA_END_C_API

}  // namespace symra::openshmem
