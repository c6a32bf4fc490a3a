// The data movement and arithmetic that the collective algorithms run on, for the CPU.
#include "cpu/backend.hpp"
#include "cpu/copies.hpp"
#include "cpu/host_wire.hpp"
#include "cpu/long_trade.hpp"
#include "cpu/peer_stores.hpp"
#include "cpu/vector_code.hpp"
#include "symra/kernel/collectives/run.hpp"

namespace symra::detail {
namespace {

/// Results are made in pieces that stay in the first-level cache until they are copied on.
constexpr std::size_t kPieceBytes = 16 * kKiB;
/// Streaming stores drain in the background, so they are interleaved more finely with the other work.
constexpr std::size_t kStreamedPieceBytes = kKiB;

class CpuEngine {
 public:
  template <Group>
  using Slots = HostSlots;

  CpuEngine(const TeamView& team, const Call& call, int lane)
      : team_(team), call_(call), peer_stores_(team.header->cursors[lane]) {}

  [[nodiscard]] bool outgrows_cache() const {
    const bool has_parts =
        call_.operation >= Operation::reduce_scatter && call_.operation != Operation::broadcast;
    return call_.part_bytes() * (has_parts ? team_.size() : 1) > kCacheableBytes && !overwrites_input();
  }

  /// Whether a peer that reads this call's input in place would make rewriting it slow.
  [[nodiscard]] bool has_distant_readers() const {
    return peer_stores_.should_stream(call_.part_bytes()) && !outgrows_cache();
  }

  /// Into this PE's output.
  void copy(const Thread& /*thread*/, std::byte* target, const std::byte* source, std::size_t bytes) const {
    if (bytes >= PeerStores::kSmallestStreamed && outgrows_cache()) {
      copy_streamed(target, source, bytes);
    } else if (bytes != 0) {
      copy_on_host(target, source, bytes);
    }
  }

  /// Into a peer's output.
  void publish(const Thread& thread, std::byte* target, const std::byte* source, std::size_t bytes) const {
    fan_out(thread, {&source, 1, &target, 1, {0, bytes}, false});
  }

  /// Into a slot that a peer is about to read.
  void stage(std::byte* slot, const std::byte* source, std::size_t bytes) const {
    if (bytes >= 2 * kKiB) {
      fan_out(Thread(0), {&source, 1, &slot, 1, {0, bytes}, false, true});
    } else if (bytes != 0) {
      std::memcpy(slot, source, bytes);
    }
  }

  void fan_out(const Thread& /*thread*/, const Operands& operands) const {
    write_pieces(operands,
                 [&](Span piece, std::byte* /*room*/) { return operands.sources[0] + piece.offset; });
  }

  void reduce(const Thread& /*thread*/, Operands operands) const {
    if (operands.slices > 1) operands.span = operands.span.share(operands.slice, operands.slices);
    VectorCode::ReduceLoop* loop = reduce_loop();
    const auto reduce_into = [&](Span piece, std::byte* room) {
      loop(call_.op, operands.sources, operands.source_count, piece, room);
      return room;
    };
    if (operands.target_count == 1 && operands.first_is_own && !outgrows_cache()) {
      reduce_into(operands.span, operands.targets[0] + operands.span.offset);
    } else {
      write_pieces(operands, reduce_into);
    }
  }

  template <class Load>
  [[nodiscard]] std::uint64_t reduce_words(int count, Load load) const {
    std::uint64_t words[kMaxPes][1];
    const std::byte* sources[kMaxPes];
    for (int operand = 0; operand < count; ++operand) {
      words[operand][0] = 0;
      load(operand, words[operand]);
      sources[operand] = reinterpret_cast<const std::byte*>(words[operand]);
    }
    std::uint64_t result = 0;
    reduce_loop()(call_.op, sources, count, {0, sizeof result}, reinterpret_cast<std::byte*>(&result));
    return result;
  }

