#include "links/network/offload.hpp"

#include <cstring>

namespace symra::detail {

Offload::Offload(Courier& courier, Monitor* monitor)
    : courier_(courier), status_(*monitor->status), flights_(status_.pe_count) {
  for (int pe = 0; pe < status_.pe_count; ++pe) {
    flights_[pe].monitor = monitor;
    flights_[pe].pe = pe;
  }
}

void Offload::Flights::on_done(bool succeeded) noexcept {
  if (!succeeded) report(monitor, FaultKind::peer_died, Digest::of(Operation::quiet), pe);
  count.fetch_sub(1, std::memory_order_release);
}

std::string Offload::expose(HeapKind heap, Span span, bool on_gpu) {
  std::byte* memory = status_.heaps[static_cast<int>(heap)].local + span.offset;
  Fabric::Exposure exposure = courier_.fabric().expose(memory, span.bytes, on_gpu);
  spans_[{heap, span.offset}] = {span.bytes, std::move(exposure.registration), {}, {}};
  if (exposure.key.empty()) return {};
  const std::uint64_t address = address_of(memory);
  return std::string(reinterpret_cast<const char*>(&address), sizeof address) + exposure.key;
}

void Offload::learn(HeapKind heap, Span span, std::vector<std::string> keys) {
  Exposed& exposed = spans_.at({heap, span.offset});
  exposed.opened.resize(keys.size());
  exposed.keys = std::move(keys);
}

void Offload::withdraw(HeapKind heap, Span span) { spans_.erase({heap, span.offset}); }

void Offload::withdraw_all() { spans_.clear(); }

bool Offload::start(const Access& access, HeapKind heap, Span remote) {
  const int pe = access.remote_pe;
  auto found = spans_.upper_bound({heap, remote.offset});
  if (found == spans_.begin() || courier_.is_lost(pe)) return false;
  --found;
  if (found->first.first != heap) return false;
  Exposed& exposed = found->second;
  const std::size_t inside = remote.offset - found->first.second;
  std::uint64_t address = 0;
  if (inside + remote.bytes > exposed.bytes || exposed.keys.empty() ||
      exposed.keys[pe].size() <= sizeof address) {
    return false;
  }
  std::memcpy(&address, exposed.keys[pe].data(), sizeof address);
  if (!exposed.opened[pe])
    exposed.opened[pe] = courier_.fabric().open_key(pe, exposed.keys[pe].substr(sizeof address));
  if (!exposed.opened[pe]) return false;

  ++flights_[pe].count;
  courier_.fabric().transfer(pe, access.name == Operation::get ? Direction::get : Direction::put,
                             const_cast<void*>(access.local()), remote.bytes, address + inside,
                             exposed.opened[pe].get(), flights_[pe]);
  courier_.wake_thread();
  return true;
}

}  // namespace symra::detail
