// What arrives: the accesses of other PEs, and the replies to this one's.
#include <fmt/core.h>

#include "links/network/network.hpp"

namespace symra::detail {

bool Network::on_record(int pe, const Record& record, ByteView payload) noexcept {
  presence_.note_traffic(pe);
  try {
    switch (record.kind) {
      case RecordKind::reply: return take_reply(pe, record, payload);
      case RecordKind::notice: return presence_.on_notice(pe, record, payload);
      case RecordKind::parcel: parcels_.on_record(pe, record, payload); return true;
      default: return serve(pe, record, payload);
    }
  } catch (const Error& error) {
    witness_.fail(
        {error.code(), fmt::format("PE {} could not serve PE {}: {}", status_.pe, pe, error.what())});
    return false;
  }
}

// Nothing more is done for that PE, since a later signal or reply would vouch for what has been left undone.
void Network::on_malformed(int pe) noexcept {
  witness_.fail(
      {ErrorCode::invalid_argument,
       fmt::format("PE {} got a request from PE {} that is malformed, or for memory that is not allocated",
                   status_.pe, pe)});
  peers_[pe].ignored = true;
}

void Network::on_lost(int pe) noexcept {
  if (!peers_[pe].given_up) presence_.on_lost(pe);
  give_up_requests(pe);
}

bool Network::serve(int pe, const Record& record, ByteView payload) {
  if (peers_[pe].ignored) return true;
  const std::optional<Access> access = read_access(record, payload, find_in_heap_);
  if (!access) return false;
  const auto bytes = static_cast<std::uint32_t>(access->bytes.rows * access->bytes.columns);
  if (record.kind == RecordKind::put) {
    if (bytes != 0) memory_.unpack(*access, payload);
  } else if (record.kind == RecordKind::get) {
    const Record reply{.kind = RecordKind::reply, .payload_bytes = bytes};
    memory_.can_lend(*access) ? courier_.lend(pe, reply, access->source)
                              : courier_.write(pe, reply, memory_.pack(*access));
  } else {
    const std::uint64_t previous = memory_.apply(*access);
    if (record.kind == RecordKind::fetch) courier_.write(pe, {.kind = RecordKind::reply, .value = previous});
  }
  return true;
}

bool Network::take_reply(int pe, const Record& record, ByteView payload) {
  Peer& peer = peers_[pe];
  if (peer.requests.empty()) return courier_.is_lost(pe);
  const Request& request = peer.requests.front();
  if (payload.size() != request.access.bytes.rows * request.access.bytes.columns) return false;
  if (!halted_ && !payload.empty()) memory_.unpack(request.access, payload);
  if (!halted_ && request.result != nullptr) *request.result = record.value;
  peer.requests.pop_front();
  peer.answered.fetch_add(1, std::memory_order_release);
  return true;
}

}  // namespace symra::detail
