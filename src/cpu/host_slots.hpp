// Where staged pieces lie on the CPU. A cache line costs most when it changes cores, so a piece lies
// wherever it does that least:
//
//   mailbox  A tiny piece arrives in the same line as its flag.
//   traded   Where two members send each other as much, each writes into the cell that it has just read, and
//            so already holds. They swap cells after every piece. Each length has its own pair of cells, so
//            that short calls between long ones do not undo this.
//   ring     The rest. One-way pieces go round more memory than a core's own cache holds, so the sender finds
//            its lines in the shared cache rather than in the receiver's.
//
// Invariant: a traded cell's next writer is its last reader, who has awaited its last writer. The ring has a
// half for each parity of piece, and so follows the lane's rule for slots.
#pragma once

#include <algorithm>
#include <bit>

#include "cpu/peer_stores.hpp"
#include "symra/kernel/collectives/routes.hpp"

namespace symra::detail {

/// Whether each of two members sends its whole part to the other.
inline bool is_mutual(const TeamView& team, const Call& call, const Plan& plan) {
  return team.size() == 2 && !has_root(call.operation) && !plan.two_hop;
}

class HostSlots {
 public:
  enum class Kind : std::uint8_t { mailbox, traded, ring };

  HostSlots(const Lane<Thread>& lane, const Plan& plan) : lane_(lane), call_(lane.call()), plan_(plan) {}

  [[nodiscard]] Kind kind() const { return kind_; }
  /// A short call keeps to the start of the ring, and its sender takes the next slot's lines back early.
  [[nodiscard]] bool are_claimed() const {
    return kind_ == Kind::ring && call_.part_bytes() < PeerStores::kSmallestStreamed;
  }

  SYMRA_INLINE std::size_t set_split(bool split) {
    const Geometry& geometry = lane_.team.geometry;
    if (kind_ == Kind::mailbox) return geometry.staging_capacity;
    kind_ = split || is_mutual(lane_.team, call_, plan_) ? Kind::traded : Kind::ring;
    const std::size_t bytes = plan_.slice_bytes(call_.part_bytes());
    if (kind_ == Kind::traded)
      return choose_cell(plan_.two_hop ? Span{0, bytes}.share(0, lane_.size()).bytes : bytes);
    return has_root(call_.operation) && !plan_.two_hop ? choose_ring_step(bytes)
                                                       : geometry.staging_slot_bytes;
  }

  [[nodiscard]] SYMRA_INLINE std::byte* at(int sender, int receiver, std::uint64_t piece) const {
    const Geometry& geometry = lane_.team.geometry;
    if (kind_ == Kind::ring || receiver == kEveryone) {
      constexpr std::size_t kHalf = kCpuRingBytes / 2;
      return lane_.scratch.lanes[sender] + geometry.lane_bytes - kCpuRingBytes + (piece % 2 * kHalf) +
             (piece / 2 * ring_step_ % kHalf);
    }
    if (kind_ == Kind::mailbox) return reinterpret_cast<std::byte*>(lane_.mailbox(sender, receiver).notes);
    if ((lane_.memory().swapped_cells & std::bit_floor(cell_)) != 0) std::swap(sender, receiver);
    const std::size_t pair = receiver - (receiver > sender ? 1 : 0);
    return lane_.scratch.lanes[sender] + geometry.staging_offset + (2 * pair * geometry.staging_capacity) +
           cell_;
  }

  SYMRA_INLINE void finish_piece() const {
    if (kind_ == Kind::traded) lane_.memory().swapped_cells ^= std::bit_floor(cell_);
  }

 private:
  /// Returns the length of the pieces in which `bytes` go to each peer. They are all about as long, or the
  /// end of a cell would change hands less often than its start.
  SYMRA_INLINE std::size_t choose_cell(std::size_t bytes) {
    const std::size_t largest = lane_.team.geometry.staging_capacity;
    // In an unequal all-to-all the members do not know each other's lengths.
    if (call_.send_counts != nullptr) return cell_ = largest;
    const std::size_t room = std::bit_ceil(larger(bytes, Span::kShareGrain));
    cell_ = room <= largest / 2 ? room : largest;
    return bytes <= largest ? cell_ : Span{0, bytes}.share(0, divide_up(bytes, largest)).bytes;
  }

  /// Returns the length of the pieces. Sender and receiver overlap only if there are several.
  SYMRA_INLINE std::size_t choose_ring_step(std::size_t bytes) {
    const std::size_t length = std::clamp<std::size_t>(
        std::bit_floor(bytes / 8), PeerStores::kSmallestStreamed, lane_.team.geometry.staging_slot_bytes);
    ring_step_ = are_claimed() ? 0 : smaller(length, std::bit_ceil(bytes));
    return length;
  }

  const Lane<Thread>& lane_;
  const Call& call_;
  const Plan plan_;
  Kind kind_ = plan_.wire == WireKind::mailbox ? Kind::mailbox : Kind::ring;
  std::size_t cell_ = 0;  ///< Both its length and its offset in a pair's memory.
  std::size_t ring_step_ = 0;
};

}  // namespace symra::detail
