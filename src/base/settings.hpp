#pragma once

#include <string>
#include <vector>

#include "base/log.hpp"
#include "symra/options.hpp"

namespace symra::detail {

inline constexpr std::size_t kMaxSecretBytes = 1024;

/// Whether UCX's own remote memory access carries long transfers.
enum class Offloading : std::uint8_t { automatic, on, off };
inline constexpr std::string_view kOffloadingNames[] = {"auto", "on", "off"};

/// The values in force. settings.cpp declares each one's variable, default and meaning.
struct Settings {
  /// Zero means none.
  [[nodiscard]] Seconds start_deadline() const { return start_timeout.value_or(timeout); }

  Device device{};
  int gpu{};  ///< Negative means automatic.
  Algorithm algorithm{};
  LinkPolicy links{};
  Offloading offloading{};
  Seconds link_timeout{};  ///< Zero means none.

  Seconds timeout{};  ///< Zero means none.
  std::optional<Seconds> start_timeout;
  Seconds stall_report{};
  std::size_t heap_limit{};  ///< Zero means automatic.
  LogLevel log_level{};
  bool profile_all{};
  std::vector<int> profile_pes;
  Job job;
  bool job_is_given{};  ///< If not, another launcher may have started one.
  std::string secret;
  std::string interface;  ///< Empty means automatic.
  Tls tls;
  std::uint64_t first_round{};
  std::vector<int> pretend_hosts;
  bool cpu_uses_proxy{};
};

/// Defaults, overridden by the environment, overridden by `options`.
Settings parse_settings(const Options& options);

/// A whole number from 0 up.
int parse_index(std::string_view text);

/// Warns of each SYMRA_* variable that is no setting, since it is probably a misspelt one.
void warn_of_unknown_variables(LogLevel threshold);

}  // namespace symra::detail
