// What the operations on a pair of PEs do in a round. Host threads and the blocks of a kernel run this same
// code, each through a port of its own.
#pragma once

#include <cstddef>
#include <cstdint>

#include "symra/kernel/detail/wait.hpp"

namespace symra::perf {

/// What is timed.
enum class Pace : std::uint8_t {
  ping_pong,   ///< Round trips, in which the peer sends back what it has received.
  one_by_one,  ///< Transfers that each complete before the next starts.
  burst,       ///< Transfers that complete together.
  post,        ///< A burst without its completion.
};

/// Each call of a round has a slot of its own, at the same offset in both buffers, so that each is checked.
/// Calls that find no more room start over.
struct Traffic {
  Pace pace;
  bool gets;
  std::size_t slot_bytes;
  std::size_t buffer_bytes;
  int peer;
  bool serves;  ///< In a ping-pong, this PE sends first.

  std::byte* output = nullptr;
  const std::byte* input = nullptr;
  std::uint64_t round = 0;  ///< From 0. Counters run on from round to round, so nothing has to reset them.
};

/// The part of the traffic that one block or host thread moves: `bytes` from each of `calls` slots.
struct Lane {
  Link link;
  bool names_link;
  /// Whether it ends with quiet(), which would make a quick lane wait for the other link's transfers too.
  bool quiets;
  std::size_t offset;
  std::size_t bytes;
  std::size_t calls;
};

/// On a clock that all lanes of a PE share.
struct Interval {
  std::uint64_t start_ns;
  std::uint64_t end_ns;
};

/// Calls `body` with the offset of each of the lane's transfers, for as long as it returns true.
template <class Body>
SYMRA_INLINE void for_each_call(const Traffic& traffic, const Lane& lane, Body body) {
  std::size_t offset = lane.offset;
  for (std::size_t call = 0; call < lane.calls && body(offset); ++call) {
    offset += traffic.slot_bytes;
    if (offset >= traffic.buffer_bytes) offset -= traffic.buffer_bytes;
  }
}

template <class Port>
SYMRA_INLINE Interval play_ping_pong(const Port& port, const Traffic& traffic, const Lane& lane) {
  std::uint64_t trip = traffic.round * (lane.calls + 1);
  const auto round_trip = [&](std::size_t offset, std::size_t bytes) {
    std::byte* slot = traffic.output + offset;
    ++trip;
    if (traffic.serves) port.put_signal(slot, traffic.input + offset, bytes, trip);
    if (!port.wait(trip)) return false;
    if (!traffic.serves) port.put_signal(slot, slot, bytes, trip);
    return true;
  };
  if (!round_trip(0, 0)) return {};  // The peer has started now, too.
  const std::uint64_t start_ns = detail::clock_ns();
  for_each_call(traffic, lane, [&](std::size_t offset) { return round_trip(offset, lane.bytes); });
  return {start_ns, detail::clock_ns()};
}

template <class Port>
SYMRA_INLINE Interval drive(const Port& port, const Traffic& traffic, const Lane& lane) {
  if (traffic.pace == Pace::ping_pong) return play_ping_pong(port, traffic, lane);
  const std::uint64_t start_ns = detail::clock_ns();
  for_each_call(traffic, lane, [&](std::size_t offset) {
    if (traffic.gets) {
      port.get(traffic.output + offset, traffic.input + offset, lane.bytes);
    } else {
      port.put(traffic.output + offset, traffic.input + offset, lane.bytes);
    }
    if (traffic.pace == Pace::one_by_one) port.complete();
    return true;
  });
  if (traffic.pace == Pace::burst) port.complete();
  const std::uint64_t end_ns = detail::clock_ns();
  if (traffic.pace == Pace::post) port.complete();
  return {start_ns, end_ns};
}

}  // namespace symra::perf
