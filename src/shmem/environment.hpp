// For the fronts' own variables, which are not among Symra's settings.
#pragma once

#include <concepts>
#include <cstdlib>

#include "base/text.hpp"

namespace symra::shmem {

/// The variable's value without surrounding space. An empty one counts as unset.
inline std::optional<std::string> read_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || detail::trim(value).empty()) return std::nullopt;
  return std::string(detail::trim(value));
}

/// Empty unless the text is a number that T can hold, and not negative.
template <std::integral T>
std::optional<T> parse_natural(std::string_view text) {
  const auto parsed = detail::parse_quantity<T>(text);
  return parsed && parsed->unit.empty() && parsed->number >= T{} ? std::optional(parsed->number)
                                                                 : std::nullopt;
}

}  // namespace symra::shmem
