// How a process says which job it belongs to and how its instance should behave.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "symra/types.hpp"

namespace symra {

using Seconds = std::chrono::duration<double>;

/// A set of processes that can find each other.
struct Job {
  int pe = 0;
  int pe_count = 1;
  std::string address{};  ///< A unique id, or "tcp://host:port" with the host of PE 0.
};

/// The job that SYMRA_PE, SYMRA_PE_COUNT and SYMRA_JOB describe; else the one that mpirun, srun or torchrun
/// has started; else a job of one PE, whose address is empty.
SYMRA_API Job current_job();

inline constexpr std::size_t kMaxUniqueIdLength = 120;

/// A fresh job address, to be made on the host of PE 0. It holds the job's secret: hand it only to the job's
/// own processes. `where` says how other hosts reach this one: an interface ("eth0", "eth0:inet6"), an
/// address or host name, or "host:port". "lo" keeps the job on this host. The default is SYMRA_INTERFACE, or
/// else the interface of the default route.
SYMRA_API std::string make_unique_id(std::string_view where = {});

/// For launchers: while this object lives, PEs that wait for `job.pe` to join an instance learn that it has
/// exited. Without it they could not tell a dead process from a slow one.
class SYMRA_API ExitNotice {
 public:
  explicit ExitNotice(const Job& job);

 private:
  std::shared_ptr<void> socket_;
};

/// How hosts prove to each other, at start-up, that they belong to the job. Without a certificate they use
/// the job's secret. Each of the four PEM fields is the name of a file, or the text itself.
struct Tls {
  std::optional<bool> enabled{};
  std::string ca{};  ///< PEM. The holder of any certificate that these authorities have issued may join.
  std::string certificate{};      ///< PEM, followed by any intermediate certificates.
  std::string key{};              ///< PEM
  std::string passphrase{};       ///< The key's, if it is encrypted.
  std::string revocation_list{};  ///< PEM
};

/// A field left empty takes its value from the matching SYMRA_* variable, or else the default.
struct Options {
  std::optional<Job> job{};
  /// The job's PEs that form this instance, in the order of their new numbers. Empty means all of them.
  std::vector<int> members{};
  /// Tells apart instances that the same members create at the same time from different threads.
  std::string name{};

  std::optional<Device> device{};
  std::optional<int> gpu{};
  std::optional<Algorithm> algorithm{};
  std::optional<LinkPolicy> links{};
  std::optional<Seconds> timeout{};
  std::optional<Seconds> start_timeout{};
  std::optional<Seconds> stall_report{};
  std::optional<std::size_t> heap_limit{};
  std::optional<std::string> interface{};
  Tls tls{};

  /// Where round counters start, so that tests can cross a power of two without billions of calls.
  std::uint64_t first_round = 0;
  /// Has CPU kernels reach the network through the proxy, so that tests cover a GPU's way without one.
  bool cpu_uses_proxy = false;
  /// Divides real hosts, for tests: PEs map each other only if they have the same number here. The list
  /// repeats.
  std::vector<int> pretend_hosts{};
};

}  // namespace symra
