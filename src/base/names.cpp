#include "symra/names.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace symra {

std::span<const std::string_view> names_of(Device /*unused*/) {
  static constexpr std::string_view kNames[] = {"cpu", "cuda"};
  return kNames;
}

std::span<const std::string_view> names_of(DataType /*unused*/) {
  static constexpr std::string_view kNames[] = {"i8",  "u8",  "i16", "u16",  "i32", "u32",
                                                "i64", "u64", "f16", "bf16", "f32", "f64"};
  return kNames;
}

std::span<const std::string_view> names_of(ReduceOp /*unused*/) {
  static constexpr std::string_view kNames[] = {"sum",     "product", "min", "max",
                                                "average", "and",     "or",  "xor"};
  return kNames;
}

std::span<const std::string_view> names_of(Algorithm /*unused*/) {
  static constexpr std::string_view kNames[] = {"auto",   "packets",        "packets-two-hop",
                                                "staged", "staged-two-hop", "direct"};
  return kNames;
}

std::span<const std::string_view> names_of(Link /*unused*/) {
  static constexpr std::string_view kNames[] = {"mapped", "copy", "network"};
  return kNames;
}

std::span<const std::string_view> names_of(LinkPolicy /*unused*/) {
  static constexpr std::string_view kNames[] = {"auto", "mapped", "network", "all"};
  return kNames;
}

std::size_t parse_choice(std::string_view text, std::span<const std::string_view> names) {
  std::string wanted = detail::to_lower(detail::trim(text));
  std::ranges::replace(wanted, '_', '-');
  const auto found = std::ranges::find(names, wanted);
  if (found == names.end()) {
    detail::fail(ErrorCode::invalid_argument, "\"{}\" is not one of {}", text, fmt::join(names, ", "));
  }
  return found - names.begin();
}

std::size_t parse_bytes(std::string_view text) {
  if (const auto quantity = detail::parse_quantity<long double>(text)) {
    constexpr std::string_view kPrefixes = "kmgt";
    std::string_view unit = quantity->unit;
    const std::size_t prefix = unit.empty() ? std::string_view::npos : kPrefixes.find(unit.front());
    long double bytes = quantity->number;
    if (prefix != std::string_view::npos) {
      bytes = std::ceil(std::ldexp(bytes, static_cast<int>(10 * (prefix + 1))));
      unit.remove_prefix(unit.substr(1).starts_with('i') ? 2 : 1);
    }
    if ((unit.empty() || unit == "b") && bytes >= 0 && bytes < 0x1p64L && bytes == std::floor(bytes)) {
      return static_cast<std::size_t>(bytes);
    }
  }
  detail::fail(ErrorCode::invalid_argument, "\"{}\" is not a size such as 4096, 64K or 1.5GiB", text);
}

std::string format_bytes(std::size_t bytes) {
  static constexpr std::string_view kUnits[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto scaled = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; scaled >= 1024; scaled /= 1024) ++unit;
  return fmt::format("{:.4g} {}", scaled, kUnits[unit]);
}

}  // namespace symra
