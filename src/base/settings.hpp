#pragma once

#include <string>
#include <vector>

#include "base/log.hpp"
#include "symra/options.hpp"

namespace symra::detail {

/// The values in force. settings.cpp declares each one's variable, default and meaning.
struct Settings {
  Device device{};
  int gpu{};  ///< Negative means automatic.
  Algorithm algorithm{};
  LinkPolicy links{};
  Seconds timeout{};  ///< Zero means none.
  Seconds stall_report{};
  std::size_t heap_limit{};  ///< Zero means automatic.
  LogLevel log_level{};
  bool profile_all{};
  std::vector<int> profile_pes;
  Job job;
  std::string secret;
  std::string interface;  ///< Empty means automatic.
  Tls tls;
  std::uint64_t first_round{};
};

/// Defaults, overridden by the environment, overridden by `options`.
Settings read_settings(const Options& options);

/// Warns of each SYMRA_* variable that is no setting, since it is probably a misspelt one.
void warn_of_unknown_variables(LogLevel threshold);

}  // namespace symra::detail
