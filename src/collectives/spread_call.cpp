#include "collectives/spread_call.hpp"

#include <algorithm>
#include <numeric>

#include "cpu/backend.hpp"

namespace symra::detail {

Grouping::Grouping(std::vector<int> member_pes, const std::vector<int>& hosts, int own_rank)
    : rank(own_rank), pes(std::move(member_pes)), ranks(pes.size()), position(pes.size()) {
  for (int member = 0; member < size(); ++member) {
    const auto first = std::ranges::find(hosts, hosts[member]) - hosts.begin();
    host_of.push_back(first == member ? host_count() : host_of[first]);
    if (first == member) leaders.push_back(pes[member]);
  }
  std::iota(ranks.begin(), ranks.end(), 0);
  std::ranges::stable_sort(ranks, {}, [&](int member) { return host_of[member]; });
  for (int at = 0; at < size(); ++at) {
    position[ranks[at]] = at;
    if (host_of[ranks[at]] == std::ssize(starts)) starts.push_back(at);
  }
  starts.push_back(size());
}

SpreadCall::SpreadCall(const Grouping& members, const TeamView& neighbours, SpreadLane& state, int lane,
                       const Call& call, Digest digest)
    : members_(members),
      neighbours_(neighbours),
      state_(state),
      exchange_(state.exchange),
      lane_(lane),
      call_(call),
      // With unequal parts each member has counts of its own, which only its pairs' parcels carry.
      digest_(call.send_counts != nullptr ? digest.with_count(0) : digest),
      input_(static_cast<const std::byte*>(call.input)),
      output_(static_cast<std::byte*>(call.output)) {
  exchange_.begin(members.leaders, members.host(), digest_);
}

bool SpreadCall::run() {
  switch (call_.operation) {
    case Operation::allreduce:
    case Operation::reduce:
    case Operation::reduce_scatter: return reduction();
    case Operation::all_to_all:
    case Operation::all_to_all_uneven: return all_to_all();
    case Operation::broadcast: return broadcast();
    case Operation::barrier: return barrier();
    default: return all_gather(output_, input_, part_sizes(call_.receive_counts));
  }
}

bool SpreadCall::barrier() {
  return meet_neighbours() && (!members_.leads() || exchange_.barrier()) && meet_neighbours();
}

bool SpreadCall::among_neighbours(Call step) const {
  if (step.receive_counts != nullptr) total_unequal_parts(step, neighbours_.rank(), neighbours_.size());
  if (neighbours_.size() > 1)
    return run_mapped_lane(neighbours_, plan_work(neighbours_, step, digest_),
                           {.lane = lane_, .slice = 0, .at_kernel_start = false, .is_step = true});
  HostBlock{static_cast<std::byte*>(step.output), step.part_bytes()}.copy_from(
      static_cast<const std::byte*>(step.input));
  return true;
}

bool SpreadCall::share(std::byte* output, const std::byte* input, std::size_t bytes, int local_rank) const {
  return among_neighbours({.operation = Operation::broadcast,
                           .root = local_rank,
                           .count = bytes,
                           .output = output,
                           .input = input});
}

std::size_t SpreadCall::piece_bytes(int parts) {
  static_assert(kPacketPayloadBytes % Span::kShareGrain == 0);
  return round_up(kPieceBytes / parts, kPacketPayloadBytes);
}

}  // namespace symra::detail
