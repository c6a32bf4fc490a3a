// Reductions across hosts. Each host's operands combine in rank order, and then the hosts' results in host
// order, whatever the size. Results that would have to be rounded on the way travel in their accumulators.
#include <algorithm>

#include "collectives/spread_call.hpp"
#include "cpu/vector_code.hpp"
#include "symra/kernel/collectives/arithmetic.hpp"

namespace symra::detail {

/// How partial results are held and combined.
struct SpreadCall::Arithmetic {
  Arithmetic(const Call& call, const Grouping& members)
      : outer_type(call.type), type(call.type), op(call.op) {
    if (members.is_flat()) return;
    if (op == ReduceOp::average) {
      op = ReduceOp::sum;
      divisor = members.size();
    }
    if (!is_integer(type) && size_of(type) == 2 && op <= ReduceOp::product) type = DataType::f32;
  }

  [[nodiscard]] bool converts() const { return type != outer_type || divisor != 1; }

  void load(std::byte* partials, const std::byte* operands, std::size_t count) const {
    if (type == outer_type) return HostBlock{partials, count * size_of(type)}.copy_from(operands);
    visit(outer_type, [&]<class T>(T) {
      if constexpr (HalfFloat<T>) {
        std::transform(reinterpret_cast<const T*>(operands), reinterpret_cast<const T*>(operands) + count,
                       reinterpret_cast<float*>(partials), [](T value) { return static_cast<float>(value); });
      }
    });
  }

  void finish(std::byte* results, const std::byte* partials, std::size_t count) const {
    if (!converts()) return HostBlock{results, count * size_of(type)}.copy_from(partials);
    visit(outer_type, [&]<class T>(T) {
      if constexpr (!std::integral<T>) {
        const auto* sums = reinterpret_cast<const Accumulator<T>*>(partials);
        std::transform(sums, sums + count, reinterpret_cast<T*>(results),
                       [by = static_cast<Accumulator<T>>(divisor)](Accumulator<T> sum) {
                         return round_to<T>(sum / by);
                       });
      }
    });
  }