 private:
  [[nodiscard]] VectorCode::ReduceLoop* reduce_loop() const {
    return vector_code().reduce[static_cast<int>(call_.type)];
  }

  /// Then each line of the output has just been read by the core that writes it.
  [[nodiscard]] bool overwrites_input() const {
    return call_.input == call_.output &&
           (call_.operation <= Operation::reduce || call_.operation == Operation::all_to_all);
  }

  /// How an operation's targets are written.
  struct Stores {
    bool streams_own;
    bool streams_shared;
    bool on_trial;
  };

  [[nodiscard]] Stores choose_stores(const Operands& operands) const {
    const bool huge = outgrows_cache();
    const bool has_shared = !operands.first_is_own || operands.target_count > 1;
    // Staging slots are reused while they are still in the cache, however large the call.
    if (!has_shared || (!operands.is_staged && (huge || overwrites_input()))) return {huge, huge, false};
    return {huge, peer_stores_.should_stream(operands.span.bytes),
            peer_stores_.is_trial_due(operands.span.bytes)};
  }

  void write_piece(const Operands& operands, Stores stores, Span piece, const std::byte* result) const {
    for (int i = 0; i < operands.target_count; ++i) {
      std::byte* target = operands.targets[i] + piece.offset;
      if (target == result) continue;
      if (stores.on_trial && i == operands.target_count - 1) {
        peer_stores_.trial(target, result, piece.bytes);
      } else if (i == 0 && operands.first_is_own ? stores.streams_own : stores.streams_shared) {
        vector_code().stream_copy(target, result, piece.bytes);
      } else {
        copy_cached(target, result, piece.bytes);
      }
    }
  }

  /// Writes what `make(piece, room)` returns to every target. It may use `room` to put the piece in.
  template <class Make>
  __attribute__((noinline)) void write_pieces(const Operands& operands, Make make) const {
    alignas(kLineBytes) std::byte spare[kPieceBytes + kLineBytes];
    Stores stores = choose_stores(operands);
    const bool makes_in_output = operands.first_is_own && !stores.streams_own;
    const std::byte* last = operands.targets[operands.target_count - 1] + operands.span.offset;
    for (std::size_t done = 0; done < operands.span.bytes; stores.on_trial = false) {
      // Pieces end on cache lines, since streaming part of a line is slow.
      const std::size_t skew = address_of(last + done) & (kLineBytes - size_of(call_.type));
      const std::size_t length =
          stores.streams_shared && !stores.on_trial ? kStreamedPieceBytes : kPieceBytes;
      const Span piece = operands.span.part(done, length - skew);
      write_piece(operands, stores, piece,
                  make(piece, makes_in_output ? operands.targets[0] + piece.offset : spare + skew));
      done += piece.bytes;
    }
    if (stores.streams_own || stores.streams_shared) vector_code().finish_streaming();
  }

  const TeamView& team_;
  const Call& call_;
  PeerStores peer_stores_;
};

template <Family kFamily, template <class, class> class Wire>
__attribute__((noinline)) bool run(const TeamView& team, const Work& work, Assignment assignment) {
  LaneScratch scratch;
  const CpuEngine engine(team, work.call, assignment.lane);
  return run_lane<kFamily, Wire>(Thread(assignment.lane), team, scratch, engine, work, assignment);
}

template <Family kFamily>
bool run_family(const TeamView& team, const Work& work, Assignment assignment) {
  if (work.plan.wire == WireKind::packets) return run<kFamily, PacketWire>(team, work, assignment);
  return is_long_trade(team, work) ? run<kFamily, LongTrade>(team, work, assignment)
                                   : run<kFamily, HostWire>(team, work, assignment);
}

}  // namespace

bool run_mapped_lane(const TeamView& team, const Work& work, Assignment assignment) {
  return reduces(work.call.operation) ? run_family<Family::reductions>(team, work, assignment)
                                      : run_family<Family::moves>(team, work, assignment);
}

}  // namespace symra::detail
