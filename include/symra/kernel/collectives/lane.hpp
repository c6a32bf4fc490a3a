// One group's side of a collective: it talks to the same lane of every other member, and to no other lane.
//
// A call is a series of pieces, numbered on from the previous call's. For piece k each member writes its
// data, announces round 2k and awaits everyone's round 2k; round 2k - 1 carries only a call's header.
//
// Invariant: a member announces piece k only when it has finished reading piece k - 1. So whoever has awaited
// piece k may overwrite the slots of piece k - 1, which are those of k + 1. Likewise no member is ever more
// than one call ahead of another, so two mailboxes per peer suffice. Rounds only grow, and never wrap.
#pragma once

#include "symra/kernel/collectives/work.hpp"
#include "symra/kernel/detail/copy.hpp"
#include "symra/kernel/region.hpp"

namespace symra::detail {

/// What a member tells a peer before a call that may go direct.
struct Notes {
  static constexpr std::uint64_t kPrivate = UINT64_MAX;

  std::uint64_t input;    ///< The heap offset of what the peer may read, or kPrivate.
  std::uint64_t output;   ///< The heap offset at which the peer may write, or kPrivate.
  std::uint64_t longest;  ///< The bytes in this member's longest part.
};

template <Group G>
class Lane {
 public:
  SYMRA_INLINE Lane(const G& threads, const TeamView& members, LaneScratch& shared, Assignment assignment,
                    const Call& call, Digest digest)
      : group(threads),
        team(members),
        scratch(shared),
        assignment_(assignment),
        call_(call),
        digest_(digest) {}

  [[nodiscard]] SYMRA_INLINE bool enter() {
    for (const std::size_t peer : duties(size())) {
      const Member& member = team.members[peer];
      scratch.lanes[peer] =
          member.lanes + (static_cast<std::size_t>(assignment_.lane) * team.geometry.lane_bytes);
      scratch.heaps[peer] = member.heap;
    }
    if (assignment_.at_kernel_start) follow_previous_kernel();
    if (group.is_leader()) {
      constexpr Order kOrder = kOnGpu ? Order::relaxed : Order::acquire_release;
      // After a failure the input may be what an abandoned wait left, and must not reach a peer.
      const bool broken = load_relaxed(&team.monitor->broken) != 0;
      ProfileLog* profile = assignment_.is_step ? nullptr : load_relaxed(&team.monitor->profile);
      const std::uint64_t previous = apply_atomic<kOrder>(AtomicOp::swap, cursor(), LaneCursor::kInUse);
      scratch.cursor = broken ? LaneCursor::kInUse : previous;
      scratch.profile = profile;
      if (profile != nullptr) [[unlikely]]
        scratch.started_ns = clock_ns();
    }
    group.sync();
    if (scratch.cursor == LaneCursor::kInUse) [[unlikely]] {
      if (group.is_leader()) report(team.monitor, FaultKind::team_busy, digest_);
      return group.all(false);
    }
    piece_ = (scratch.cursor >> 2) + 1;
    parity_ = ((scratch.cursor >> 1) & 1) ^ 1;
    return true;
  }

  SYMRA_INLINE void leave() {
    group.sync();
    // Every peer is done with the other mailbox, so the next call's header need not wait for its cache line.
    parity_ ^= 1;
    for (int distance = 1; distance < size() && !kOnGpu; ++distance)
      prefetch<true>(&mailbox(rank(), peer_at(distance)), 1);
    parity_ ^= 1;
    if (!group.is_leader()) return;
    const std::uint64_t value = ((piece_ - 1) << 2) | (parity_ << 1);
    kOnGpu ? store_relaxed(cursor(), value) : store_release(cursor(), value);
    if (scratch.profile != nullptr) [[unlikely]] {
      record_region(scratch.profile, operation_name(call_.operation), 0, group.block_index(),
                    scratch.started_ns);
    }
  }

  [[nodiscard]] SYMRA_INLINE int rank() const { return team.rank(); }
  [[nodiscard]] SYMRA_INLINE int size() const { return team.size(); }
  /// The member `distance` places after this one. Going round in this order spreads the traffic.
  [[nodiscard]] SYMRA_INLINE int peer_at(int distance) const {
    return rank() + distance - (rank() + distance >= size() ? size() : 0);
  }
  [[nodiscard]] SYMRA_INLINE int slice() const { return assignment_.slice; }
  [[nodiscard]] SYMRA_INLINE std::uint64_t piece() const { return piece_; }
  [[nodiscard]] SYMRA_INLINE const Call& call() const { return call_; }
  [[nodiscard]] SYMRA_INLINE Digest digest() const { return digest_; }
  [[nodiscard]] SYMRA_INLINE LaneCursor& memory() const { return team.header->cursors[assignment_.lane]; }
  SYMRA_INLINE void next_piece() { ++piece_; }

  [[nodiscard]] SYMRA_INLINE Mailbox& mailbox(int sender, int receiver) const {
    return reinterpret_cast<Mailbox*>(scratch.lanes[receiver])[(2 * sender) + parity_];
  }

  /// The group's last threads do the bookkeeping, since its first ones are the first to get data.
  [[nodiscard]] SYMRA_INLINE Indices duties(std::size_t count) const {
    return Indices(group.size() - 1 - group.rank(), count, group.size());
  }

