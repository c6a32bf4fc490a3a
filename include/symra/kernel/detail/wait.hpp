// The one wait. Every host call and every kernel that waits for memory to change does it here.
#pragma once

#include "symra/kernel/detail/monitor.hpp"

namespace symra::detail {

SYMRA_API std::uint64_t host_clock_ns();
/// Yields the core for the first `yield_us` of a wait, and then sleeps for a small fraction of the time
/// waited.
SYMRA_API void give_way(std::uint64_t waited_ns, std::uint32_t yield_us);

/// Takes the place of give_way() in an instance with a network link, whose messages the waiter handles
/// itself.
SYMRA_API void tend_network(Network& network, std::uint64_t waited_ns) noexcept;

SYMRA_INLINE std::uint64_t clock_ns() {
#ifdef __CUDA_ARCH__
  std::uint64_t now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
#else
  return host_clock_ns();
#endif
}

/// For a thread that waits alongside another which knows the PE, and leaves the verdict to that one. No
/// slip in a caller's arithmetic gives this number.
inline constexpr int kFollowing = INT32_MIN;

struct WaitSite {
  Digest call;
  int from;  ///< A PE, kAnyPe or kFollowing.
};

/// What a long wait remembers between polls. It is passed by value, so that a GPU keeps it in registers.
struct Vigil {
  std::uint64_t started_ns = 0;
  std::uint32_t next_check_ms = kCheckIntervalMs;
  FaultKind verdict = FaultKind::none;
  bool over = false;

  static constexpr std::uint32_t kCheckIntervalMs = 10;
};

/// Why a wait that has lasted `waited_ms` should end, if it should.
SYMRA_INLINE FaultKind judge(Status* status, WaitSite site, std::uint32_t waited_ms) {
  // The wait may be for someone else, who gets this long to deliver.
  constexpr std::uint32_t kGraceMs = 400;
  constexpr std::uint32_t kDroppedStreamMs = 1000;
  if (load_acquire(&status->failure) != 0) return FaultKind::known;
  if (waited_ms >= kGraceMs && load_acquire(&status->first_dead) != 0) return FaultKind::peer_died;
  if (site.from == kFollowing) return FaultKind::none;
  if (site.from < kAnyPe || site.from >= status->pe_count) return FaultKind::bad_access;

  publish(status->waits[static_cast<unsigned>(site.from) % Status::kWaitRecords],
          {site.call, site.from, waited_ms});

  if (site.from != kAnyPe) {
    const PeerState state = load_acquire(&status->peers[site.from]);
    if (state == PeerState::died) return FaultKind::peer_died;
    if (state == PeerState::left && site.call.operation() < Operation::put) return FaultKind::peer_left;
  } else if (waited_ms >= kGraceMs && load_acquire(&status->all_left) != 0) {
    return FaultKind::all_left;
  }
  const std::uint32_t timeout_ms = load_relaxed(&status->timeout_ms);
  if (timeout_ms != 0 && waited_ms >= timeout_ms) return FaultKind::timeout;
  if (waited_ms >= kDroppedStreamMs && load_relaxed(&status->streams_being_dropped) != 0) {
    return FaultKind::stream_dropped;
  }
  return FaultKind::none;
}

/// A verdict takes effect only after one more poll, since a peer may deliver and then leave.
SYMRA_COLD inline Vigil keep_vigil(Vigil vigil, Monitor* monitor, WaitSite site) {
  const std::uint64_t now = clock_ns();
  if (vigil.started_ns == 0) vigil.started_ns = now;
  const std::uint64_t waited_ns = larger(now, vigil.started_ns) - vigil.started_ns;
  const auto waited_ms = static_cast<std::uint32_t>(smaller(waited_ns / 1'000'000, UINT32_MAX / 2));

  if (vigil.verdict != FaultKind::none) {
    const bool blames_the_dead = vigil.verdict == FaultKind::peer_died;
    const int peer =
        blames_the_dead ? static_cast<int>(load_relaxed(&monitor->status->first_dead)) - 1 : site.from;
    report(monitor, vigil.verdict, site.call, peer, waited_ms);
    vigil.over = true;
  } else if (load_relaxed(&monitor->broken) != 0) {
    vigil.verdict = FaultKind::known;
  } else if (waited_ms >= vigil.next_check_ms) {
    vigil.next_check_ms = smaller(waited_ms + Vigil::kCheckIntervalMs, UINT32_MAX / 2);
    vigil.verdict = judge(monitor->status, site, waited_ms);
  }
#ifndef __CUDA_ARCH__
  if (vigil.verdict == FaultKind::none) {
    monitor->network != nullptr ? tend_network(*monitor->network, waited_ns)
                                : give_way(waited_ns, monitor->yield_us);
  }
#endif
  return vigil;
}

inline void relax_core() {
#if defined(__x86_64__) && !defined(__CUDA_ARCH__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// Polls until `ready()`. False means that the instance has failed and the caller should leave.
template <class Ready>
[[nodiscard]] SYMRA_INLINE bool wait(Monitor* monitor, WaitSite site, Ready ready) {
  Vigil vigil;
  for (std::uint32_t polls = 1; !ready(); ++polls) {
#ifdef __CUDA_ARCH__
    if (polls % 64 != 0) continue;
#else
    if (vigil.started_ns == 0 && polls <= monitor->spins) {
      relax_core();
      continue;
    }
#endif
    vigil = keep_vigil(vigil, monitor, site);
    if (vigil.over) return false;
  }
  return true;
}

}  // namespace symra::detail
