// The half of the link that makes requests. service.cpp deals with what arrives.
#include "links/network/network.hpp"

#include <algorithm>
#include <cmath>

#include "symra/kernel/detail/remote.hpp"

namespace symra::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMostReplyBytes = std::size_t{2} << 20;
/// A shorter put is quicker in a message, which its signal can share.
constexpr std::size_t kSmallestOffloadedPut = 8 * std::size_t{1024};

std::chrono::milliseconds tick_for(Seconds link_timeout) {
  const auto eighth = std::chrono::ceil<std::chrono::milliseconds>(link_timeout / 8);
  return eighth == 0ms ? 1000ms : std::clamp<std::chrono::milliseconds>(eighth, 10ms, 1000ms);
}

template <class Visit>
void for_each_message(const Access& whole, Visit visit) {
  for_each_tile(whole.bytes, payload_limit(whole.bytes.rows * whole.bytes.columns), [&](Tile tile) {
    Access part = whole;
    narrow(part, tile);
    visit(part);
  });
}

}  // namespace

Network::Network(Setup setup)
    : monitor_(setup.monitor),
      status_(*monitor_->status),
      witness_(setup.witness),
      find_in_heap_(std::move(setup.find_in_heap)),
      offloads_(setup.offloads),
      spin_ns_(setup.may_spin ? 100'000 : 0),
      tick_(tick_for(setup.link_timeout)),
      memory_(setup.gpu),
      peers_(status_.pe_count),
      offload_(courier_, monitor_),
      parcels_(courier_, monitor_),
      presence_(courier_, witness_, status_, static_cast<int>(std::ceil(setup.link_timeout / tick_))),
      courier_(std::move(setup.fabric), std::move(setup.addresses), {status_.pe, setup.token}, *this) {}

Network::~Network() {
  courier_.stop_thread();
  offload_.withdraw_all();
}

void Network::start() { courier_.start_thread(tick_); }

void Network::tend(std::uint64_t waited_ns) {
  // A waiter that sleeps leaves the polling to the progress thread, which is woken the moment there is work.
  const bool sleeps = waited_ns / 1000 >= monitor_->yield_us;
  if (!sleeps && (courier_.poll() || waited_ns < spin_ns_)) return;
  if (sleeps && !courier_.has_thread() && courier_.poll()) return;
  give_way(waited_ns, monitor_->yield_us);
}

template <class Ready>
bool Network::await(Operation name, int pe, Ready ready) {
  if (wait(monitor_, {Digest::of(name), pe}, ready) && load_relaxed(&monitor_->broken) == 0) return true;
  halt();
  return false;
}

bool Network::await_answers(Operation name, int pe, std::uint64_t count) {
  return await(name, pe, [&] { return peers_[pe].answered.load(std::memory_order_acquire) >= count; });
}

Network::Place Network::place_of(const void* address) const {
  const int heap = status_.heaps[0].reserves(address) ? 0 : 1;
  return {static_cast<HeapKind>(heap), address_of(address) - address_of(status_.heaps[heap].local)};
}

std::uint64_t Network::perform(const Access& access, Completion completion) {
  const int pe = access.remote_pe;
  if (load_relaxed(&monitor_->broken) != 0) return 0;
  try {
    if (access.kind == Access::Kind::flush) {
      quiet(pe);
    } else if (offloads_ && offload(access, completion)) {
      if (access.update.action != WordAction::none)
        perform({.update = access.update, .remote_pe = pe}, completion);
    } else if (access.kind == Access::Kind::fetch) {
      return fetch(access);
    } else {
      access.name == Operation::get ? get(access, completion) : put(access, completion);
    }
  } catch (const Error& error) {
    witness_.fail(error);
    halt();
  }
  return 0;
}

/// Messages and offloaded transfers take different ways, so each waits for those of the other kind.
bool Network::offload(const Access& access, Completion completion) {
  const int pe = access.remote_pe;
  const bool gets = access.name == Operation::get;
  const auto await_idle = [&] { return await(access.name, pe, [&] { return offload_.is_idle(pe); }); };
  const bool is_in_reach = memory_.is_on_host(access) || courier_.fabric().reaches_gpu_memory();
  if (is_in_reach && access.bytes.rows == 1 && (gets || access.bytes.columns >= kSmallestOffloadedPut)) {
    std::unique_lock guard(courier_);
    const std::uint64_t confirmed = ask_for_confirmation(pe);
    guard.unlock();
    if (!await_answers(access.name, pe, confirmed) || !await_idle()) return true;
    const Place place = place_of(gets ? access.source : access.target);
    guard.lock();
    if (halted_) return true;
    if (offload_.start(access, place.heap, {place.offset, access.bytes.columns})) {
      note_outstanding();
      guard.unlock();
      if (completion != Completion::at_quiet) await_idle();
      return true;
    }
  }
  await_idle();
  return false;
}

void Network::put(const Access& access, Completion completion) {
  const int pe = access.remote_pe;
  Courier::Ticket lent_until = 0;
  const auto send = [&](const Access& tile) {
    if (courier_.is_congested(pe)) await(access.name, pe, [&] { return !courier_.is_congested(pe); });
    const std::lock_guard guard(courier_);
    if (halted_) return;
    write_put(tile);
    if (memory_.can_lend(tile)) lent_until = peers_[pe].lent_until;
    // Someone is waiting for a signal or a packet.
    const bool is_urgent = tile.update.action > WordAction::store || tile.kind == Access::Kind::packet;
    is_urgent ? courier_.send(pe) : courier_.send_soon(pe);
  };
  access.bytes.rows != 0 ? for_each_message(access, send) : send(access);
  if (lent_until != 0 && completion != Completion::at_quiet)
    await(access.name, pe, [&] { return courier_.has_sent(pe, lent_until); });
}

void Network::write_put(const Access& tile) {
  const int pe = tile.remote_pe;
  if (tile.bytes.rows != 0) {
    const Place place = place_of(tile.target);
    const Record record = transfer_record(tile, place.heap, place.offset);
    if (memory_.can_lend(tile)) {
      courier_.lend(pe, record, tile.source);
      peers_[pe].lent_until = courier_.ticket(pe);
    } else {
      courier_.write(pe, record, memory_.pack(tile));
    }
  }
  if (tile.update.size != 0) {
    const Place place = place_of(tile.update.word);
    courier_.write(pe, word_record(tile, place.heap, place.offset));
  }
  peers_[pe].unconfirmed = true;
  note_outstanding();
}

void Network::get(const Access& access, Completion completion) {
  const int pe = access.remote_pe;
  std::uint64_t last = 0;
  if (access.bytes.rows == 0) return;
  for_each_message(access, [&](const Access& tile) {
    const Place place = place_of(tile.source);
    std::unique_lock guard(courier_);
    if (halted_) return;
    last = ask(pe, transfer_record(tile, place.heap, place.offset), {tile, nullptr});
    const std::size_t bytes = tile.bytes.rows * tile.bytes.columns;
    const bool is_long = bytes >= Courier::kSmallestLent;
    is_long || completion != Completion::at_quiet ? courier_.send(pe) : courier_.send_soon(pe);
    guard.unlock();
    // This bounds the replies that the target has to hold.
    const std::uint64_t most_open = smaller(kMostReplyBytes / bytes, 1024);
    if (last > most_open) await_answers(Operation::get, pe, last - most_open);
  });
  if (completion != Completion::at_quiet) await_answers(Operation::get, pe, last);
}

std::uint64_t Network::fetch(const Access& access) {
  const int pe = access.remote_pe;
  const Place place = place_of(access.update.word);
  std::uint64_t result = 0;
  std::unique_lock guard(courier_);
  if (halted_) return 0;
  const std::uint64_t count = ask(pe, word_record(access, place.heap, place.offset), {access, &result});
  courier_.send(pe);
  guard.unlock();
  return await_answers(Operation::atomic, pe, count) ? result : 0;
}

std::uint64_t Network::ask(int pe, const Record& record, const Request& request) {
  Peer& peer = peers_[pe];
  courier_.write(pe, record);
  peer.requests.push_back(request);
  peer.unconfirmed = false;
  note_outstanding();
  if (courier_.is_cut(pe)) give_up_requests(pe);
  return ++peer.asked;
}

std::uint64_t Network::ask_for_confirmation(int pe) {
  if (peers_[pe].unconfirmed) ask(pe, {.kind = RecordKind::get}, {{.name = Operation::quiet}, nullptr});
  courier_.send(pe);
  return peers_[pe].asked;
}

void Network::give_up_requests(int pe) {
  Peer& peer = peers_[pe];
  const bool has_left = presence_.has_left(pe);
  for (; !peer.requests.empty(); peer.requests.pop_front()) {
    // No one can miss what was put on a PE that has ended in good order.
    const Operation name = peer.requests.front().access.name;
    if (name != Operation::quiet || !has_left)
      report(monitor_, has_left ? FaultKind::peer_left : FaultKind::peer_died, Digest::of(name), pe);
    peer.answered.fetch_add(1, std::memory_order_release);
  }
}

void Network::quiet(int next_pe) {
  if (!has_outstanding_.load(std::memory_order_acquire) || load_relaxed(&monitor_->broken) != 0) return;
  const int skipped =
      next_pe >= 0 && next_pe < status_.pe_count && status_.places[next_pe] == Status::kElsewhere ? next_pe
                                                                                                  : -1;
  std::vector<std::pair<int, std::uint64_t>> awaited;
  {
    const std::lock_guard guard(courier_);
    bool all_complete = true;
    for (int pe = 0; pe < status_.pe_count; ++pe) {
      const Peer& peer = peers_[pe];
      if (!peer.unconfirmed && peer.requests.empty() && offload_.is_idle(pe)) continue;
      all_complete = false;
      if (pe != skipped) awaited.emplace_back(pe, ask_for_confirmation(pe));
    }
    if (all_complete) has_outstanding_.store(false, std::memory_order_release);
  }
  for (const auto& [pe, count] : awaited) {
    // A reply may overtake the news that a lent message has been sent, but the peer has read it by then.
    if (!await_answers(Operation::quiet, pe, count)) return;
    if (offloads_ && !await(Operation::quiet, pe, [&, at = pe] { return offload_.is_idle(at); })) return;
  }
}

bool Network::exchange(std::uint64_t channel, std::span<const Parcel> sends, std::span<Parcel> receives) {
  Courier::Ticket tickets[kMaxPes];
  const auto await_each = [&](auto parcels, auto is_done) {
    const bool complete = std::ranges::all_of(parcels, [&](const Parcel& parcel) {
      return wait(monitor_, {parcel.call, parcel.pe}, [&] { return is_done(parcel); });
    });
    if (!complete) halt();
    return complete;
  };
  const auto is_sent = [&](const Parcel& parcel) { return courier_.has_sent(parcel.pe, tickets[parcel.pe]); };

  std::unique_lock guard(courier_);
  if (halted_) return false;
  for (const Parcel& parcel : sends) parcels_.write(channel, parcel);
  for (const Parcel& parcel : sends) {
    tickets[parcel.pe] = peers_[parcel.pe].lent_until = courier_.ticket(parcel.pe);
    courier_.send(parcel.pe);
  }
  if (std::ranges::any_of(receives, &Parcel::consumer) && !std::ranges::all_of(sends, is_sent)) {
    guard.unlock();
    if (!await_each(sends, is_sent)) return false;
    guard.lock();
    if (halted_) return false;
  }
  for (Parcel& parcel : receives) parcels_.expect(channel, parcel);
  guard.unlock();
  return await_each(receives, [](const Parcel& parcel) { return load_acquire(&parcel.missing) == 0; }) &&
         await_each(sends, is_sent);
}

void Network::halt() {
  std::unique_lock guard(courier_);
  halted_ = true;
  parcels_.forget();
  const std::uint64_t started = host_clock_ns();
  for (int pe = 0; pe < status_.pe_count; ++pe) {
    // Cutting the connection is the only way to take memory back, but it also keeps the cause from the peer.
    while (!courier_.has_sent(pe, peers_[pe].lent_until) || !offload_.is_idle(pe)) {
      if (host_clock_ns() - started > kCourtesyNs) {
        peers_[pe].given_up = true;
        courier_.drop(pe);
      }
      guard.unlock();
      if (!courier_.poll()) std::this_thread::yield();
      guard.lock();
    }
  }
}

void Network::await_hearing(std::uint64_t patience_ns) {
  const std::uint64_t started = host_clock_ns();
  for (std::uint64_t waited = 0; waited < patience_ns; waited = host_clock_ns() - started) {
    if (const std::lock_guard guard(courier_); presence_.all_have_heard()) return;
    tend(waited);
  }
}

void Network::announce_failure(const Error& error) {
  with_presence([&](Presence& presence) { presence.announce_failure(error); });
}

void Network::leave() {
  halt();
  with_presence([](Presence& presence) { presence.announce_leaving(); });
  await_hearing();
}

bool Network::is_needed() {
  const std::lock_guard guard(courier_);
  return !presence_.all_have_left();
}

void Network::with_presence(const std::function<void(Presence&)>& body) {
  const std::lock_guard guard(courier_);
  body(presence_);
  for (int pe = 0; pe < status_.pe_count; ++pe) courier_.send(pe);
}

void Network::with_offload(const std::function<void(Offload&)>& body) {
  const std::lock_guard guard(courier_);
  body(offload_);
}

void tend_network(Network& network, std::uint64_t waited_ns) noexcept { network.tend(waited_ns); }

std::uint64_t perform_over_network(Network& network, const Access& access) noexcept {
  return network.perform(access, Completion::blocking);
}

}  // namespace symra::detail
