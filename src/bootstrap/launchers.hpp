// Jobs that mpirun, srun or torchrun have started.
#pragma once

#include "bootstrap/address.hpp"
#include "bootstrap/job.hpp"
#include "bootstrap/patience.hpp"
#include "symra/info.hpp"

namespace symra::detail::bootstrap {

/// This process's job, whose address only names the launcher. Without a launcher, a job of one PE.
Job launched_job();

/// Where the members meet. Asking the launcher may mean waiting for them.
JobAddress find_address(const Membership& membership, const Settings& settings, Patience& patience);

FeatureInfo describe_pmix();

}  // namespace symra::detail::bootstrap
