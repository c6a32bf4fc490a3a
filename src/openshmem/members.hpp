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
  /// What a PE tells the others of its call.
  struct Opening {
    char call[32];
    std::uint64_t count;
    std::int64_t detail;  ///< The root, or the source's stride.
  };

  explicit Members(const TeamTable::Entry& team) : team_(&team.team), rank_(team.rank), size_(team.size) {}
  Members(const Runtime& runtime, ActiveSet set);

  /// Null if there is none.
  [[nodiscard]] const Team* team() const { return team_; }
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] int pe_of(int rank) const {
    return team_ != nullptr ? team_->pe_of(rank) : set_.start + (rank << set_.log_stride);
  }

  /// Completes this PE's puts and gets, and returns once every member has done so.
  void barrier() const;

  enum class Counts : std::uint8_t { equal, unequal };
  /// Returns every member's count once all have arrived. Throws if they disagree on the call.
  // NOLINTNEXTLINE(modernize-use-nodiscard): equal counts are known already
  std::vector<std::size_t> open(Call call, std::size_t count, std::int64_t detail = 0,
                                Counts counts = Counts::equal) const;
  /// Ends what open() began, with a barrier.
  void close() const;

 private:
  void meet() const;
  [[nodiscard]] std::vector<Opening> exchange(const Opening& own) const;

  const Team* team_ = nullptr;
  ActiveSet set_{};
  int rank_ = 0;
  int size_;
};

}  // namespace symra::openshmem
