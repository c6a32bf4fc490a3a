#pragma once

#include "backend/backend.hpp"

namespace symra::detail {

std::shared_ptr<Backend> open_cpu();
std::unique_ptr<Queue> make_cpu_queue();
DeviceInfo describe_cpu();

/// As run_cpu_lane(), for a team on one host and with no regard to the network.
bool run_mapped_lane(const TeamView& team, const Work& work, Assignment assignment);

}  // namespace symra::detail
