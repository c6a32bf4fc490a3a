#pragma once

#include "runtime/team_state.hpp"
#include "symra/instance.hpp"

namespace symra::detail {

struct InstanceState {
  std::shared_ptr<Context> context;
  Team world;
  Team host_team;
  std::unique_ptr<Profiler> profiler;
  int exceptions_at_start = std::uncaught_exceptions();
};

std::unique_ptr<Profiler> make_profiler(std::shared_ptr<TeamState> world);

}  // namespace symra::detail
