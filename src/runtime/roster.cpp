#include "runtime/roster.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <fstream>

#include "base/fail.hpp"
#include "cpu/limits.hpp"
#include "symra/names.hpp"

namespace symra::detail {
namespace {

template <class T>
void require_match(std::string_view what, const T& first, int pe, const T& other) {
  if (first != other)
    fail(ErrorCode::mismatch, "PEs disagree on {}: PE 0 has {}, PE {} has {}", what, first, pe, other);
}

std::string describe_limit(std::size_t limit) { return limit == 0 ? "auto" : fmt::to_string(limit); }

std::uint64_t identify_machine() {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  return std::hash<std::string>{}(boot);
}

}  // namespace

Introduction::Introduction(const Settings& settings, const Gpu* own_gpu)
    : device(settings.device),
      algorithm(settings.algorithm),
      links(settings.links),
      offloading(settings.offloading),
      heap_limit(settings.heap_limit),
      first_round(settings.first_round),
      host_memory(Limits().total_memory()),
      machine(identify_machine()),
      process(getpid()),
      gpu(own_gpu != nullptr ? own_gpu->facts() : GpuFacts{}) {
  symra::version().copy(version, sizeof version - 1);
  sched_getaffinity(0, sizeof cpus, &cpus);
}

Roster::Roster(const std::vector<Message>& introductions, int pe) : pes_(introductions.size()), pe_(pe) {
  for (int other = 0; other < std::ssize(pes_); ++other) {
    const Introduction& first = pes_.front();
    Introduction& theirs = pes_[other];
    introductions[other].bytes.copy(reinterpret_cast<char*>(&theirs), sizeof theirs);
    require_match<std::string_view>("the library version", first.version, other, theirs.version);
    require_match("SYMRA_DEVICE", name_of(first.device), other, name_of(theirs.device));
    require_match("SYMRA_ALGORITHM", name_of(first.algorithm), other, name_of(theirs.algorithm));
    require_match("SYMRA_LINKS", name_of(first.links), other, name_of(theirs.links));
    require_match("SYMRA_OFFLOAD", kOffloadingNames[static_cast<int>(first.offloading)], other,
                  kOffloadingNames[static_cast<int>(theirs.offloading)]);
    require_match("SYMRA_HEAP_LIMIT", describe_limit(first.heap_limit), other,
                  describe_limit(theirs.heap_limit));
    require_match("first_round", first.first_round, other, theirs.first_round);
  }
}

std::size_t Roster::heap_limit(Device device) const {
  constexpr std::size_t kLargestLimit = std::size_t{1} << 46;
  constexpr std::size_t kSmallestDefault = std::size_t{16} << 30;
  const Introduction& first = pes_.front();
  if (first.heap_limit != 0) return smaller(first.heap_limit, kLargestLimit);
  // Twice what could ever be committed, so that fragmentation is never the limit.
  const std::size_t share = device == Device::cpu ? first.host_memory / count_on_machine_of(0)
                                                  : first.gpu.memory_bytes / sharers_of(0);
  return larger(2 * share, kSmallestDefault);
}

int Roster::cuda_lanes() const {
  unsigned lanes = kMaxLanes;
  for (int pe = 0; pe < std::ssize(pes_); ++pe) {
    lanes = smaller(lanes, Gpu::kLanesPerMultiprocessor * pes_[pe].gpu.multiprocessors / sharers_of(pe));
  }
  return static_cast<int>(std::bit_floor(larger(lanes, 1)));
}

bool Roster::shares_cores(int pe) const {
  cpu_set_t all{};
  for (const Introduction& other : pes_) {
    if (other.machine == pes_[pe].machine) CPU_OR(&all, &all, &other.cpus);
  }
  return count_on_machine_of(pe) > CPU_COUNT(&all);
}

int Roster::rivals() const {
  return static_cast<int>(std::ranges::count_if(pes_, [&](const Introduction& other) {
    cpu_set_t common;
    CPU_AND(&common, &pes_[pe_].cpus, &other.cpus);
    return other.machine == pes_[pe_].machine && CPU_COUNT(&common) > 0;
  }));
}

int Roster::core_share(double cpu_quota) const {
  const double share = CPU_COUNT(&pes_[pe_].cpus) / static_cast<double>(larger(rivals(), 1));
  return larger(static_cast<int>(smaller(share, cpu_quota / machine_sharers())), 1);
}

WaitPace Roster::wait_pace(int job_size, double cpu_quota) const {
  const cpu_set_t& own = pes_[pe_].cpus;
  if (machine_sharers() < std::ssize(pes_)) job_size = machine_sharers();
  // Under a quota even yielding spends the time that the awaited PE needs.
  if (cpu_quota < job_size) return {.spins = 0, .yield_us = 50};
  const bool crowded = rivals() > CPU_COUNT(&own) || job_size > sysconf(_SC_NPROCESSORS_ONLN);
  return {.spins = crowded ? 0U : 500U, .yield_us = 2000};
}

bool Roster::has_threads_as_pes() const {
  return std::count_if(pes_.begin(), pes_.end(), [&](const Introduction& other) {
           return other.machine == pes_[pe_].machine && other.process == pes_[pe_].process;
         }) > 1;
}

AtomicReach Roster::atomic_reach(const std::function<bool(const GpuFacts&)>& has_atomics_on) const {
  // One GPU's atomics on host memory are at least atomic with each other.
  AtomicReach reach{0, pes_[pe_].gpu.has_host_atomics || gpu_sharers() == machine_sharers()};
  for (std::size_t pe = 0; pe < pes_.size(); ++pe) {
    if (pes_[pe].gpu.uuid == pes_[pe_].gpu.uuid || has_atomics_on(pes_[pe].gpu))
      reach.device_heaps |= std::uint64_t{1} << pe;
  }
  return reach;
}

bool Roster::should_recommend_mps() const {
  const Introduction& own = pes_[pe_];
  const auto shares = [&](const Introduction& other) { return other.gpu.uuid == own.gpu.uuid; };
  const auto competes = [&](const Introduction& other) {
    return shares(other) && other.process != own.process;
  };
  return !own.gpu.under_mps && std::none_of(pes_.begin(), pes_.begin() + pe_, shares) &&
         std::ranges::any_of(pes_, competes);
}

int Roster::count_on_machine_of(int pe) const {
  return static_cast<int>(std::ranges::count(pes_, pes_[pe].machine, &Introduction::machine));
}

int Roster::sharers_of(int pe) const {
  const auto shares = [&](const Introduction& other) { return other.gpu.uuid == pes_[pe].gpu.uuid; };
  return static_cast<int>(std::count_if(pes_.begin(), pes_.end(), shares));
}

}  // namespace symra::detail
