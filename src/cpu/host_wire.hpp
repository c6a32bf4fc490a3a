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
    if (audience != kEveryone || slots().kind() == HostSlots::Kind::ring)
      return fill(audience, source, bytes);
    for (int distance = 1; distance < lane().size(); ++distance)
      fill(lane().peer_at(distance), source, bytes);
  }

  /// A short piece costs its latency, not its bandwidth. So this fetches the peers' while it polls for their
  /// flags, and claims the next slot as soon as that is free.
  [[nodiscard]] SYMRA_INLINE bool await() {
    constexpr std::size_t kFetchedUpTo = 256;
    const std::size_t bytes = slots().kind() == HostSlots::Kind::mailbox ? 0 : sent_bytes_;
    for (int distance = 1; distance < lane().size() && bytes != 0 && bytes <= kFetchedUpTo; ++distance)
      prefetch<false>(slots().at(lane().peer_at(distance), lane().rank(), lane().piece()), bytes);
    if (!StagingWire<G, Engine>::await()) return false;
    if (slots().are_claimed())
      prefetch<true>(slots().at(lane().rank(), kEveryone, lane().piece() + 1), bytes);
    return true;
  }

 private:
  using StagingWire<G, Engine>::lane;
  using StagingWire<G, Engine>::engine;
  using StagingWire<G, Engine>::slots;

  SYMRA_INLINE void fill(int receiver, const std::byte* source, std::size_t bytes) const {
    std::byte* slot = slots().at(lane().rank(), receiver, lane().piece());
    const bool holds_slot = slots().are_claimed() || (slots().kind() == HostSlots::Kind::traded &&
                                                      lane().call().receive_counts == nullptr);
    holds_slot ? copy_on_host(slot, source, bytes) : engine().stage(slot, source, bytes);
  }

  std::size_t sent_bytes_ = 0;
};

}  // namespace symra::detail
