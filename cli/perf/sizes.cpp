#include "perf/sizes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "symra/error.hpp"
#include "symra/names.hpp"

namespace symra::perf {
namespace {

using detail::split;

/// Beyond any machine, and small enough that no count worked out from it overflows.
constexpr std::size_t kLargestSize = std::size_t{1} << 50;

[[noreturn]] void refuse(std::string_view text, std::string_view cause) {
  throw Error(ErrorCode::invalid_argument, fmt::format("\"{}\" {}", text, cause));
}

std::size_t parse_size(std::string_view text) {
  const std::size_t bytes = parse_bytes(text);
  if (bytes > kLargestSize) refuse(text, "is more than " + format_bytes(kLargestSize));
  return bytes;
}

std::uint16_t parse_factor(std::string_view text) {
  const std::uint16_t factor = detail::parse_natural<std::uint16_t>(text).value_or(0);
  if (factor < 2 || factor > 1024) refuse(text, "is not a factor from 2 to 1024");
  return factor;
}

}  // namespace

std::vector<std::size_t> parse_sizes(std::string_view text) {
  std::vector<std::size_t> sizes;
  for (const std::string_view item : split(text, ',')) {
    const std::vector<std::string_view> fields = split(item, ':');
    if (fields.size() > 3) refuse(item, "is not SIZE or MIN:MAX[:FACTOR]");
    const std::size_t min = parse_size(fields[0]);
    const std::size_t max = fields.size() > 1 ? parse_size(fields[1]) : min;
    const std::size_t factor = fields.size() > 2 ? parse_factor(fields[2]) : 2;
    if (min > max) refuse(item, "ends below its start");
    for (std::size_t size = min; size < max; size = std::max<std::size_t>(size * factor, 1))
      sizes.push_back(size);
    sizes.push_back(max);
  }
  return sizes;
}

std::vector<double> parse_ratio(std::string_view text) {
  constexpr double kLargestShare = 1e9;
  std::vector<double> shares;
  if (detail::to_lower(detail::trim(text)) == "measured") return shares;
  for (const std::string_view field : split(text, ':')) {
    const auto share = detail::parse_quantity<double>(field);
    const bool is_share = share && share->unit.empty() && share->number > 0 && share->number <= kLargestShare;
    shares.push_back(is_share ? share->number : 0);
  }
  if (shares.size() < 2 || std::ranges::min(shares) == 0)
    refuse(text, "is neither \"measured\" nor a share above zero for each link, such as 3:2");
  return shares;
}

}  // namespace symra::perf
