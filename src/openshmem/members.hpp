#pragma once

#include <vector>

#include "openshmem/runtime.hpp"

namespace symra::openshmem {

/// How the deprecated collectives name their PEs.
struct ActiveSet {
  int start;
  int log_stride;
  int size;
  long* sync;
};

/// The PEs of one collective call: a team, or an active set.
///
/// A team can be made only by all PEs of its parent, so an active set has none, unless it is the world.
/// Its PEs meet through their pSync arrays instead.
class Members {
 public:
  Members(const Runtime& runtime, shmem_team_t team) : Members(runtime.teams.entry(team_of(team))) {}
  Members(const Runtime& runtime, ActiveSet set) : Members(runtime.teams.entry(team_of(SHMEM_TEAM_WORLD))) {
    // Threads may use the same PEs at once if their pSync arrays differ, but not the same team.
    const bool is_world = set.start == 0 && set.log_stride == 0 && set.size == size_;
    if (!is_world || runtime.has_concurrent_collectives) narrow_to(set);
  }

  /// Null if there is none.
  [[nodiscard]] const Team* team() const { return team_; }
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] int pe_of(int rank) const {
    return team_ != nullptr ? team_->pe_of(rank) : set_.start + (rank << set_.log_stride);
  }

  /// Completes this PE's puts and gets, and returns once every member has done so.
  void barrier() const { team_ != nullptr ? team_->barrier() : meet_in_barrier(); }

  /// Returns once all have arrived. Throws if they disagree on the call. `detail` is a root or a stride.
  void open(const char* call, std::size_t bytes, std::int64_t detail = 0) const;
  /// The same for a call in which each has its own `bytes`, which are returned by rank.
  [[nodiscard]] std::vector<std::size_t> open_unequal(const char* call, std::size_t bytes) const;
  /// Differs between calls that open() would find to disagree.
  static long token_for(const char* call, std::size_t bytes, std::int64_t detail);
  /// Ends what open() began, as barrier() would. No member may touch another's arrays afterwards.
  void close() const;

 private:
  struct Opening;
  struct SyncArray;

  explicit Members(const TeamTable::Entry& team) : team_(&team.team), rank_(team.rank), size_(team.size) {}

  void narrow_to(ActiveSet set);
  [[nodiscard]] SyncArray& sync() const;
  [[nodiscard]] Opening opening_of(int pe) const;
  template <class Receive>
  void disseminate(long* slots, long token, SignalOp op, Receive receive) const;
  void meet_in_barrier() const;
  [[noreturn]] void disagree(const Opening& own, const Opening& other, int other_pe) const;

  const Team* team_;
  int rank_;
  int size_;
  ActiveSet set_{};
};

}  // namespace symra::openshmem