  /// Sends `notes_for(peer)` to each peer, ahead of the next announcement. The next await collects theirs.
  template <class NotesFor>
  SYMRA_INLINE void post_notes(NotesFor notes_for) {
    for (const std::size_t peer : duties(size())) {
      const Notes notes = notes_for(static_cast<int>(peer));
      const std::uint64_t words[Mailbox::kNotes] = {notes.input, notes.output, notes.longest};
      SYMRA_UNROLL
      for (int i = 0; i < Mailbox::kNotes; ++i) {
        scratch.notes[i][peer] = words[i];
        if (static_cast<int>(peer) != rank())
          store_packet(&mailbox(rank(), peer).notes[i], {words[i], header_round()});
      }
    }
    notes_expected_ = true;
  }

  [[nodiscard]] SYMRA_INLINE Notes notes_of(int peer) const {
    return {scratch.notes[0][peer], scratch.notes[1][peer], scratch.notes[2][peer]};
  }

  /// Tells every peer that this member has arrived with its buffers ready, and waits for the same from them.
  [[nodiscard]] SYMRA_INLINE bool exchange_headers() {
    announce(header_round(), assignment_.at_kernel_start ? Order::relaxed : Order::acquire_release);
    return group.all(await(header_round(), Order::acquire_release));
  }

  /// With Order::acquire_release, peers that await the piece see all that the group has written.
  SYMRA_INLINE void announce_piece(Order order) {
    if (order != Order::relaxed) group.sync();
    announce(2 * piece_, order);
  }

  /// Only the threads on duty wait, so only they can return false.
  [[nodiscard]] SYMRA_INLINE bool await_piece(Order order) { return await(2 * piece_, order); }

  /// A piece without data.
  [[nodiscard]] SYMRA_INLINE bool meet() {
    announce_piece(Order::acquire_release);
    const bool met = group.all(await_piece(Order::acquire_release));
    next_piece();
    return met;
  }

  const G group;
  const TeamView& team;
  LaneScratch& scratch;

 private:
  /// The library's kernels may start early. This waits until the one before has finished and is visible, and
  /// then starts on the first word that this thread will send, if it knows which.
  SYMRA_INLINE void follow_previous_kernel() const {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
#ifdef __CUDA_ARCH__
    if (assignment_.first_word != nullptr)
      asm volatile("prefetch.global.L1 [%0];" ::"l"(assignment_.first_word));
#endif
  }

  /// Only once every peer's block is running: on a shared GPU, a kernel that started early could take their
  /// place.
  SYMRA_INLINE void let_next_kernel_start() const {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
    if (size() > 32 || group.rank() < group.size() - 32) return;  // unless this is the one warp on duty
    __syncwarp();
    asm volatile("griddepcontrol.launch_dependents;");
#endif
  }

  [[nodiscard]] SYMRA_INLINE std::uint64_t* cursor() const { return &memory().value; }
  [[nodiscard]] SYMRA_INLINE std::uint64_t header_round() const { return (2 * piece_) - 1; }

  /// Where each pair has its own count, the digest carries that pair's.
  [[nodiscard]] SYMRA_INLINE Digest digest_with(const std::size_t* counts, int peer) const {
    return call_.send_counts != nullptr ? digest_.with_count(counts[peer]) : digest_;
  }

  SYMRA_INLINE void announce(std::uint64_t round, Order order) {
    for (const std::size_t duty : duties(size() - 1)) {
      const int peer = peer_at(static_cast<int>(duty) + 1);
      store_packet(&mailbox(rank(), peer).header, {digest_with(call_.send_counts, peer).bits, round}, order);
    }
  }

  [[nodiscard]] SYMRA_INLINE bool await(std::uint64_t round, Order order) {
    bool agreed = true;
    for (const std::size_t peer : duties(size())) {
      if (agreed && static_cast<int>(peer) != rank())
        agreed = await_peer(static_cast<int>(peer), round, order);
    }
    notes_expected_ = false;
    if (assignment_.at_kernel_start) let_next_kernel_start();
    return agreed;
  }

  [[nodiscard]] SYMRA_INLINE bool await_peer(int peer, std::uint64_t round, Order order) {
    const Mailbox& box = mailbox(peer, rank());
    const Digest expected = digest_with(call_.receive_counts, peer);
    const int pe = team.members[peer].pe;
    Packet header;
    Packet notes[Mailbox::kNotes] = {};
    const auto load_notes = [&] {
      SYMRA_UNROLL
      for (int i = 0; i < Mailbox::kNotes; ++i) notes[i] = load_packet(&box.notes[i]);
    };
    // A GPU overlaps the notes' loads with the header's. A CPU must not, as a payload may lie in their place.
    const bool arrived = wait(team.monitor, {expected, pe}, [&] {
      if (kOnGpu && notes_expected_) load_notes();
      header = load_packet(&box.header, order);
      if (header.round < round) return false;
      if (!notes_expected_ || header.data != expected.bits) return true;
      if (!kOnGpu) load_notes();
      return smaller(notes[0].round, smaller(notes[1].round, notes[2].round)) >= header_round();
    });
    if (!arrived) return false;
    if (header.data != expected.bits) [[unlikely]] {
      report(team.monitor, FaultKind::mismatch, expected, pe, header.data);
      return false;
    }
    SYMRA_UNROLL
    for (int i = 0; i < Mailbox::kNotes && notes_expected_; ++i) scratch.notes[i][peer] = notes[i].data;
    return true;
  }

  const Assignment assignment_;
  const Call& call_;
  const Digest digest_;
  std::uint64_t piece_ = 0;
  std::uint32_t parity_ = 0;
  bool notes_expected_ = false;
};

}  // namespace symra::detail
