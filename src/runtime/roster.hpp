// What PEs tell each other at start-up, and what follows from it.
#pragma once

#include <sched.h>

#include <vector>

#include "backend/backend.hpp"
#include "bootstrap/local_socket.hpp"
#include "runtime/health.hpp"

namespace symra::detail {

struct Introduction {
  Introduction() = default;
  Introduction(const Settings& settings, const Gpu* gpu);

  [[nodiscard]] std::string bytes() const { return {reinterpret_cast<const char*>(this), sizeof *this}; }

  char version[32]{};  ///< First, so that any two versions can read each other's.
  Device device{};
  Algorithm algorithm{};
  LinkPolicy links{};
  Offloading offloading{};
  std::uint64_t heap_limit = 0;
  std::uint64_t first_round = 0;
  std::uint64_t host_memory = 0;
  /// PEs in different containers of one machine still share its cores and memory.
  std::uint64_t machine = 0;
  std::int64_t process = 0;
  cpu_set_t cpus{};
  GpuFacts gpu{};
};

class Roster {
 public:
  /// Throws if the PEs differ in something that must match.
  Roster(const std::vector<Message>& introductions, int pe);

  /// The same on every PE.
  [[nodiscard]] std::size_t heap_limit(Device device) const;
  [[nodiscard]] int cuda_lanes() const;
  /// Whether the PEs on the machine of `pe` outnumber the CPUs that they may use.
  [[nodiscard]] bool shares_cores(int pe) const;

  [[nodiscard]] WaitPace wait_pace(int job_size, double cpu_quota) const;
  [[nodiscard]] int core_share(double cpu_quota) const;
  [[nodiscard]] bool has_threads_as_pes() const;
  [[nodiscard]] int machine_sharers() const { return count_on_machine_of(pe_); }
  [[nodiscard]] int gpu_sharers() const { return sharers_of(pe_); }
  /// `has_atomics_on` says whether this PE's GPU has them on another.
  [[nodiscard]] AtomicReach atomic_reach(const std::function<bool(const GpuFacts&)>& has_atomics_on) const;
  /// True on the first of several processes that share a GPU without MPS.
  [[nodiscard]] bool should_recommend_mps() const;

 private:
  [[nodiscard]] int sharers_of(int pe) const;
  [[nodiscard]] int count_on_machine_of(int pe) const;
  /// The PEs that may run on one of this PE's CPUs, itself included.
  [[nodiscard]] int rivals() const;

  std::vector<Introduction> pes_;
  int pe_;
};

}  // namespace symra::detail
