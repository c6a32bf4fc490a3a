#include "bootstrap/launchers.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/module.hpp"
#include "base/text.hpp"
#include "bootstrap/interfaces.hpp"
#include "bootstrap/pmix.hpp"

namespace symra::detail::bootstrap {
namespace {

constexpr std::string_view kPmixAddress = "pmix://";
constexpr std::string_view kTorchrunAddress = "torchrun://";
constexpr std::string_view kToRunAlone = "to run alone, set SYMRA_PE_COUNT=1";

bool is_set(const char* name) { return !variable(name).empty(); }

/// Empty if the variable is unset.
std::optional<int> number_in(const char* name) {
  if (!is_set(name)) return std::nullopt;
  try {
    return parse_index(variable(name));
  } catch (const Error& error) {
    fail(ErrorCode::invalid_setting, "{}: {}", name, error.what());
  }
}

bool has_torch_variables() {
  return is_set("RANK") && is_set("WORLD_SIZE") && is_set("MASTER_ADDR") && is_set("MASTER_PORT");
}

/// Open MPI says so in variables, which spares a one-host job the connection to the PMIx server.
bool is_one_host_mpirun() {
  return is_set("OMPI_COMM_WORLD_SIZE") &&
         variable("OMPI_COMM_WORLD_SIZE") == variable("OMPI_COMM_WORLD_LOCAL_SIZE");
}

const PmixModule& pmix() {
  if (!describe_pmix().available) {
    fail(ErrorCode::unsupported,
         "this job needs PMIx, which this build lacks: set SYMRA_PE, SYMRA_PE_COUNT and SYMRA_JOB");
  }
  return module<PmixModule>();
}

Job pmix_job() {
  const std::optional<int> size = number_in("OMPI_COMM_WORLD_SIZE");
  return {*number_in("PMIX_RANK"), size ? *size : pmix().job_size(), std::string(kPmixAddress)};
}

/// Each of the processes would otherwise take itself for a whole job.
void refuse_other_launchers() {
  if (const int tasks = number_in("PMI_SIZE").value_or(1); tasks > 1 && !is_set("SLURM_STEP_NUM_TASKS")) {
    fail(ErrorCode::unsupported,
         "a launcher without PMIx has started {} processes: set SYMRA_PE from PMI_RANK, SYMRA_PE_COUNT and "
         "SYMRA_JOB; {}",
         tasks, kToRunAlone);
  }
  if (const int tasks = number_in("SLURM_STEP_NUM_TASKS").value_or(1); tasks > 1) {
    fail(ErrorCode::unsupported, "srun has started {} tasks without PMIx: use srun --mpi=pmix; {}", tasks,
         kToRunAlone);
  }
}

JobAddress pmix_address(const Membership& membership, const Settings& settings, Patience& patience) {
  if (is_one_host_mpirun()) {
    // Two jobs can have the same name, but not also the same server.
    return JobAddress::on_this_host(
        fmt::format("{} {}", variable("PMIX_NAMESPACE"), variable("PMIX_SERVER_TMPDIR")), settings.secret);
  }
  const PmixModule& launcher = pmix();
  const bool one_host = launcher.local_size() == launcher.job_size();
  const std::string id = launcher.first_members_id(
      membership.job_pes, [&] { return make_unique_id(one_host ? kLoopbackInterface : settings.interface); },
      [&] { patience.check({}); });
  JobAddress address = JobAddress::parse(id, {});
  address.first_hosts_pe = membership.job_pes.front();
  return address;
}

JobAddress torchrun_address(const Membership& membership, const Settings& settings, Patience& patience) {
  if (!has_torch_variables()) fail(ErrorCode::invalid_setting, "the variables of torchrun are not set");
  if (!is_set("TORCHELASTIC_RUN_ID")) {
    patience.note_doubt(fmt::format("RANK and WORLD_SIZE say that this is one of {} processes; {}",
                                    settings.job.pe_count, kToRunAlone));
  }
  const std::string_view master = variable("MASTER_ADDR");
  const int store_port = *number_in("MASTER_PORT");
  const std::optional<int> node_size = number_in("LOCAL_WORLD_SIZE");
  if (node_size == settings.job.pe_count) {
    patience.note_obstacle("LOCAL_WORLD_SIZE says that all are on this host");
    return JobAddress::on_this_host(fmt::format("torchrun {} {}", master, store_port), settings.secret);
  }

  // Torch's store has MASTER_PORT, and other jobs' stores have its neighbours.
  const int port = 10'000 + ((store_port % 10'000 + 5000) % 10'000);
  JobAddress address = JobAddress::parse(fmt::format("tcp://{}:{}", master, port), settings.secret);
  address.global_name = fmt::format("torchrun {}", store_port);
  address.local_name += fmt::format("-{}", store_port);

  // Ranks are numbered node by node, and the first node is MASTER_ADDR.
  if (const std::optional<int> local_rank = number_in("LOCAL_RANK");
      local_rank && node_size && !address.hosts.empty()) {
    const int node_start = settings.job.pe - *local_rank;
    const auto [lowest, highest] = std::ranges::minmax(membership.job_pes);
    if (node_start > 0 && lowest >= node_start && highest - node_start >= *node_size &&
        address.hosts.front().own_addresses(settings.interface).empty()) {
      fail(
          ErrorCode::unsupported,
          "the members span nodes, but none is on MASTER_ADDR, where they could meet: give them a unique id, "
          "or list the nodes in SYMRA_JOB=tcp://node0,node1,...:port");
    }
  }
  return address;
}

}  // namespace

Job launched_job() {
  Job job;
  // One launcher may run inside another. torchrun, which sets LOCAL_RANK, is then the inner one.
  if (has_torch_variables() && (is_set("LOCAL_RANK") || !is_set("PMIX_RANK"))) {
    job = {*number_in("RANK"), *number_in("WORLD_SIZE"), std::string(kTorchrunAddress)};
  } else if (is_set("PMIX_RANK")) {
    job = pmix_job();
  } else {
    refuse_other_launchers();
  }
  return job.pe == 0 && job.pe_count == 1 ? Job{} : job;
}

JobAddress find_address(const Membership& membership, const Settings& settings, Patience& patience) {
  if (settings.job.address == kPmixAddress) return pmix_address(membership, settings, patience);
  if (settings.job.address == kTorchrunAddress) return torchrun_address(membership, settings, patience);
  return JobAddress::parse(settings.job.address, settings.secret);
}

FeatureInfo describe_pmix() {
  constexpr std::string_view kVersion = SYMRA_PMIX_VERSION;
  if (kVersion.empty())
    return {"PMIx", false, "built without it, so mpirun works on one host only, and srun not at all"};
  return {"PMIx", true, fmt::format("{}, for jobs that mpirun or srun starts", kVersion)};
}

}  // namespace symra::detail::bootstrap
