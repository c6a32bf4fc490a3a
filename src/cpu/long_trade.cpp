#include "cpu/long_trade.hpp"

#include "cpu/copies.hpp"
#include "cpu/vector_code.hpp"

namespace symra::detail {
namespace {

/// A processor overlaps no more than about this much of different loops.
constexpr std::size_t kStretchBytes = kKiB;

/// The start of what is left of `piece`. It ends on a line of `target`, since streaming part of a line is
/// slow.
Span next_stretch(const std::byte* target, Span piece, std::size_t done) {
  return piece.part(done, kStretchBytes - (address_of(target + piece.offset + done) % kLineBytes));
}

}  // namespace

bool run_long_trade(Lane<Thread>& lane, const Plan& plan, const Routes& routes, bool streams) {
  const int rank = lane.rank();
  const int peer = 1 - rank;
  const Span slice = routes.slice({0, routes.part_bytes()});
  const std::byte* sent = routes.input() + routes.outgoing(peer).offset;
  const std::byte* kept = routes.input() + routes.outgoing(rank).offset;
  std::byte* received = routes.output() + routes.incoming(peer).offset;
  std::byte* own_output = routes.output() + routes.incoming(rank).offset;

  const VectorCode& code = vector_code();
  const auto write = streams ? code.stream_copy : code.copy;
  const bool is_reduction = reduces(routes.operation());
  // An input that no cache holds is asked for early, so that it comes while the peer's lines do.
  const bool reads_memory = is_reduction && slice.bytes > kCacheableBytes;
  const auto take = [&](Span stretch, const std::byte* arrived) {
    std::byte* target = received + stretch.offset;
    if (!is_reduction) return write(target, arrived, stretch.bytes);
    alignas(kLineBytes) std::byte result[kStretchBytes];
    const std::byte* sources[2];
    sources[rank] = kept + stretch.offset;
    sources[peer] = arrived;
    code.reduce[static_cast<int>(lane.call().type)](lane.call().op, sources, 2, {0, stretch.bytes},
                                                    streams ? result : target);
    if (streams) write(target, result, stretch.bytes);
  };

  HostSlots slots(lane, plan);
  const std::size_t capacity = slots.set_split(true);
  copy_on_host(slots.at(rank, peer, lane.piece()), sent + slice.offset, slice.part(0, capacity).bytes);
  std::size_t done = 0;
  do {
    if (!lane.meet()) return false;
    std::byte* cell = slots.at(peer, rank, lane.piece());
    const Span piece = slice.part(done, capacity);
    const Span next = slice.part(done + capacity, capacity);
    std::size_t copied = is_reduction || kept == own_output ? piece.bytes : 0;
    for (std::size_t taken = 0; taken < piece.bytes || copied < piece.bytes;) {
      const Span stretch = next_stretch(received, piece, taken);
      if (reads_memory) {
        const Span later = slice.part(done + capacity + taken + (2 * kStretchBytes), stretch.bytes);
        prefetch<false>(sent + later.offset, later.bytes);
      }
      take(stretch, cell + taken);
      const Span refill = next.part(taken, stretch.bytes);
      code.copy(cell + taken, sent + refill.offset, refill.bytes);
      taken += stretch.bytes;

      if (const Span own = next_stretch(own_output, piece, copied); own.bytes != 0) {
        write(own_output + own.offset, kept + own.offset, own.bytes);
        copied += own.bytes;
      }
    }
    slots.finish_piece();
    done += capacity;
  } while (done < slice.bytes);
  if (streams) code.finish_streaming();
  return true;
}

}  // namespace symra::detail