  DataType outer_type;
  DataType type;
  ReduceOp op;
  int divisor = 1;
};

bool SpreadCall::reduction() {
  if (is_integer(call_.type) && call_.op == ReduceOp::average && !members_.is_flat()) {
    // An exact mean has no partial result of its own width, so every member acts as a host.
    if (!barrier()) return false;
    TeamView alone = neighbours_;
    alone.own_rank = 0;
    alone.member_count = 1;
    return SpreadCall(Grouping(members_.pes, members_.pes, members_.rank), alone, state_, lane_, call_,
                      digest_)
        .reduction();
  }
  const Arithmetic arithmetic(call_, members_);
  const std::size_t length = call_.operation == Operation::reduce_scatter
                                 ? piece_bytes(members_.size() - 1)
                                 : piece_bytes(members_.host_count() - 1) * (members_.host_count() - 1);
  std::size_t done = 0;
  do {
    if (!reduce_piece(arithmetic, Span{0, call_.part_bytes()}.part(done, length))) return false;
  } while ((done += length) < call_.part_bytes());
  return true;
}

bool SpreadCall::reduce_piece(const Arithmetic& arithmetic, Span piece) {
  const bool scatters = call_.operation == Operation::reduce_scatter;
  const bool has_output = call_.operation != Operation::reduce || members_.rank == call_.root;
  std::byte* output = has_output ? output_ + piece.offset : nullptr;
  const std::size_t count = piece.bytes / size_of(call_.type);
  const std::size_t part = count * size_of(arithmetic.type);
  if (members_.is_flat())
    return combine_hosts(arithmetic, input_ + piece.offset, part, call_.part_bytes(),
                         has_output ? output : state_.staged.take(part));

  std::byte* staged = combine_neighbours(arithmetic, piece);
  if (staged == nullptr) return false;
  const int host = members_.host();
  const Span of_host =
      scatters ? Span{members_.starts[host] * part, members_.members_of(host) * part} : Span{0, part};
  const bool goes_straight = call_.operation == Operation::allreduce && !arithmetic.converts();
  std::byte* result = goes_straight ? output : staged + of_host.offset;
  if (members_.leads() && !combine_hosts(arithmetic, staged, part, part, result)) return false;
  const bool is_wanted = call_.operation != Operation::reduce || members_.host_of[call_.root] == host;
  if (!share(result, result, is_wanted ? of_host.bytes : 0)) return false;
  if (has_output && !goes_straight)
    arithmetic.finish(output, staged + (scatters ? members_.position[members_.rank] * part : 0), count);
  return true;
}

/// Returns room in which the leader has this host's result, or null if the instance has failed. A
/// reduce-scatter's parts are in it host by host.
std::byte* SpreadCall::combine_neighbours(const Arithmetic& arithmetic, Span piece) {
  const bool scatters = call_.operation == Operation::reduce_scatter;
  const std::size_t count = piece.bytes / size_of(call_.type);
  const std::size_t part = count * size_of(arithmetic.type);
  const int parts = scatters ? members_.size() : 1;
  std::byte* staged = state_.staged.take(parts * part);
  const std::byte* operand = input_ + piece.offset;
  if (scatters || arithmetic.type != call_.type) {
    for (int at = 0; at < parts; ++at)
      arithmetic.load(staged + (at * part), operand + (members_.ranks[at] * call_.part_bytes()), count);
    operand = staged;
  }
  return among_neighbours(
             {Operation::reduce, arithmetic.type, arithmetic.op, 0, parts * count, staged, operand})
             ? staged
             : nullptr;
}

/// `partial` has this host's result for every part, `part_pitch` apart, and back to back if a host has
/// several. `result` gets what this host needs, and may lie in it.
bool SpreadCall::combine_hosts(const Arithmetic& arithmetic, const std::byte* partial, std::size_t part_bytes,
                               std::size_t part_pitch, std::byte* result) {
  const int hosts = members_.host_count();
  const int own = members_.host();
  const bool scatters = call_.operation == Operation::reduce_scatter;
  const std::size_t total = part_bytes + (scatters ? (members_.size() - 1) * part_pitch : 0);
  const auto wanted_by = [&](int host) -> Span {
    if (scatters) return {members_.starts[host] * part_pitch, members_.members_of(host) * part_bytes};
    return {0, call_.operation == Operation::allreduce || members_.host_of[call_.root] == host ? total : 0};
  };
  const auto cut = [](const std::byte* buffer, Span span) {
    return HostBlock{const_cast<std::byte*>(buffer) + span.offset, span.bytes};
  };
  VectorCode::ReduceLoop* reduce = vector_code().reduce[static_cast<int>(arithmetic.type)];
  if (hosts == 2) {
    // The other operand is reduced as it comes, which saves copying it.
    return exchange_.swap(cut(partial, wanted_by(1 - own)), wanted_by(own).bytes,
                          [&](Span part, const std::byte* theirs) {
                            const std::byte* sources[] = {theirs, theirs};
                            sources[own] = partial + wanted_by(own).offset + part.offset;
                            reduce(arithmetic.op, sources, 2, {0, part.bytes}, result + part.offset);
                          });
  }

  // Short operands go whole to all. Long ones go only to the host that reduces them, each host a share.
  const bool is_short = total <= HostExchange::kLatencyBoundBytes;
  const bool gathers = is_short && hosts > 4;
  const bool in_shares = !scatters && !is_short;
  const auto reduced_by = [&](int host) {
    return in_shares ? Span{0, total}.share(host, hosts) : wanted_by(host);
  };
  const Span mine = reduced_by(own);
  const Span arriving = gathers ? Span{0, total} : mine;
  const std::size_t pitch = round_up(arriving.bytes, Span::kShareGrain);
  std::byte* arrivals = state_.arrivals.take(pitch * hosts);
  const auto from = [&](int host) {
    return host == own ? cut(partial, arriving) : cut(arrivals, {host * pitch, arriving.bytes});
  };
  if (!(gathers ? exchange_.all_gather(from)
                : exchange_.all_to_all([&](int host) { return cut(partial, reduced_by(host)); }, from)))
    return false;

  const std::byte* sources[kMaxPes];
  for (int host = 0; host < hosts; ++host) sources[host] = from(host).data;
  reduce(arithmetic.op, sources, hosts, {mine.offset - arriving.offset, mine.bytes},
         result + (in_shares ? mine.offset : 0));
  return !in_shares ||
         exchange_.all_to_all(
             [&](int host) { return wanted_by(host).bytes != 0 ? cut(result, mine) : HostBlock{}; },
             [&](int host) {
               return wanted_by(own).bytes != 0 ? cut(result, reduced_by(host)) : HostBlock{};
             });
}

}  // namespace symra::detail
