// Serves a message as a PE would, on a small heap. The sanitizer catches whatever escapes that heap.
#include <cstdlib>
#include <cstring>
#include <vector>

#include "backend/access.hpp"
#include "links/network/records.hpp"

namespace symra::detail {
namespace {

void require(bool condition) {
  if (!condition) std::abort();
}

/// The sender's encoder must give back the record that an access was decoded from.
void require_same_record(const Record& record, const Access& access) {
  const bool is_transfer = record.kind <= RecordKind::get;
  if (is_transfer && access.bytes.rows == 0) return;
  const Record again = is_transfer ? transfer_record(access, record.heap, record.offset)
                                   : word_record(access, record.heap, record.offset);
  require(again.kind == record.kind && again.value == record.value &&
          again.payload_bytes == record.payload_bytes);
}

/// With memmove, whose every byte the sanitizer checks.
void copy_rows(const Access& access) {
  const Shape2d& bytes = access.bytes;
  for (std::size_t row = 0; row < bytes.rows; ++row) {
    std::memmove(static_cast<std::byte*>(access.target) + (row * bytes.target_pitch),
                 static_cast<const std::byte*>(access.source) + (row * bytes.source_pitch), bytes.columns);
  }
}

void serve_message(ByteView header, ByteView data) {
  std::vector<Packet> memory(4096);
  const std::span heap = std::as_writable_bytes(std::span(memory));
  std::vector<std::byte> reply(kMaxPayloadBytes);
  const FindInHeap find = [&](HeapKind /*kind*/, Span span) {
    return span.offset < heap.size() && span.bytes <= heap.size() - span.offset ? &heap[span.offset]
                                                                                : nullptr;
  };
  if (!read_envelope(header)) return;
  read_records(header, data, [&](const Record& record, ByteView payload) {
    require(payload.size() == record.payload_bytes && payload.size() <= kMaxPayloadBytes);
    require(payload.empty() || (payload.data() >= data.data() && &payload.back() <= &data.back()));
    std::optional<Access> access = read_access(record, payload, find);
    if (!access) return record.kind > RecordKind::packet;
    require_same_record(record, *access);
    if (access->name == Operation::get) access->target = reply.data();
    if (access->kind == Access::Kind::fetch) fetch(*access);
    if (access->kind == Access::Kind::packet) store_packet(static_cast<Packet*>(access->update.word), {});
    if (access->kind == Access::Kind::transfer) apply(access->update);
    copy_rows(*access);
    return true;
  });
}

}  // namespace
}  // namespace symra::detail

/// The first byte is the length of the header.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0 || data[0] >= size) return 0;
  const std::span bytes = std::as_bytes(std::span(data, size)).subspan(1);
  symra::detail::serve_message(bytes.first(data[0]), bytes.subspan(data[0]));
  return 0;
}
