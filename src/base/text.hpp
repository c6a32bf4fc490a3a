// Small parsers for values that people type.
#pragma once

#include <algorithm>
#include <cctype>
#include <charconv>
#include <concepts>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace symra::detail {

inline std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const std::size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

inline std::string to_lower(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
  return lower;
}

/// Empty items are kept.
inline std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> items;
  for (std::size_t first = 0; first <= text.size(); first += items.back().size() + 1) {
    items.push_back(text.substr(first, text.find(separator, first) - first));
  }
  return items;
}

template <class T>
struct Quantity {
  T number;
  std::string unit;  ///< In lower case; empty if there is none.
};

/// Splits "1.5 GiB" into its number and its unit.
template <class T>
std::optional<Quantity<T>> parse_quantity(std::string_view text) {
  text = trim(text);
  T number{};
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{}) return std::nullopt;
  return Quantity<T>{number, to_lower(trim({rest, text.end()}))};
}

/// Empty unless the text is a number that T can hold, and not negative.
template <std::integral T>
std::optional<T> parse_natural(std::string_view text) {
  const auto parsed = parse_quantity<T>(text);
  return parsed && parsed->unit.empty() && parsed->number >= T{} ? std::optional(parsed->number)
                                                                 : std::nullopt;
}

/// An environment variable, without surrounding space. Empty if it is unset.
inline std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? std::string_view() : trim(value);
}

}  // namespace symra::detail
