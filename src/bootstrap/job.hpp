#pragma once

#include <string>
#include <vector>

#include "base/settings.hpp"

namespace symra::detail {

/// As parse_settings, but with the launcher's job if none was given.
Settings read_settings(const Options& options);

/// This process's place among the members of a new instance.
struct Membership {
  Membership(const Settings& settings, const Options& options);

  [[nodiscard]] int size() const { return static_cast<int>(job_pes.size()); }

  int pe = 0;
  std::vector<int> job_pes;  ///< By number in the instance.
  std::string name;          ///< Tells this instance from the others that the job starts at the same time.
};

}  // namespace symra::detail
