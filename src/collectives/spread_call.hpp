// One member's side of one collective of a team that spans hosts. The members of each host act through the
// first of them, its leader, and reach it by the mapped collectives. Every call opens with such a step, so
// members of one host that disagree find out there. Long calls go piece by piece, which bounds the scratch.
#pragma once

#include "collectives/host_exchange.hpp"

namespace symra::detail {

/// A team's members, grouped by host.
struct Grouping {
  /// `hosts` names each rank's host.
  Grouping(std::vector<int> member_pes, const std::vector<int>& hosts, int own_rank);

  [[nodiscard]] int size() const { return static_cast<int>(pes.size()); }
  [[nodiscard]] int host_count() const { return static_cast<int>(leaders.size()); }
  /// Whether every member is alone on its host.
  [[nodiscard]] bool is_flat() const { return host_count() == size(); }
  [[nodiscard]] int members_of(int host) const { return starts[host + 1] - starts[host]; }
  [[nodiscard]] int host() const { return host_of[rank]; }
  [[nodiscard]] bool leads() const { return position[rank] == starts[host()]; }

  int rank;
  std::vector<int> pes;       ///< By rank.
  std::vector<int> host_of;   ///< By rank. Hosts are numbered in the order of their first ranks.
  std::vector<int> leaders;   ///< PEs, by host.
  std::vector<int> ranks;     ///< Host by host.
  std::vector<int> position;  ///< By rank: where it stands in `ranks`.
  std::vector<int> starts;    ///< By host, and one more: where it starts in `ranks`.
};

/// Host memory that grows as needed, and keeps nothing.
class Room {
 public:
  std::byte* take(std::size_t bytes) {
    if (bytes > bytes_ || !memory_) memory_ = std::make_unique_for_overwrite<std::byte[]>(bytes_ = bytes);
    return memory_.get();
  }

 private:
  std::unique_ptr<std::byte[]> memory_;
  std::size_t bytes_ = 0;
};

/// What a lane keeps between calls.
struct SpreadLane {
  HostExchange exchange;
  Room staged{};
  Room arrivals{};
};

/// Each method returns false if the instance has failed.
class SpreadCall {
 public:
  /// About how much a member sends in one piece.
  static constexpr std::size_t kPieceBytes = 4 * kMaxPayloadBytes;

  /// `neighbours` is the team of the members on this host.
  SpreadCall(const Grouping& members, const TeamView& neighbours, SpreadLane& state, int lane,
             const Call& call, Digest digest);

  bool run();

 private:
  // spread_call.cpp
  bool barrier();
  /// A collective of this host's members. If this one is alone, it only copies.
  [[nodiscard]] bool among_neighbours(Call step) const;
  [[nodiscard]] bool meet_neighbours() const { return among_neighbours({Operation::barrier}); }
  /// From the member of this host that has `local_rank` among them.
  bool share(std::byte* output, const std::byte* input, std::size_t bytes, int local_rank = 0) const;
  /// How much of each of `parts` parts goes in one piece.
  static std::size_t piece_bytes(int parts);

  // spread_moves.cpp
  bool all_gather(std::byte* output, const std::byte* input, const std::vector<std::size_t>& bytes);
  bool all_gather_piece(const std::vector<HostBlock>& targets, const std::byte* own);
  bool broadcast();
  bool all_to_all();
  bool all_to_all_by_gathering();
  bool all_to_all_among_neighbours(const std::vector<HostBlock>& outgoing,
                                   const std::vector<HostBlock>& incoming);
  /// By rank, from `counts` or else from the call's one count.
  [[nodiscard]] std::vector<std::size_t> part_sizes(const std::size_t* counts) const;

  // spread_reductions.cpp
  struct Arithmetic;
  bool reduction();
  bool reduce_piece(const Arithmetic& arithmetic, Span piece);
  std::byte* combine_neighbours(const Arithmetic& arithmetic, Span piece);
  bool combine_hosts(const Arithmetic& arithmetic, const std::byte* partial, std::size_t part_bytes,
                     std::size_t part_pitch, std::byte* result);

  const Grouping& members_;
  const TeamView& neighbours_;
  SpreadLane& state_;
  HostExchange& exchange_;
  const int lane_;
  const Call& call_;
  const Digest digest_;
  const std::byte* const input_;
  std::byte* const output_;
};

}  // namespace symra::detail
