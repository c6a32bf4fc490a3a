// How a GPU's kernels reach the network: they ask a host thread, through a ring of slots in pinned memory.
//
// Invariant: ticket t owns slot t % kSlots from turn 3t to turn 3t + 2. The asker writes it at 3t, the proxy
// at 3t + 1, and the asker reads the answer at 3t + 2; each hands over with a release store of the next turn.
// The proxy answers every request, also after a failure, so an asker never leaves while the proxy may still
// use its buffers.
#pragma once

#include "symra/kernel/collectives/call.hpp"
#include "symra/kernel/detail/access.hpp"
#include "symra/kernel/detail/wait.hpp"

namespace symra::detail {

/// A collective of a team that spans hosts.
struct ProxiedCollective {
  Crossing* crossing;
  Call call;
  Digest digest;
  int lane;
  std::size_t input_bytes = 0;
  std::size_t output_bytes = 0;
  bool carries_input = false;
  bool carries_output = false;
};

struct alignas(128) ProxySlot {
  static constexpr std::size_t kCargoBytes = 16 * std::size_t{1024};

  enum class Request : std::uint8_t {
    access,
    cargo,             ///< A transfer whose local side is the cargo, in packed rows.
    begin_collective,  ///< The result names it for `collect`.
    collect,           ///< Given that name as `result`; answers with 1 once the collective is over.
  };

  std::uint64_t turn;
  std::uint64_t result;
  Request request;
  bool failed;
  Access access;
  ProxiedCollective collective;
  std::size_t receive_counts[kMaxPes];
  std::size_t send_counts[kMaxPes];
  /// Stands in for a buffer that is short, or that the host cannot reach.
  alignas(16) std::byte cargo[kCargoBytes];
};

struct ProxyRing {
  static constexpr std::uint64_t kSlots = 64;

  ProxySlot slots[kSlots];
};

/// False of shared memory and of a thread's own variables.
SYMRA_INLINE bool host_can_reach([[maybe_unused]] const void* address) {
#ifdef __CUDA_ARCH__
  return __isGlobal(address) != 0;
#else
  return true;
#endif
}

/// Whether copying a buffer through a slot is the only way, or quicker than a copy engine.
SYMRA_INLINE bool travels_as_cargo(const void* address, std::size_t bytes) {
  return bytes <= 512 || !host_can_reach(address);
}

SYMRA_INLINE void await_turn(const ProxySlot& slot, std::uint64_t turn) {
  while (load_acquire(&slot.turn) != turn) {
#ifndef __CUDA_ARCH__
    give_way(0, 1);
#endif
  }
}

// A request is claim_slot(), filling it in, await_answer(), reading it, and free_slot(), by one thread.

SYMRA_INLINE ProxySlot& claim_slot(Monitor* monitor, ProxySlot::Request request) {
  const std::uint64_t ticket = apply_atomic<Order::relaxed>(AtomicOp::add, &monitor->proxy_tickets, 1);
  ProxySlot& slot = monitor->proxy->slots[ticket % ProxyRing::kSlots];
  await_turn(slot, 3 * ticket);
  slot.request = request;
  return slot;
}

SYMRA_INLINE void await_answer(Monitor* monitor, ProxySlot& slot) {
  const std::uint64_t turn = load_relaxed(&slot.turn);
  store_release(&slot.turn, turn + 1);
  await_turn(slot, turn + 2);
  if (slot.failed) store_release(&monitor->broken, 1);
}

/// Returns the result.
SYMRA_INLINE std::uint64_t free_slot(ProxySlot& slot) {
  const std::uint64_t result = slot.result;
  store_release(&slot.turn, load_relaxed(&slot.turn) - 2 + (3 * ProxyRing::kSlots));
  return result;
}

}  // namespace symra::detail
