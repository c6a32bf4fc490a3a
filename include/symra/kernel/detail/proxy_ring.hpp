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
  std::size_t input_bytes;
  std::size_t output_bytes;
  bool carries_input;
  bool carries_output;
};

struct alignas(128) ProxySlot {
  static constexpr std::size_t kCargoBytes = 16 * std::size_t{1024};

  enum class Request : std::uint8_t {
    access,
    begin_collective,  ///< The result names it for `collect`, or is 0 if it has failed already.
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

/// `write(slot)` fills in a request and `read(slot)` takes the answer. By the calling thread alone.
template <class Write, class Read>
SYMRA_INLINE std::uint64_t ask_proxy(Monitor* monitor, ProxySlot::Request request, Write write, Read read) {
  const std::uint64_t ticket = apply_atomic<Order::relaxed>(AtomicOp::add, &monitor->proxy_tickets, 1);
  ProxySlot& slot = monitor->proxy->slots[ticket % ProxyRing::kSlots];
  await_turn(slot, 3 * ticket);
  slot.request = request;
  write(slot);
  store_release(&slot.turn, (3 * ticket) + 1);
  await_turn(slot, (3 * ticket) + 2);
  const std::uint64_t result = slot.result;
  if (slot.failed) store_release(&monitor->broken, 1);
  read(slot);
  store_release(&slot.turn, 3 * (ticket + ProxyRing::kSlots));
  return result;
}

}  // namespace symra::detail
