#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

namespace symra::perf {

/// Reads a comma-separated list of sizes and of ranges MIN:MAX[:FACTOR]. The factor defaults to 2, and a
/// range always ends with MAX. Throws an Error that names what is wrong.
std::vector<std::size_t> parse_sizes(std::string_view text);

/// Reads shares such as "3:2". "measured" gives none.
std::vector<double> parse_ratio(std::string_view text);

}  // namespace symra::perf
