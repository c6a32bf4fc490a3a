#pragma once

#include <string>

namespace symra::detail::bootstrap {

/// Unpredictable hexadecimal digits. `count` is even and at most 512.
std::string random_digits(std::size_t count);

/// The secret of a user's jobs that have no other. Hosts that share a home directory share it.
struct UserSecret {
  /// Reads the file, which is made first if it is missing.
  UserSecret();

  std::string path;
  std::string text;
};

}  // namespace symra::detail::bootstrap
