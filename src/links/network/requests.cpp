// The one-sided accesses that this PE makes, and their completion.
#include "links/network/network.hpp"
#include "symra/kernel/detail/remote.hpp"

namespace symra::detail {
namespace {

constexpr std::size_t kMostReplyBytes = std::size_t{2} << 20;
/// A shorter put is quicker in a message, which its signal can share.
constexpr std::size_t kSmallestOffloadedPut = 8 * std::size_t{1024};

template <class Visit>
void for_each_message(const Access& whole, Visit visit) {
  for_each_tile(whole.bytes, payload_limit(whole.bytes.rows * whole.bytes.columns), [&](Tile tile) {
    Access part = whole;
    narrow(part, tile);
    visit(part);
  });
}

}  // namespace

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
    is_awaited(tile) ? courier_.send(pe) : courier_.send_soon(pe);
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
  if (access.bytes.rows == 0) return;
  std::uint64_t last = 0;
  std::unique_lock guard(courier_);
  for_each_message(access, [&](const Access& tile) {
    if (halted_) return;
    const Place place = place_of(tile.source);
    last = ask(pe, transfer_record(tile, place.heap, place.offset), {tile, nullptr});
    // This bounds the replies that the target has to hold. Waiting for half lets the next requests share a
    // message.
    const std::uint64_t most_open = smaller(kMostReplyBytes / (tile.bytes.rows * tile.bytes.columns), 1024);
    if (peers_[pe].requests.size() <= most_open) return;
    courier_.send(pe);
    guard.unlock();
    await_answers(Operation::get, pe, last - (most_open / 2));
    guard.lock();
  });
  const bool blocks = completion != Completion::at_quiet;
  const bool is_long = Courier::is_worth_lending(access.bytes.rows * access.bytes.columns, false);
  blocks || is_long ? courier_.send(pe) : courier_.send_soon(pe);
  guard.unlock();
  if (blocks) await_answers(Operation::get, pe, last);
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

std::uint64_t perform_over_network(Network& network, const Access& access) noexcept {
  return network.perform(access, Completion::blocking);
}

}  // namespace symra::detail
