// The two ways in which a piece travels when the buffers cannot be used in place. They share one interface:
//
//   send()...  announce()  await()  receive()... or reduce()  finish()
//
// An Engine supplies the back end's copy(), publish(), fan_out(), reduce() and reduce_words(), and its Slots.
#pragma once

#include "symra/kernel/collectives/routes.hpp"
#include "symra/kernel/packet.hpp"

namespace symra::detail {

/// Two slots in the sender's lane, which pieces use in turn.
template <Group G>
class AlternatingSlots {
 public:
  SYMRA_INLINE AlternatingSlots(const Lane<G>& lane, const Plan& /*plan*/) : lane_(lane) {}

  SYMRA_INLINE std::size_t set_split(bool split) {
    const Geometry& geometry = lane_.team.geometry;
    pitch_ = split ? geometry.staging_capacity : 0;
    return split ? geometry.staging_capacity : geometry.staging_slot_bytes;
  }

  [[nodiscard]] SYMRA_INLINE std::byte* at(int sender, int receiver, std::uint64_t piece) const {
    const Geometry& geometry = lane_.team.geometry;
    return lane_.scratch.lanes[sender] + geometry.staging_offset + (piece % 2 * geometry.staging_slot_bytes) +
           (static_cast<std::size_t>(larger(receiver, 0)) * pitch_);
  }

  SYMRA_INLINE void finish_piece() const {}

 private:
  const Lane<G>& lane_;
  std::uint32_t pitch_ = 0;
};

/// The sender copies into a staging slot, and receivers read it there once it is announced.
template <Group G, class Engine>
class StagingWire {
 public:
  SYMRA_INLINE StagingWire(Lane<G>& lane, const Engine& engine, const Plan& plan)
      : lane_(lane), engine_(engine), slots_(lane, plan) {}

  /// Says whether the next pieces differ by receiver, and returns how many bytes each may have.
  SYMRA_INLINE std::size_t set_split(bool split) { return slots_.set_split(split); }

  SYMRA_INLINE void send(int audience, const std::byte* source, std::size_t bytes) {
    engine_.publish(lane_.group, slots_.at(lane_.rank(), audience, lane_.piece()), source, bytes);
  }

  SYMRA_INLINE void announce() { lane_.announce_piece(Order::acquire_release); }

  [[nodiscard]] SYMRA_INLINE bool await() {
    return lane_.group.all(lane_.await_piece(Order::acquire_release));
  }

  SYMRA_INLINE void receive(int sender, std::byte* target, std::size_t bytes) {
    engine_.copy(lane_.group, target, slots_.at(sender, lane_.rank(), lane_.piece()), bytes);
  }

  /// Reduces everyone's piece into `target`, unless that is null, and sends the result as the next piece.
  SYMRA_INLINE void reduce(std::byte* target, const std::byte* own, std::size_t bytes, int forward_to) {
    LaneScratch& scratch = lane_.scratch;
    for (const std::size_t sender : lane_.duties(lane_.size())) {
      const bool is_own = static_cast<int>(sender) == lane_.rank();
      scratch.sources[sender] =
          is_own ? own : slots_.at(static_cast<int>(sender), lane_.rank(), lane_.piece());
    }
    const int outputs = target != nullptr ? 1 : 0;
    if (lane_.group.is_leader()) {
      scratch.targets[0] = target;
      scratch.targets[outputs] = slots_.at(lane_.rank(), kEveryone, lane_.piece() + 1);
    }
    lane_.group.sync();
    const int targets = outputs + (forward_to != kNobody ? 1 : 0);
    engine_.reduce(lane_.group,
                   {scratch.sources, lane_.size(), scratch.targets, targets, {0, bytes}, outputs == 1, true});
  }

  [[nodiscard]] SYMRA_INLINE bool finish() {
    slots_.finish_piece();
    lane_.next_piece();
    return true;
  }

 protected:
  using Slots = Engine::template Slots<G>;

  [[nodiscard]] SYMRA_INLINE Lane<G>& lane() const { return lane_; }
  [[nodiscard]] SYMRA_INLINE const Engine& engine() const { return engine_; }
  [[nodiscard]] SYMRA_INLINE const Slots& slots() const { return slots_; }

 private:
  Lane<G>& lane_;
  const Engine& engine_;
  Slots slots_;
};

/// The sender writes flagged packets into the receiver's memory, and each thread takes its own as they come.
/// Announcements only guard the slots and carry the header, so nothing waits for them until finish().
template <Group G, class Engine>
class PacketWire {
 public:
  SYMRA_INLINE PacketWire(Lane<G>& lane, const Engine& engine, const Plan& /*plan*/)
      : lane_(lane), engine_(engine) {}

