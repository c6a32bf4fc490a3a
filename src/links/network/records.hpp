// What PEs send each other over the network. A message is an envelope and a series of records, each followed
// by its payload. A payload that is sent from where it lies is all of the data, and its record is in the
// header.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "base/function_ref.hpp"
#include "symra/kernel/detail/access.hpp"

namespace symra::detail {

using ByteView = std::span<const std::byte>;

/// What fits, with all headers, in the 64 KiB that Linux's TCP sends at once. A send that ends just past such
/// a packet can wait for the pacing timer, which costs more than a message of its own.
inline constexpr std::size_t kPacketPayloadBytes = 65'280;
/// Small enough that a message is still in the second-level cache when it is unpacked.
inline constexpr std::size_t kMaxPayloadBytes = 2 * kPacketPayloadBytes;

/// The most that one message should carry of `bytes`.
constexpr std::size_t payload_limit(std::size_t bytes) {
  return bytes >= kMaxPayloadBytes ? kMaxPayloadBytes : kPacketPayloadBytes;
}

struct Envelope {
  std::uint64_t token;  ///< Random, and known only to the instance's PEs.
  std::uint32_t sender;
  std::uint32_t sequence;
};

enum class RecordKind : std::uint8_t {
  // Accesses to the receiver's heap. It answers each get and fetch with one reply, in order.
  put,     ///< `value` is rows << 32 | columns, and `extra` the pitch. The payload is the rows, packed.
  get,     ///< Likewise, without a payload. One of no rows only asks for its reply.
  update,  ///< `action` is a WordAction.
  fetch,   ///< `action` is an AtomicOp, and `extra` the expected value.
  packet,  ///< `extra` is the round.
  reply,
  parcel,  ///< A part of a collective: `offset` is the channel, and `value` the digest.
  notice,  ///< See presence.hpp.
};

struct Record {
  RecordKind kind{};
  HeapKind heap{};
  std::uint8_t word_bytes = 0;
  std::uint8_t action = 0;
  std::uint32_t payload_bytes = 0;
  std::uint64_t offset = 0;
  std::uint64_t value = 0;
  std::uint64_t extra = 0;
};

/// UCX's header of a message. It ends after the envelope, unless the data is a lent payload.
struct Header {
  Envelope envelope;
  Record records[2];  ///< That payload's, and perhaps the next if it has no payload, as a put's signal.
};

constexpr std::size_t header_bytes(std::size_t records) {
  return sizeof(Envelope) + (records * sizeof(Record));
}

/// Where the next record starts.
constexpr std::size_t bytes_in_message(const Record& record) {
  return sizeof record + round_up(record.payload_bytes, alignof(Record));
}

std::optional<Envelope> read_envelope(ByteView header);

/// Calls `visit(record, payload)` for each record. False, at once, if the message is malformed or `visit` is.
bool read_records(ByteView header, ByteView data, FunctionRef<bool(const Record&, ByteView)> visit);

/// Whether the access has a signal or is a packet, so that someone is probably waiting for it.
constexpr bool is_awaited(const Access& access) {
  return access.update.action > WordAction::store || access.kind == Access::Kind::packet;
}

/// The record for a tile of a transfer to or from `offset` in a heap. It leaves out the tile's update.
Record transfer_record(const Access& tile, HeapKind heap, std::size_t offset);
/// The record for the word of any access.
Record word_record(const Access& access, HeapKind heap, std::size_t offset);

/// Where a span of a heap lies, or null if any of it is not allocated.
using FindInHeap = std::function<std::byte*(HeapKind, Span)>;

/// What a record asks of the receiver's heap, or nothing if it is out of bounds or makes no sense.
/// A get's target is left for the caller to set, and takes packed rows.
std::optional<Access> read_access(const Record& record, ByteView payload, const FindInHeap& find);

}  // namespace symra::detail
