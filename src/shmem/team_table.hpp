#pragma once

#include <array>
#include <mutex>

#include "symra/team.hpp"

namespace symra::shmem {

/// Gives teams the numbers that C handles hold. The world is 0, and a destroyed team's number is refused
/// rather than taken for a later team's. Looking a team up takes no lock.
class TeamTable {
 public:
  static constexpr int kNoTeam = -1;

  struct Entry {
    Team team;
    int context_count = 0;  ///< Only remembered: contexts need no resources.
    int number = kNoTeam;
    int rank = 0;  ///< These two spare a short collective two calls.
    int size = 0;
  };

  explicit TeamTable(const Team& world) { add(world); }

  /// kNoTeam for the handle that a split gives to PEs it leaves out.
  int add(const Team& team, int context_count = 0);
  void destroy(int number);

  [[nodiscard]] const Entry& entry(int number) const {
    const Entry& found = entries_[static_cast<unsigned>(number) % kSlots];
    if (found.number != number || number < 0) [[unlikely]]
      refuse(number);
    return found;
  }
  [[nodiscard]] const Team& operator[](int number) const { return entry(number).team; }

  [[nodiscard]] const Team& world() const { return entries_.front().team; }

  /// -1 if either number is kNoTeam, or the PE is not in both teams.
  [[nodiscard]] int translate(int from, int rank, int to) const;

 private:
  static constexpr unsigned kSlots = kMaxTeams;
  static constexpr unsigned kGenerations = INT32_MAX / kSlots;

  [[noreturn]] static void refuse(int number);

  std::mutex mutex_;
  std::array<Entry, kSlots> entries_;
  std::array<unsigned, kSlots> generations_{};
};

}  // namespace symra::shmem
