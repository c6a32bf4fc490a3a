// What kernels, host threads and the watchdog tell each other about an instance's health.
#pragma once

#include "symra/kernel/detail/digest.hpp"
#include "symra/kernel/view.hpp"

namespace symra::detail {

enum class FaultKind : std::uint8_t {
  none,
  known,  ///< The instance has failed already, so there is nothing to add.
  peer_died,
  peer_left,
  all_left,
  timeout,
  stream_dropped,
  mismatch,
  team_busy,
  too_many_blocks,
  bad_call,
  bad_access,
  misaligned,
  no_atomics,
  not_mapped,
  no_link,
  told,  ///< In words, by the network link or through it. The detail is the ErrorCode.
  aborted,
  closed,
};

/// Plain data, so that a kernel can write it and any PE can put it into words.
struct Fault {
  FaultKind kind = FaultKind::none;
  Digest call{};
  int peer = kAnyPe;
  std::uint64_t detail = 0;  ///< The peer's digest, a time in ms, an address, a limit or a CallProblem.
  std::uint64_t bytes = 0;
};

// NOLINTNEXTLINE(performance-enum-size): a GPU has no narrower atomics
enum class PeerState : std::uint32_t { alive, left, died };

struct WaitRecord {
  Digest call;
  int from;
  std::uint32_t waited_ms;
};

/// Readers may see a mix of two records, which only blurs a report.
SYMRA_INLINE void publish(WaitRecord& slot, WaitRecord record) {
  store_relaxed(&slot.call, record.call);
  store_relaxed(&slot.from, record.from);
  store_release(&slot.waited_ms, record.waited_ms);
}

/// One PE's status, in host memory that its kernels and its peers' watchdogs can reach.
struct Status {
  static constexpr int kWaitRecords = 16;
  static constexpr std::uint32_t kOwnFault = 1;
  static constexpr std::uint32_t kPeerFault = 3;
  static constexpr std::int16_t kElsewhere = -1;

  /// The failure word: 0, kOwnFault + the index of a fault that has been written in full, or kPeerFault + the
  /// PE whose status holds one. It never returns to 0.
  std::uint32_t failure;
  // A GPU's atomics are not atomic with the CPU's over PCIe, so each side claims a fault record of its own.
  std::uint32_t fault_claimed[2];
  Fault faults[2];

  std::uint32_t timeout_ms;
  std::uint32_t streams_being_dropped;
  std::uint32_t first_dead;  ///< 1 + a PE that died, or 0.
  std::uint32_t all_left;
  PeerState peers[kMaxPes];
  /// Long waits keep rewriting their record, and the watchdog keeps clearing them.
  WaitRecord waits[kWaitRecords];
  Window heaps[2];  ///< By HeapKind.
  int pe;
  int pe_count;
  bool has_network_inside_host;
  std::int16_t places[kMaxPes];  ///< Each PE's position among this host's, or kElsewhere.
};

class Network;
struct ProfileLog;
struct ProxyRing;

/// The part of an instance that kernels read often, in the memory that they run on.
struct Monitor {
  Status* status;
  ProfileLog* profile;     ///< Null while the profiler is off.
  std::uint32_t broken;    ///< Follows the failure word, which is slow for a GPU to read.
  std::uint32_t spins;     ///< How often a CPU wait polls before it gives up its core.
  std::uint32_t yield_us;  ///< How long a CPU wait then yields before it sleeps.
  // With a network link, one of these two is set.
  Network* network = nullptr;
  ProxyRing* proxy = nullptr;
  std::uint64_t proxy_tickets = 0;
};

/// The copy on a PE of this host of `bytes` at `address`, or null if either is out of range. Unlike a window
/// it reaches all such PEs, consecutive or not.
SYMRA_INLINE void* find_on_host(const Status& status, const void* address, std::size_t bytes, int pe) {
  if (pe < 0 || pe >= status.pe_count || status.places[pe] == Status::kElsewhere) return nullptr;
  for (const Window& heap : status.heaps) {
    if (heap.snapshot().find(address, bytes, status.pe) == nullptr) continue;
    const std::ptrdiff_t distance = status.places[pe] - status.places[status.pe];
    return static_cast<std::byte*>(const_cast<void*>(address)) +
           (distance * static_cast<std::ptrdiff_t>(heap.stride));
  }
  return nullptr;
}

/// Fails the instance. The first fault is the one that is kept.
SYMRA_COLD inline void report(Monitor* monitor, FaultKind kind, Digest call, int peer = kAnyPe,
                              std::uint64_t detail = 0, std::uint64_t bytes = 0) {
  if (load_acquire(&monitor->broken) != 0) return;
  Status* status = monitor->status;
  constexpr int kSide = kOnGpu ? 1 : 0;
  if (load_relaxed(&status->failure) == 0 &&
      apply_atomic(AtomicOp::swap, &status->fault_claimed[kSide], 1) == 0) {
    status->faults[kSide] = {kind, call, peer, detail, bytes};
    store_release(&status->failure, Status::kOwnFault + kSide);
  }
  // Whoever leaves must find the fault written. Its writer is a thread of this PE, a few stores from done.
  while (load_acquire(&status->failure) == 0) {
  }
  store_release(&monitor->broken, 1);
}

}  // namespace symra::detail
