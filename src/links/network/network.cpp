// The link's life from start to leaving, and how its threads wait.
#include "links/network/network.hpp"

#include <algorithm>
#include <cmath>

#include "symra/kernel/detail/wait.hpp"

namespace symra::detail {
namespace {

using namespace std::chrono_literals;

std::chrono::milliseconds tick_for(Seconds link_timeout) {
  const auto eighth = std::chrono::ceil<std::chrono::milliseconds>(link_timeout / 8);
  return eighth == 0ms ? 1000ms : std::clamp<std::chrono::milliseconds>(eighth, 10ms, 1000ms);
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
  // A tail call, since every return that follows a system call is mispredicted.
  if (waited_ns < spin_ns_) return (void)courier_.poll();
  // A waiter that sleeps leaves the polling to the progress thread, which is woken the moment there is work.
  const bool sleeps = waited_ns / 1000 >= monitor_->yield_us;
  if ((sleeps && courier_.has_thread()) || !courier_.poll()) give_way(waited_ns, monitor_->yield_us);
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
  const auto has_come = [](const Parcel& parcel) { return load_acquire(&parcel.missing) == 0; };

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
  // Between PEs that are in step, a short parcel has come while this one's was leaving.
  if (!std::ranges::all_of(receives, has_come)) courier_.poll_while_locked();
  guard.unlock();
  return await_each(receives, has_come) && await_each(sends, is_sent);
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

}  // namespace symra::detail
