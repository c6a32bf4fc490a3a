// The way that the transfers of one measurement take.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "symra/types.hpp"

namespace symra::perf {

/// Who makes the calls.
enum class Origin : std::uint8_t { host, kernel };

inline std::span<const std::string_view> names_of(Origin /*unused*/) {
  static constexpr std::string_view kNames[] = {"host", "kernel"};
  return kNames;
}

struct Path {
  std::vector<Link> links{};
  /// Otherwise the calls name no link, and `links` says which one the library takes.
  bool is_named = false;
  /// A share for each link. Empty leaves it to a measurement.
  std::vector<double> ratio{};

  // For operations on a pair of PEs.
  int peer = 0;  ///< Of PE 0.
  Origin origin = Origin::host;
  int blocks = 1;
};

}  // namespace symra::perf
