#pragma once

#include "cpu/host_slots.hpp"

namespace symra::detail {

/// A staged call with equal parts between two members. Each stretch of a cell is refilled as soon as it has
/// been read, so the local copying is hidden behind the wait for the peer's cache lines. `streams` says that
/// the output bypasses the cache.
[[nodiscard]] bool run_long_trade(Lane<Thread>& lane, HostSlots slots, const Routes& routes, bool streams);

}  // namespace symra::detail
