// Enumerations and sizes as people type them.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "symra/types.hpp"

namespace symra {

/// The names of an enumeration's values, indexed by value. The argument only selects the enumeration.
SYMRA_API std::span<const std::string_view> names_of(Device);
SYMRA_API std::span<const std::string_view> names_of(DataType);
SYMRA_API std::span<const std::string_view> names_of(ReduceOp);
SYMRA_API std::span<const std::string_view> names_of(Algorithm);
SYMRA_API std::span<const std::string_view> names_of(Link);
SYMRA_API std::span<const std::string_view> names_of(LinkPolicy);

/// The position of `text` in `names`, ignoring letter case, surrounding space and '-' versus '_'.
/// Throws an Error that lists the names.
SYMRA_API std::size_t parse_choice(std::string_view text, std::span<const std::string_view> names);

template <class Enum>
std::string_view name_of(Enum value) {
  const auto names = names_of(value);
  const auto index = static_cast<std::size_t>(value);
  return index < names.size() ? names[index] : "invalid";
}

template <class Enum>
Enum parse(std::string_view text) {
  return static_cast<Enum>(parse_choice(text, names_of(Enum{})));
}

/// Reads "4096", "64K", "1.5 GiB" and the like. K, M, G and T are powers of 1024, however they are spelt.
SYMRA_API std::size_t parse_bytes(std::string_view text);

/// "8 B", "64 KiB", "1.5 GiB".
SYMRA_API std::string format_bytes(std::size_t bytes);

}  // namespace symra
