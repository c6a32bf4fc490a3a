#include "links/network/parcels.hpp"

#include <algorithm>

#include "symra/kernel/detail/host_copy.hpp"

namespace symra::detail {
namespace {

/// Even an empty parcel has one record.
template <class Visit>
void for_each_part(const Parcel& parcel, Visit visit) {
  std::size_t done = 0;
  do {
    const Span part = Span{0, parcel.bytes}.part(done, payload_limit(parcel.bytes - done));
    visit(part);
    done += part.bytes;
  } while (done < parcel.bytes);
}

}  // namespace

void ParcelPost::write(std::uint64_t channel, const Parcel& parcel) {
  for_each_part(parcel, [&](Span part) {
    const Record record{.kind = RecordKind::parcel,
                        .payload_bytes = static_cast<std::uint32_t>(part.bytes),
                        .offset = channel,
                        .value = parcel.call.bits};
    if (Courier::is_worth_lending(part.bytes, true))
      return courier_.lend(parcel.pe, record, parcel.data + part.offset);
    courier_.write(parcel.pe, record, parcel.data + part.offset);
  });
}

void ParcelPost::expect(std::uint64_t channel, Parcel& parcel) {
  Sender& sender = senders_[parcel.pe];
  for_each_part(parcel, [&](Span part) {
    ++parcel.missing;
    const auto early = std::ranges::find(sender.unexpected, channel, &Unexpected::channel);
    if (early == sender.unexpected.end()) return sender.expected.push_back({channel, &parcel, part});
    fill({channel, &parcel, part}, early->call, early->payload);
    sender.unexpected.erase(early);
  });
}

void ParcelPost::on_record(int pe, const Record& record, ByteView payload) {
  if (forgotten_) return;
  Sender& sender = senders_[pe];
  const auto receive = std::ranges::find(sender.expected, record.offset, &Expected::channel);
  if (receive == sender.expected.end())
    return sender.unexpected.push_back({record.offset, {record.value}, {payload.begin(), payload.end()}});
  fill(*receive, {record.value}, payload);
  sender.expected.erase(receive);
}

void ParcelPost::fill(const Expected& receive, Digest call, ByteView payload) const {
  Parcel& parcel = *receive.parcel;
  if (call.bits != parcel.call.bits || payload.size() != receive.part.bytes)
    return report(monitor_, FaultKind::mismatch, parcel.call, parcel.pe, call.bits);
  if (parcel.consumer != nullptr) {
    (*parcel.consumer)(receive.part, payload.data());
  } else if (!payload.empty()) {
    copy_on_host(parcel.data + receive.part.offset, payload.data(), payload.size());
  }
  store_release(&parcel.missing, parcel.missing - 1);
}

void ParcelPost::forget() {
  forgotten_ = true;
  for (Sender& sender : senders_) sender = {};
}

}  // namespace symra::detail
