// The one place where a collective's algorithm is chosen. It uses only what all members agree on.
#pragma once

#include "symra/kernel/collectives/call.hpp"
#include "symra/kernel/collectives/workspace.hpp"

namespace symra::detail {

enum class WireKind : std::uint8_t { packets, staging, mailbox };

/// One word, so that it is put together in a register: copying it from separate bytes would stall a CPU.
struct Plan {
  WireKind wire : 8;
  bool two_hop : 1;
  /// The members exchange their buffers' addresses, and bypass the wire if those are in the heap.
  bool exchanges_notes : 1;
  /// This member would rather use the wire. Only an all-to-all with unequal parts decides this alone.
  bool declines_direct : 1;
  unsigned lane_shift : 8;  ///< The call is split over 1 << lane_shift lanes.

  [[nodiscard]] SYMRA_INLINE int lanes() const { return 1 << lane_shift; }
  /// The length of the longest slice that a lane gets of a part of `bytes`.
  [[nodiscard]] SYMRA_INLINE std::size_t slice_bytes(std::size_t bytes) const {
    return round_up((bytes + lanes() - 1) >> lane_shift, Span::kShareGrain);
  }
};

inline constexpr std::size_t kKiB = 1024;

/// The sizes of one part, in bytes, at which one algorithm gives way to the next.
struct Thresholds {
  std::size_t packets_up_to;
  std::size_t direct_from;
  std::size_t two_hop_from;
};

SYMRA_INLINE Thresholds cpu_thresholds(Operation operation, int size, bool shares_cores) {
  // Between two PEs staging is cheap, and a second hop saves no traffic.
  if (size == 2) return {0, (shares_cores || reduces(operation) ? 24 : 8) * kKiB, SIZE_MAX};
  if (shares_cores) return {0, 24 * kKiB, 24 * kKiB};
  return {0, (has_root(operation) ? 8 : reduces(operation) ? 2 : 4) * kKiB, 2 * kKiB};
}

SYMRA_INLINE Thresholds cuda_thresholds(int size) {
  const std::size_t packets_up_to = smaller(768 * kKiB / (size - 1), 512 * kKiB);
  return {packets_up_to, 0, size == 2 ? SIZE_MAX : packets_up_to + 1};
}

/// The bytes of a part that make one more lane worth its synchronisation.
SYMRA_INLINE std::size_t bytes_per_lane(const TeamView& team, const Plan& plan) {
  if (team.device == Device::cpu) return 64 * kKiB;
  if (plan.wire != WireKind::packets) return 32 * kKiB;
  return smaller(kKiB, team.geometry.packet_capacity) * (plan.two_hop ? team.size() : 1);
}

/// `blocks` is how many blocks each member can give the call.
SYMRA_INLINE Plan choose(const TeamView& team, const Call& call, int blocks) {
  const Operation operation = call.operation;
  const bool only_own_sizes_known = operation == Operation::all_to_all_uneven;
  const std::size_t bytes = call.part_bytes();
  const int size = larger(team.size(), 2);
  const Thresholds limits =
      team.device == Device::cpu ? cpu_thresholds(operation, size, team.shares_cores) : cuda_thresholds(size);

  Algorithm algorithm = operation < Operation::barrier ? team.algorithm : Algorithm::staged;
  bool two_hop = algorithm == Algorithm::packets_two_hop || algorithm == Algorithm::staged_two_hop ||
                 (algorithm == Algorithm::direct && size > 2);
  if (algorithm == Algorithm::automatic) {
    two_hop = bytes >= limits.two_hop_from;
    algorithm = bytes >= limits.direct_from ? Algorithm::direct : Algorithm::staged;
    if (bytes != 0 && bytes <= limits.packets_up_to && !only_own_sizes_known) algorithm = Algorithm::packets;
  }
  const bool packets = algorithm == Algorithm::packets || algorithm == Algorithm::packets_two_hop;
  Plan plan{packets ? WireKind::packets : WireKind::staging,
            two_hop && (operation == Operation::allreduce || operation == Operation::reduce),
            algorithm == Algorithm::direct || only_own_sizes_known, algorithm != Algorithm::direct, 0};
  if (team.device == Device::cpu && !packets && !plan.two_hop && !plan.exchanges_notes &&
      bytes <= Mailbox::kPayloadBytes) {
    plan.wire = WireKind::mailbox;
  }
  const int most_lanes = team.is_mapped() ? smaller(blocks, team.max_blocks()) : 1;
  while (2 * plan.lanes() <= most_lanes &&
         (only_own_sizes_known || (bytes_per_lane(team, plan) << plan.lane_shift) < bytes)) {
    ++plan.lane_shift;
  }
  return plan;
}

}  // namespace symra::detail
