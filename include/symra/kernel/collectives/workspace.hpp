// The memory that each member keeps for a team: a header, then one lane per block that can take part.
// A lane holds mailboxes, two packet slots and the staging memory: two slots on CUDA, cells and a ring on the
// CPU.
#pragma once

#include "symra/kernel/view.hpp"

namespace symra::detail {

struct ProfileLog;

inline constexpr int kMaxLanes = 128;

/// What one peer tells this PE about one call. It has a pair of cache lines to itself, because processors
/// fetch lines in pairs.
struct alignas(128) Mailbox {
  static constexpr int kNotes = 3;
  static constexpr std::size_t kPayloadBytes = kNotes * sizeof(Packet);

  Packet header;         ///< The call's digest, and the last round that the peer announced.
  Packet notes[kNotes];  ///< On the CPU, a tiny call's payload takes their place.
};

/// What the threads of a lane share during a call, by rank.
template <int kPes>
struct LaneScratchFor {
  std::uint64_t cursor;
  ProfileLog* profile;
  std::uint64_t started_ns;
  std::byte* lanes[kPes];
  std::byte* heaps[kPes];
  std::uint64_t notes[Mailbox::kNotes][kPes];
  const std::byte* sources[kPes];
  std::byte* targets[kPes];
  std::size_t send_offsets[kPes + 1];
  std::size_t receive_offsets[kPes + 1];
};

using LaneScratch = LaneScratchFor<kOnGpu ? kMaxCudaPes : kMaxPes>;

/// On CUDA a lane ends with scratch for warps and threads, which cannot claim a block's shared memory.
inline constexpr std::size_t kGpuLaneScratchBytes = round_up(sizeof(LaneScratchFor<kMaxCudaPes>), 1024);

/// On the CPU a lane ends with a ring for pieces that travel one way.
inline constexpr std::size_t kCpuRingBytes = 1 << 20;

struct alignas(64) LaneCursor {
  static constexpr std::uint64_t kInUse = 1;

  /// The last finished piece << 2 | the parity of the last call << 1, or kInUse during a call. A call that
  /// fails leaves it in use, so a PE that has fallen out of step never announces anything again.
  std::uint64_t value;
  std::uint64_t swapped_cells;  ///< On the CPU, a bit for each length of traded cell. All members' are equal.
  /// The CPU engine's memory of which kind of store serves this lane's peers best.
  std::int64_t bytes_until_trial;
  int streaming_score;
};

struct TeamHeader {
  std::uint64_t departures;  ///< Members that have ended the team, and so touch this workspace no more.
  alignas(64) std::uint64_t grid_arrivals;
  std::uint64_t grid_generation;
  LaneCursor cursors[kMaxLanes];
  Member members[kMaxPes];
};

inline constexpr std::size_t kTeamHeaderBytes = round_up(sizeof(TeamHeader), 4096);

}  // namespace symra::detail
