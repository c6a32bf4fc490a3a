// What the CPU adds to the staging wire.
#pragma once

#include "cpu/host_slots.hpp"
#include "symra/kernel/collectives/wires.hpp"

namespace symra::detail {

template <class G, class Engine>
class HostWire : public StagingWire<G, Engine> {
 public:
  using StagingWire<G, Engine>::StagingWire;

  SYMRA_INLINE void send(int audience, const std::byte* source, std::size_t bytes) {
    sent_bytes_ = bytes;
    if (audience != kEveryone || slots_.kind() == HostSlots::Kind::ring) return fill(audience, source, bytes);
    for (int distance = 1; distance < lane_.size(); ++distance) fill(lane_.peer_at(distance), source, bytes);
  }

  /// A short piece costs its latency, not its bandwidth. So this fetches the peers' while it polls for their
  /// flags, and claims the next slot as soon as that is free.
  [[nodiscard]] SYMRA_INLINE bool await() {
    constexpr std::size_t kFetchedUpTo = 256;
    constexpr std::size_t kClaimedUpTo = 1024;
    const std::size_t bytes = slots_.kind() == HostSlots::Kind::mailbox ? 0 : sent_bytes_;
    for (int distance = 1; distance < lane_.size() && bytes != 0 && bytes <= kFetchedUpTo; ++distance)
      prefetch<false>(slots_.at(lane_.peer_at(distance), lane_.rank(), lane_.piece()), bytes);
    if (!StagingWire<G, Engine>::await()) return false;
    if (bytes <= kClaimedUpTo && slots_.kind() == HostSlots::Kind::ring)
      prefetch<true>(slots_.at(lane_.rank(), kEveryone, lane_.piece() + 1), bytes);
    return true;
  }

 private:
  using StagingWire<G, Engine>::lane_;
  using StagingWire<G, Engine>::engine_;
  using StagingWire<G, Engine>::slots_;

  SYMRA_INLINE void fill(int receiver, const std::byte* source, std::size_t bytes) const {
    std::byte* slot = slots_.at(lane_.rank(), receiver, lane_.piece());
    const bool holds_slot =
        slots_.kind() == HostSlots::Kind::traded && lane_.call().receive_counts == nullptr;
    holds_slot ? copy_on_host(slot, source, bytes) : engine_.stage(slot, source, bytes);
  }

  std::size_t sent_bytes_ = 0;
};

}  // namespace symra::detail
