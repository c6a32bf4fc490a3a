#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace symra::detail::bootstrap {

/// A host that the job's address names.
struct NamedHost {
  std::string name;  ///< With the port, for messages.
  std::vector<std::string> addresses;

  /// The addresses to listen at; none if this is another host.
  [[nodiscard]] std::vector<std::string> own_addresses(std::string_view interface) const;
};

/// Where a job's processes find each other.
struct JobAddress {
  /// Takes a unique id or "tcp://host[,host...]:port".
  static JobAddress parse(std::string_view text, const std::string& configured_secret);
  /// For a job that lies on this host, and that `name` tells from all others here.
  static JobAddress on_this_host(std::string_view name, const std::string& secret);

  /// The Unix socket for one purpose, such as an instance's start-up. Any local user can see its name.
  [[nodiscard]] std::string socket_name(std::string_view purpose) const;
  /// The socket that exists once the launcher has seen `job_pe` exit.
  [[nodiscard]] std::string exit_notice(int job_pe) const;

  std::string local_name;   ///< Alike in the job's processes on one host.
  std::string global_name;  ///< Alike on all hosts.
  std::string secret;       ///< If empty, the user's own serves between hosts.
  bool is_unique_id = false;
  std::vector<NamedHost> hosts;  ///< None if the job lies on one host.
  std::uint16_t port = 0;
  int first_hosts_pe = 0;  ///< A PE of the job that is meant to be on the first of `hosts`.
};

/// The same on every machine. It tells names apart and hides nothing.
std::uint64_t hash_name(std::string_view name);

}  // namespace symra::detail::bootstrap
