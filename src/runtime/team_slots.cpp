#include "runtime/team_slots.hpp"

#include "base/fail.hpp"
#include "runtime/health.hpp"

namespace symra::detail {
namespace {

constexpr std::size_t kSlotGrain = Span::kShareGrain;

WorkspaceLayout lay_out(int places, int lanes, std::size_t packet_slot, std::size_t staging_slot,
                        std::size_t tail) {
  // Every sender needs room for at least one grain, which packets double.
  packet_slot = larger(packet_slot, round_up(2 * kSlotGrain * places, 4096));
  const std::size_t packets = round_up(2 * sizeof(Mailbox) * places, 4096);
  const std::size_t staging = packets + (2 * packet_slot);
  Geometry geometry{};
  geometry.lanes = lanes;
  geometry.lane_bytes = staging + (2 * staging_slot) + tail;
  geometry.packets_offset = packets;
  geometry.packet_slot_bytes = packet_slot;
  geometry.staging_offset = staging;
  geometry.staging_slot_bytes = staging_slot;
  return {geometry};
}

std::size_t slot_offset(int places, WorkspaceLayout layout, int place, int slot) {
  return (places * sizeof(PeerPage)) + (((static_cast<std::size_t>(slot) * places) + place) * layout.bytes());
}

}  // namespace

WorkspaceLayout WorkspaceLayout::for_cpu(int places, int lanes) {
  return lay_out(places, lanes, 4096, std::size_t{128} << 10, kCpuRingBytes);
}

WorkspaceLayout WorkspaceLayout::for_cuda(int places, int lanes) {
  // Fewer lanes each get more, so that one piece carries about the same whatever their number.
  const std::size_t scale = smaller(kMaxLanes / lanes, 4);
  return lay_out(places, lanes, scale * (32 << 10), scale * (64 << 10), kGpuLaneScratchBytes);
}

Geometry WorkspaceLayout::geometry_for(int team_size) const {
  Geometry result = geometry;
  result.packet_capacity =
      geometry.packet_slot_bytes / larger(team_size - 1, 1) / 2 / kSlotGrain * kSlotGrain;
  result.staging_capacity = geometry.staging_slot_bytes / team_size / kSlotGrain * kSlotGrain;
  return result;
}

std::size_t WorkspaceLayout::bytes() const {
  return round_up(kTeamHeaderBytes + (std::size_t{geometry.lanes} * geometry.lane_bytes), kHostGranule);
}

TeamSlots::TeamSlots(const MemoryFile& file, std::byte* control, int place, int places,
                     WorkspaceLayout layout)
    : file_(file), control_(control), place_(place), places_(places), layout_(layout) {}

std::size_t TeamSlots::file_bytes(int places, WorkspaceLayout layout) {
  return slot_offset(places, layout, 0, kMaxTeams + 1);
}

TeamHeader* TeamSlots::header(int place, int slot) const {
  return reinterpret_cast<TeamHeader*>(control_ + slot_offset(places_, layout_, place, slot));
}

int TeamSlots::acquire(bool extra) {
  const std::lock_guard lock(mutex_);
  if (extra) capacity_ = kMaxTeams + 1;
  for (auto retired = retired_.begin(); retired != retired_.end(); ++retired) {
    const int slot = retired->slot;
    std::uint64_t& departures = header(place_, slot)->departures;
    if (load_acquire(&departures) != retired->members) continue;
    store_relaxed(&departures, 0);
    retired_.erase(retired);
    return slot;
  }
  if (never_used_ == capacity_) {
    fail(ErrorCode::limit_exceeded, "a PE can be in at most {} teams of an instance at a time", kMaxTeams);
  }
  file_.commit({slot_offset(places_, layout_, place_, never_used_) + layout_.bytes() - 1, 1});
  return never_used_++;
}

void TeamSlots::retire(int slot, int members) {
  const std::lock_guard lock(mutex_);
  retired_.push_back({slot, static_cast<std::uint64_t>(members)});
}

}  // namespace symra::detail
