#include "links/network/records.hpp"

#include <bit>
#include <cstring>

namespace symra::detail {
namespace {

template <class T>
T read_front(ByteView bytes) {
  T value;
  std::memcpy(&value, bytes.data(), sizeof value);
  return value;
}

std::optional<Access> read_transfer(const Record& record, ByteView payload, const FindInHeap& find) {
  const bool puts = record.kind == RecordKind::put;
  const std::size_t rows = record.value >> 32;
  const std::size_t columns = record.value & UINT32_MAX;
  if (rows * columns > kMaxPayloadBytes || payload.size() != (puts ? rows * columns : 0)) return std::nullopt;
  if (rows * columns == 0) return Access{.name = puts ? Operation::put : Operation::get};
  std::byte* bytes = find(record.heap, {record.offset, footprint(rows, columns, record.extra)});
  if (bytes == nullptr) return std::nullopt;
  if (puts)
    return Access{.target = bytes, .source = payload.data(), .bytes = {rows, columns, record.extra, columns}};
  return Access{.name = Operation::get, .source = bytes, .bytes = {rows, columns, columns, record.extra}};
}

std::optional<Access> read_word_access(const Record& record, const FindInHeap& find) {
  const std::size_t size = record.word_bytes;
  const bool fits =
      record.kind == RecordKind::packet ? size == sizeof(Packet) : std::has_single_bit(size) && size <= 8;
  std::byte* word = fits && record.offset % size == 0 ? find(record.heap, {record.offset, size}) : nullptr;
  if (word == nullptr) return std::nullopt;
  if (record.kind == RecordKind::packet) {
    return Access{
        .kind = Access::Kind::packet, .update = {{}, size, word, record.value}, .expected = record.extra};
  }
  if (record.kind == RecordKind::fetch) {
    const auto op = static_cast<AtomicOp>(record.action);
    if (op > AtomicOp::bit_xor) return std::nullopt;
    return Access::fetch(op, word, size, record.value, record.extra);
  }
  const auto action = static_cast<WordAction>(record.action);
  if (action == WordAction::none || action > (size < 4 ? WordAction::store : WordAction::signal_add))
    return std::nullopt;
  return Access{.update = {action, size, word, record.value}};
}

}  // namespace

std::optional<Envelope> read_envelope(ByteView header) {
  if (header.size() != header_bytes(0) && header.size() != header_bytes(1) &&
      header.size() != header_bytes(2))
    return std::nullopt;
  return read_front<Envelope>(header);
}

bool read_records(ByteView header, ByteView data, FunctionRef<bool(const Record&, ByteView)> visit) {
  const auto is_sound = [](const Record& record) {
    return record.kind <= RecordKind::notice && record.payload_bytes <= kMaxPayloadBytes;
  };
  for (std::size_t index = 0; header_bytes(index + 1) <= header.size(); ++index, data = {}) {
    const auto record = read_front<Record>(header.subspan(header_bytes(index)));
    if (!is_sound(record) || record.payload_bytes != data.size() || !visit(record, data)) return false;
  }
  while (data.size() >= sizeof(Record)) {
    const auto record = read_front<Record>(data);
    if (!is_sound(record) || bytes_in_message(record) > data.size()) return false;
    if (!visit(record, data.subspan(sizeof record, record.payload_bytes))) return false;
    data = data.subspan(bytes_in_message(record));
  }
  return data.empty();
}

Record transfer_record(const Access& tile, HeapKind heap, std::size_t offset) {
  const Shape2d& bytes = tile.bytes;
  const bool gets = tile.name == Operation::get;
  return {.kind = gets ? RecordKind::get : RecordKind::put,
          .heap = heap,
          .payload_bytes = static_cast<std::uint32_t>(gets ? 0 : bytes.rows * bytes.columns),
          .offset = offset,
          .value = (bytes.rows << 32) | bytes.columns,
          .extra = gets ? bytes.source_pitch : bytes.target_pitch};
}

Record word_record(const Access& access, HeapKind heap, std::size_t offset) {
  const bool fetches = access.kind == Access::Kind::fetch;
  return {.kind = fetches                               ? RecordKind::fetch
                  : access.kind == Access::Kind::packet ? RecordKind::packet
                                                        : RecordKind::update,
          .heap = heap,
          .word_bytes = static_cast<std::uint8_t>(access.update.size),
          .action = fetches ? static_cast<std::uint8_t>(access.atomic)
                            : static_cast<std::uint8_t>(access.update.action),
          .offset = offset,
          .value = access.update.value,
          .extra = access.expected};
}

std::optional<Access> read_access(const Record& record, ByteView payload, const FindInHeap& find) {
  if (record.heap > HeapKind::host || record.kind > RecordKind::packet) return std::nullopt;
  if (record.kind <= RecordKind::get) return read_transfer(record, payload, find);
  return payload.empty() ? read_word_access(record, find) : std::nullopt;
}

}  // namespace symra::detail
