#include "perf/lanes.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace symra::perf {
namespace {

using detail::Span;

/// Where the first `fraction` of a transfer ends: on a cache line, unless that would spoil the ratio.
std::size_t cut_at(double fraction, std::size_t bytes) {
  const std::size_t grain = bytes >= 32 * Span::kShareGrain ? Span::kShareGrain : 1;
  return static_cast<std::size_t>(fraction * static_cast<double>(bytes)) / grain * grain;
}

/// Adds `count` lanes that do the work of `whole`.
void divide(std::vector<Lane>& lanes, const Lane& whole, const Traffic& traffic, unsigned count,
            Sharing sharing) {
  for (unsigned index = 0; index < count; ++index) {
    Lane lane = whole;
    if (sharing == Sharing::bytes) {
      const Span part = Span{whole.offset, whole.bytes}.share(index, count);
      lane.offset = part.offset;
      lane.bytes = part.bytes;
    } else if (whole.bytes != 0) {
      const std::size_t first = whole.calls * index / count;
      lane.offset += first % (traffic.buffer_bytes / traffic.slot_bytes) * traffic.slot_bytes;
      lane.calls = (whole.calls * (index + 1) / count) - first;
    }
    if (lane.bytes != 0 && lane.calls != 0) lanes.push_back(lane);
  }
}

/// The lanes that `counts` accepts, as if they were one.
template <class Counts>
std::pair<double, double> seconds_and_bytes(std::span<const Lane> lanes, std::span<const Interval> intervals,
                                            Counts counts) {
  Interval all{UINT64_MAX, 0};
  double bytes = 0;
  for (std::size_t i = 0; i < lanes.size(); ++i) {
    if (!counts(i)) continue;
    all = {std::min(all.start_ns, intervals[i].start_ns), std::max(all.end_ns, intervals[i].end_ns)};
    bytes += static_cast<double>(lanes[i].bytes) * static_cast<double>(lanes[i].calls);
  }
  // A GPU's clock may not have ticked at all.
  return {1e-9 * static_cast<double>(all.end_ns > all.start_ns ? all.end_ns - all.start_ns : 1), bytes};
}

}  // namespace

std::vector<Lane> cut_lanes(const Path& path, const Traffic& traffic, std::size_t calls, int count,
                            Sharing sharing) {
  const int links = static_cast<int>(path.links.size());
  const double total = std::accumulate(path.ratio.begin(), path.ratio.end(), 0.0);
  count = std::max(count, links);

  std::vector<Lane> lanes;
  double fraction = 0;
  std::size_t bytes_before = 0;
  int lanes_before = 0;
  for (int i = 0; i < links; ++i) {
    const int later_links = links - 1 - i;
    fraction = later_links == 0 ? 1 : std::min(fraction + (path.ratio[i] / total), 1.0);
    const std::size_t end = later_links == 0 ? traffic.slot_bytes : cut_at(fraction, traffic.slot_bytes);
    const int lanes_so_far =
        std::clamp(static_cast<int>(std::lround(fraction * count)), lanes_before + 1, count - later_links);
    const Link link = path.links[i];
    const Lane whole{link,         path.is_named,      links == 1 || link == Link::network,
                     bytes_before, end - bytes_before, calls};
    divide(lanes, whole, traffic, lanes_so_far - lanes_before, sharing);
    if (later_links == 0 && lanes.empty()) lanes.push_back(whole);
    bytes_before = end;
    lanes_before = lanes_so_far;
  }
  return lanes;
}

RoundTimes summarise(std::span<const Lane> lanes, std::span<const Interval> intervals) {
  RoundTimes times{.seconds = seconds_and_bytes(lanes, intervals, [](std::size_t) { return true; }).first};
  Breakdown& parts = times.parts;
  parts.lanes = static_cast<int>(lanes.size());
  for (std::size_t i = 0; i < lanes.size(); ++i) {
    const double seconds = 1e-9 * static_cast<double>(intervals[i].end_ns - intervals[i].start_ns);
    parts.slowest_seconds = std::max(parts.slowest_seconds, seconds);
    parts.mean_seconds += seconds / parts.lanes;
  }
  for (std::size_t link = 0; link < parts.bytes_per_second.size(); ++link) {
    const auto [seconds, bytes] = seconds_and_bytes(
        lanes, intervals, [&](std::size_t i) { return lanes[i].link == static_cast<Link>(link); });
    parts.bytes_per_second[link] = bytes / seconds;
  }
  return times;
}

}  // namespace symra::perf
