// The table of what `symra perf` can time.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "perf/case.hpp"
#include "perf/workload.hpp"

namespace symra::perf {

/// What an operation does with the links that are named.
enum class LinkUse : std::uint8_t {
  none,
  one,     ///< It runs over each in turn.
  two,     ///< It runs over each two at once.
  stripe,  ///< It cuts each transfer into a part for each.
};

/// Which options apply to an operation. The others are ignored, so that one command line serves all.
struct Traits {
  bool arrays = true;  ///< It has sizes, a type and buffers.
  bool reduces = false;
  bool in_place = false;
  bool streams = true;
  bool repeats = false;  ///< One call is too short to time, even when it blocks.
  int legs = 1;          ///< A call is reported as this many equal parts: 2 for half a round trip.
  LinkUse links = LinkUse::none;
  bool pair = false;             ///< It runs between PE 0 and one peer, from the host or from a kernel.
  bool fills_link = false;       ///< A GPU needs many blocks for it.
  bool completes = true;         ///< Otherwise its time says nothing about bandwidth.
  std::size_t most_calls = 256;  ///< In a round, unless the command line says.
  std::string_view sizes = "8,64:64M:4";  ///< Likewise.
};

struct Operation {
  std::string_view name;
  Traits traits;
  /// Collective.
  std::unique_ptr<Workload> (*make)(const Instance& instance, const Case& what);
};

std::span<const Operation> operations();

}  // namespace symra::perf
