#include "shmem/team_table.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace symra::shmem {

int TeamTable::add(const Team& team, int context_count) {
  if (!team) return kNoTeam;
  const std::lock_guard lock(mutex_);
  // There is a free slot, or the instance could not have made the team.
  const auto slot =
      static_cast<unsigned>(std::ranges::find(entries_, kNoTeam, &Entry::number) - entries_.begin());
  const auto number = static_cast<int>((generations_.at(slot)++ % kGenerations * kSlots) + slot);
  entries_[slot] = {team, context_count, number, team.rank(), team.size()};
  return number;
}

void TeamTable::destroy(int number) {
  const std::lock_guard lock(mutex_);
  Team(entry(number).team).destroy();
  entries_[number % kSlots] = {};
}

int TeamTable::translate(int from, int rank, int to) const {
  return from == kNoTeam || to == kNoTeam ? -1 : (*this)[from].translate(rank, (*this)[to]);
}

void TeamTable::refuse(int number) {
  detail::fail(ErrorCode::invalid_argument, "{}",
               number == kNoTeam ? "the handle is the invalid one: this PE is not a member of the team"
                                 : "the handle names no team: it was destroyed, or never made");
}

}  // namespace symra::shmem
