// The layout of team workspaces, and the pool of them in the instance's control file.
#pragma once

#include <mutex>
#include <vector>

#include "cpu/shared_memory.hpp"
#include "symra/kernel/collectives/workspace.hpp"

namespace symra::detail {

/// The shape of a workspace. It is the same for all of an instance's teams, so a flag stays a flag when a
/// slot is used again.
struct WorkspaceLayout {
  static WorkspaceLayout for_cpu(int places, int lanes);
  static WorkspaceLayout for_cuda(int places, int lanes);

  [[nodiscard]] Geometry geometry_for(int team_size) const;
  [[nodiscard]] std::size_t bytes() const;

  Geometry geometry;
};

/// This PE's slots. Slot s of each PE of the host lies next to slot s of the others, so
/// the file grows with the number of teams. Pages are committed as they are used.
class TeamSlots {
 public:
  TeamSlots(const MemoryFile& file, std::byte* control, int place, int places, WorkspaceLayout layout);

  /// Of the control file, whose peer blocks come first.
  static std::size_t file_bytes(int places, WorkspaceLayout layout);

  [[nodiscard]] const WorkspaceLayout& layout() const { return layout_; }
  [[nodiscard]] TeamHeader* header(int place, int slot) const;

  /// A slot that is `extra`, as the host team's is, does not count toward the limit.
  int acquire(bool extra = false);
  /// The slot is used again once `members` departures have been counted in it.
  void retire(int slot, int members);

 private:
  struct Retired {
    int slot;
    std::uint64_t members;
  };

  const MemoryFile& file_;
  std::byte* control_;
  int place_;
  int places_;
  WorkspaceLayout layout_;
  std::mutex mutex_;
  int never_used_ = 0;
  int capacity_ = kMaxTeams;
  std::vector<Retired> retired_;
};

}  // namespace symra::detail