  SYMRA_INLINE std::size_t set_split(bool /*split*/) { return lane_.team.geometry.packet_capacity; }

  SYMRA_INLINE void send(int audience, const std::byte* source, std::size_t bytes) {
    SYMRA_NO_UNROLL
    for (const std::size_t i : words(bytes))
      send_word(audience, i, {load_word(source, bytes, i), lane_.piece()});
  }

  SYMRA_INLINE void announce() { lane_.announce_piece(Order::relaxed); }

  [[nodiscard]] SYMRA_INLINE bool await() {
    healthy_ = lane_.await_piece(Order::relaxed);
    return true;
  }

  SYMRA_INLINE void receive(int sender, std::byte* target, std::size_t bytes) {
    healthy_ = healthy_ && read_packets(lane_.group, lane_.team.monitor, site(), target,
                                        slot(sender, lane_.rank(), lane_.piece()), bytes, lane_.piece());
  }

  /// A thread that holds every peer's packet of this piece knows that they have all read the previous one, so
  /// it may forward without waiting for their announcements.
  SYMRA_INLINE void reduce(std::byte* target, const std::byte* own, std::size_t bytes, int forward_to) {
    SYMRA_NO_UNROLL
    for (const std::size_t i : words(bytes)) {
      const std::uint64_t own_word = load_word(own, bytes, i);
      const std::uint64_t result = engine_.reduce_words(
          lane_.size(), [&](int first, auto& batch) { gather(first, batch, i, own_word); });
      if (!healthy_) return;
      if (forward_to != kNobody) send_word(forward_to, i, {result, lane_.piece() + 1});
      if (target != nullptr) store_word(target, bytes, i, result);
    }
  }

  [[nodiscard]] SYMRA_INLINE bool finish() {
    lane_.next_piece();
    return lane_.group.all(healthy_);
  }

 private:
  [[nodiscard]] SYMRA_INLINE Indices words(std::size_t bytes) const {
    return lane_.group.indices(divide_up(bytes, 8));
  }
  [[nodiscard]] SYMRA_INLINE WaitSite site() const { return {lane_.digest(), kFollowing}; }

  [[nodiscard]] SYMRA_INLINE Packet* slot(int sender, int receiver, std::uint64_t piece) const {
    const Geometry& geometry = lane_.team.geometry;
    const std::uint32_t position = sender - (sender > receiver ? 1 : 0);
    const std::uint32_t offset = geometry.packets_offset +
                                 (static_cast<std::uint32_t>(piece % 2) * geometry.packet_slot_bytes) +
                                 (position * 2 * geometry.packet_capacity);
    return reinterpret_cast<Packet*>(lane_.scratch.lanes[receiver] + offset);
  }

  SYMRA_INLINE void send_word(int audience, std::size_t index, Packet packet) const {
    const int receivers = audience == kEveryone ? lane_.size() - 1 : 1;
    SYMRA_NO_UNROLL
    for (int i = 0; i < receivers; ++i) {
      const int receiver = audience == kEveryone ? lane_.peer_at(i + 1) : audience;
      store_packet(slot(lane_.rank(), receiver, packet.round) + index, packet);
    }
  }

  /// Polls for several senders at once, so that their latencies overlap.
  template <int kBatch>
  SYMRA_INLINE void gather(int first, std::uint64_t (&batch)[kBatch], std::size_t index,
                           std::uint64_t own_word) {
    const auto all_arrived = [&] {
      Packet packets[kBatch];
      SYMRA_UNROLL
      for (int j = 0; j < kBatch; ++j) {
        const int sender = first + j;
        packets[j] = {own_word, lane_.piece()};
        if (sender < lane_.size() && sender != lane_.rank()) {
          packets[j] = load_packet(slot(sender, lane_.rank(), lane_.piece()) + index);
        }
      }
      bool arrived = true;
      SYMRA_UNROLL
      for (int j = 0; j < kBatch; ++j) {
        batch[j] = packets[j].data;
        arrived &= packets[j].round >= lane_.piece();
      }
      return arrived;
    };
    healthy_ = healthy_ && wait(lane_.team.monitor, site(), all_arrived);
  }

  Lane<G>& lane_;
  const Engine& engine_;
  bool healthy_ = true;
};

}  // namespace symra::detail
