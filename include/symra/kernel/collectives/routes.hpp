// Which bytes of a call go to whom.
#pragma once

#include "symra/kernel/collectives/lane.hpp"

namespace symra::detail {

inline constexpr int kEveryone = -1;
inline constexpr int kNobody = -2;

class Routes {
 public:
  template <Group G>
  SYMRA_INLINE Routes(Lane<G>& lane, const Call& call, const Plan& plan)
      : call_(call),
        scratch_(lane.scratch),
        part_bytes_(call.part_bytes()),
        rank_(lane.rank()),
        slice_(lane.slice()),
        plan_(plan) {
    if (call.receive_counts == nullptr) return;
    if (lane.group.is_leader()) {
      accumulate(lane.scratch.receive_offsets, call.receive_counts, lane.size());
      if (call.send_counts != nullptr) accumulate(lane.scratch.send_offsets, call.send_counts, lane.size());
    }
    lane.group.sync();
  }

  [[nodiscard]] SYMRA_INLINE const std::byte* input() const {
    return static_cast<const std::byte*>(call_.input);
  }
  [[nodiscard]] SYMRA_INLINE std::byte* output() const { return static_cast<std::byte*>(call_.output); }
  [[nodiscard]] SYMRA_INLINE Operation operation() const { return call_.operation; }
  [[nodiscard]] SYMRA_INLINE int root() const { return call_.root; }
  [[nodiscard]] SYMRA_INLINE std::size_t part_bytes() const { return part_bytes_; }

  /// Whether each receiver gets a part of its own, rather than all getting the same.
  [[nodiscard]] SYMRA_INLINE bool splits_input() const {
    return operation() == Operation::reduce_scatter || operation() == Operation::all_to_all ||
           operation() == Operation::all_to_all_uneven;
  }
  [[nodiscard]] SYMRA_INLINE bool has_input() const {
    return operation() != Operation::broadcast || rank_ == root();
  }
  [[nodiscard]] SYMRA_INLINE bool has_output() const {
    return operation() != Operation::reduce || rank_ == root();
  }
  /// Who gets what this member sends when it sends the same to all.
  [[nodiscard]] SYMRA_INLINE int audience() const {
    if (operation() != Operation::reduce) return kEveryone;
    return rank_ == root() ? kNobody : root();
  }

  /// The part of the input that is for `receiver`.
  [[nodiscard]] SYMRA_INLINE Span outgoing(int receiver) const {
    if (call_.send_counts != nullptr) return between(scratch_.send_offsets, receiver);
    if (call_.receive_counts != nullptr) return {0, between(scratch_.receive_offsets, rank_).bytes};
    return {splits_input() ? receiver * part_bytes_ : 0, has_input() ? part_bytes_ : 0};
  }

  /// The part of the output that what `sender` sends ends up in.
  [[nodiscard]] SYMRA_INLINE Span incoming(int sender) const {
    if (call_.receive_counts != nullptr) return between(scratch_.receive_offsets, sender);
    if (operation() == Operation::broadcast) return {0, sender == root() ? part_bytes_ : 0};
    return {reduces(operation()) ? 0 : sender * part_bytes_, part_bytes_};
  }

  [[nodiscard]] SYMRA_INLINE std::size_t slice_bytes(std::size_t bytes) const {
    return plan_.slice_bytes(bytes);
  }

  [[nodiscard]] SYMRA_INLINE int slices() const { return plan_.lanes(); }

  /// This lane's slice of a part.
  [[nodiscard]] SYMRA_INLINE Span slice(Span part) const {
    const std::size_t length = slice_bytes(part.bytes);
    return part.part(slice_ * length, length);
  }

 private:
  SYMRA_INLINE void accumulate(std::size_t* offsets, const std::size_t* counts, int size) const {
    offsets[0] = 0;
    for (int i = 0; i < size; ++i) offsets[i + 1] = offsets[i] + (counts[i] * size_of(call_.type));
  }

  SYMRA_INLINE static Span between(const std::size_t* offsets, int index) {
    return {offsets[index], offsets[index + 1] - offsets[index]};
  }

  const Call& call_;
  const LaneScratch& scratch_;
  std::size_t part_bytes_;
  int rank_;
  int slice_;
  Plan plan_;
};

/// The arguments of an engine's reduce() and fan_out(): the same `span` of every source and target.
struct Operands {
  const std::byte* const* sources;
  int source_count;
  std::byte* const* targets;
  int target_count;
  Span span;
  bool first_is_own = true;  ///< The first target is this PE's output. The others are for peers to read.
  bool is_staged = false;    ///< Those others are staging slots.
  /// Several lanes may be given the same span. The engine then divides it as suits its memory.
  int slice = 0;
  int slices = 1;
};

}  // namespace symra::detail
