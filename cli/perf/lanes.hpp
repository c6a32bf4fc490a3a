// How the traffic of a round is shared among blocks or threads, and how their times become figures.
#pragma once

#include <span>
#include <vector>

#include "perf/case.hpp"
#include "perf/traffic.hpp"

namespace symra::perf {

/// What the lanes of one link divide among themselves.
enum class Sharing : std::uint8_t { bytes, calls };

/// Each link takes its share of every transfer, and as large a share of `count` lanes, but at least one.
/// Lanes with nothing to move are left out, except the only one. `path` has a ratio if it has several links.
std::vector<Lane> cut_lanes(const Path& path, const Traffic& traffic, std::size_t calls, int count,
                            Sharing sharing);

/// A round lasts from the first start to the last end, so lanes that ran in turn do not count as parallel.
RoundTimes summarise(std::span<const Lane> lanes, std::span<const Interval> intervals);

}  // namespace symra::perf
