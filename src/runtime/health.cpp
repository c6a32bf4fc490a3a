#include "runtime/health.hpp"

#include <cerrno>
#include <cmath>

#include "base/fail.hpp"
#include "base/thread.hpp"
#include "links/network/network.hpp"
#include "runtime/fault_text.hpp"
#include "symra/kernel/detail/wait.hpp"

namespace symra::detail {
namespace {

constexpr std::chrono::milliseconds kTick{50};

std::uint32_t to_milliseconds(Seconds time) {
  return static_cast<std::uint32_t>(std::min(std::ceil(time.count() * 1000), double{UINT32_MAX}));
}

}  // namespace

Health::Health(PeerPage* neighbours, const HostMap& hosts, const Settings& settings, WaitPace pace)
    : monitor_{&neighbours[hosts.place()].status, nullptr, 0, pace.spins, pace.yield_us},
      elsewhere_(hosts.pe_count() - hosts.neighbour_count()),
      first_neighbour_(*neighbours),
      pe_(hosts.pe()),
      stall_report_ms_(to_milliseconds(settings.stall_report)),
      log_level_(settings.log_level) {
  status().pe = pe_;
  status().has_network_inside_host = settings.links == LinkPolicy::all;
  status().pe_count = hosts.pe_count();
  auto record = elsewhere_.begin();
  for (int pe = 0; pe < hosts.pe_count(); ++pe) {
    status().places[pe] =
        static_cast<std::int16_t>(hosts.is_neighbour(pe) ? hosts.place_of(pe) : Status::kElsewhere);
    peers_.push_back(is_neighbour(pe) ? &neighbours[status().places[pe]] : &*record++);
  }
  set_timeout(settings.timeout);
  store_relaxed(&own().heartbeat_ns, host_clock_ns());
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  errno = pthread_mutex_init(&own().life, &attributes);
  if (errno != 0) fail_errno("create a robust mutex");

  std::unique_lock lock(mutex_);
  watchdog_ = start_thread(&Health::keep_watch, this);
  phase_changed_.wait(lock, [&] { return phase_ == Phase::running; });
}

void Health::use(Network& network) {
  const std::lock_guard lock(mutex_);
  monitor_.network = &network;
  monitor_.spins = 0;  // The network's own polling takes their place.
}

void Health::set_timeout(Seconds timeout) { store_relaxed(&status().timeout_ms, to_milliseconds(timeout)); }

PeerState Health::find_state(int pe) const {
  PeerBlock& peer = *peers_[pe];
  if (is_neighbour(pe) && load_acquire(&peer.state) == PeerState::alive) {
    // The lock is free only after the state has changed: by its owner, or by whoever got EOWNERDEAD.
    const int result = pthread_mutex_trylock(&peer.life);
    if (result == EOWNERDEAD) {
      if (load_acquire(&peer.state) == PeerState::alive) store_release(&peer.state, PeerState::died);
      pthread_mutex_consistent(&peer.life);
    }
    if (result == 0 || result == EOWNERDEAD) pthread_mutex_unlock(&peer.life);
  }
  return load_acquire(&peer.state);
}

Error Health::explain() const {
  const std::uint32_t failure = load_acquire(&status().failure);
  return explain_failure(
      peers_, failure >= Status::kPeerFault ? static_cast<int>(failure - Status::kPeerFault) : pe_);
}

void Health::raise() {
  spread_failure();
  const Error error = explain();
  if (monitor_.network != nullptr) {
    monitor_.network->halt();
    monitor_.network->await_hearing(Network::kCourtesyNs / 20);
  }
  throw Error(error);
}

void Health::check_polling() {
  if (monitor_.network != nullptr) monitor_.network->poll();
  if (const std::uint32_t dead = load_acquire(&status().first_dead)) [[unlikely]] {
    report(&monitor_, FaultKind::peer_died, Digest::of(Operation::wait), static_cast<int>(dead) - 1);
  }
  check();
}

std::vector<int> Health::dead_pes() const {
  std::vector<int> dead;
  for (int pe = 0; pe < std::ssize(peers_); ++pe) {
    if (find_state(pe) == PeerState::died) dead.push_back(pe);
  }
  return dead;
}

void Health::fail_with(FaultKind kind, ErrorCode code, std::string_view reason) {
  if (apply_atomic(AtomicOp::swap, &own().reason_claimed, 1) == 0) {
    reason.copy(own().reason, sizeof own().reason - 1);
    report(&monitor_, kind, {}, kAnyPe, static_cast<unsigned>(code));
  }
  // The thread that claimed the reason is a few stores from done.
  while (!failed()) std::this_thread::yield();
}

void Health::abort(std::string_view reason) {
  fail_with(FaultKind::aborted, ErrorCode::aborted, reason);
  spread_failure();
  if (monitor_.network != nullptr) monitor_.network->await_hearing();
}

void Health::fail(const Error& error) noexcept { fail_with(FaultKind::told, error.code(), error.what()); }

void Health::hear_state(int pe, PeerState state, bool fell_silent) noexcept {
  if (is_neighbour(pe) || load_relaxed(&peers_[pe]->state) != PeerState::alive) return;
  store_relaxed(&peers_[pe]->fell_silent, fell_silent);
  store_release(&peers_[pe]->state, state);
}

void Health::hear_failure(int pe, const Error& error) noexcept {
  // A neighbour may be passing on what it has heard itself, and its own block is not for this PE to write.
  if (failed() || is_neighbour(pe)) return;
  PeerBlock& record = *peers_[pe];
  std::string_view(error.what()).copy(record.reason, sizeof record.reason - 1);
  record.status.faults[0] = {.kind = FaultKind::told, .detail = static_cast<unsigned>(error.code())};
  store_release(&record.status.failure, Status::kOwnFault);
  apply_atomic(AtomicOp::compare_swap, &status().failure, Status::kPeerFault + pe, 0);
  store_release(&monitor_.broken, 1);
}

void Health::hear_wait(int pe, WaitRecord longest) noexcept {
  if (is_neighbour(pe)) return;
  publish(peers_[pe]->longest_wait, longest);
  store_relaxed(&peers_[pe]->heartbeat_ns, host_clock_ns());
}

WaitRecord Health::longest_wait() const noexcept {
  const WaitRecord& wait = own().longest_wait;
  return {load_relaxed(&wait.call), load_relaxed(&wait.from), load_relaxed(&wait.waited_ms)};
}

void Health::leave() noexcept {
  report(&monitor_, FaultKind::closed, {});
  spread_failure();
  stop_watching();
  if (monitor_.network == nullptr) return;
  // The PE that found the failure tells everyone too, but the news of this one's leaving might come first.
  if (const Error cause = explain(); cause.code() != ErrorCode::ended)
    monitor_.network->announce_failure(cause);
  monitor_.network->leave();
}

void Health::disown() {
  auto* copy = new PeerBlock{};  // Nothing of the instance is freed in a child.
  copy->status = status();
  copy->status.faults[0] = {.kind = FaultKind::closed};
  copy->status.failure = Status::kOwnFault;
  peers_[pe_] = copy;
  monitor_ = {&copy->status, nullptr, 1, 0, 0};
}

void Health::stop_watching() noexcept {
  {
    const std::lock_guard lock(mutex_);
    if (std::exchange(phase_, Phase::stopping) == Phase::stopping) return;
  }
  phase_changed_.notify_all();
  watchdog_.join();
}

// This runs before the caller gets its buffers back, and peers look at their failure word after each call.
// So a peer that was still reading those buffers cannot report success.
void Health::spread_failure() {
  const std::uint32_t failure = load_acquire(&status().failure);
  if (failure == 0 || failure >= Status::kPeerFault) return;
  if (status().faults[failure - Status::kOwnFault].kind == FaultKind::closed) return;
  for (int pe = 0; pe < std::ssize(peers_); ++pe) {
    if (is_neighbour(pe))
      apply_atomic(AtomicOp::compare_swap, &peers_[pe]->status.failure, Status::kPeerFault + pe_, 0);
  }
  if (monitor_.network == nullptr || told_other_hosts_) return;
  monitor_.network->announce_failure(explain());
  told_other_hosts_ = true;
}

void Health::keep_watch() {
  become_service_thread("symra-watchdog");
  pthread_mutex_lock(&own().life);
  {
    std::unique_lock lock(mutex_);
    phase_ = Phase::running;
    phase_changed_.notify_all();
    while (!phase_changed_.wait_for(lock, kTick, [&] { return phase_ == Phase::stopping; })) {
      store_relaxed(&own().heartbeat_ns, host_clock_ns());
      if (failed()) {
        store_release(&monitor_.broken, 1);
        spread_failure();
      } else if (load_acquire(&watching_)) {
        look_at_peers();
        look_at_waits();
      }
    }
  }
  store_release(&own().state, PeerState::left);
  pthread_mutex_unlock(&own().life);
}

void Health::look_at_peers() {
  std::size_t gone = 0;
  for (int pe = 0; pe < std::ssize(peers_); ++pe) {
    const PeerState state = pe == pe_ ? PeerState::alive : find_state(pe);
    if (state == PeerState::alive) continue;
    ++gone;
    if (state == PeerState::died && status().first_dead == 0) store_release(&status().first_dead, pe + 1);
    if (state == PeerState::died && status().peers[pe] != state && monitor_.network != nullptr)
      monitor_.network->with_presence([&](Presence& presence) { presence.announce_death(pe); });
    store_release(&status().peers[pe], state);
  }
  if (gone > 0 && gone + 1 == peers_.size()) store_release(&status().all_left, 1);
}

bool Health::leaves_report_to_another_host() const {
  for (int pe = 0; pe < pe_; ++pe) {
    if (!is_neighbour(pe) && load_relaxed(&peers_[pe]->longest_wait.waited_ms) >= stall_report_ms_ / 2)
      return true;
  }
  return false;
}

void Health::look_at_waits() {
  WaitRecord longest{};
  for (WaitRecord& record : status().waits) {
    const std::uint32_t waited_ms = apply_atomic(AtomicOp::swap, &record.waited_ms, 0);
    if (waited_ms > longest.waited_ms)
      longest = {load_relaxed(&record.call), load_relaxed(&record.from), waited_ms};
  }
  if (failed()) return;  // The last records stay, for the error to quote.
  publish(own().longest_wait, longest);
  // Other hosts are asked what they are doing only when a timeout or a report is about to say so.
  const auto is_near = [&](std::uint32_t limit_ms) {
    return longest.waited_ms != 0 && limit_ms - longest.waited_ms < 1000;
  };
  if (monitor_.network != nullptr &&
      (is_near(load_relaxed(&status().timeout_ms)) || is_near(stall_report_ms_)))
    monitor_.network->with_presence([](Presence& presence) { presence.ask_everyone(); });
  if (stall_report_ms_ == 0 || longest.waited_ms < stall_report_ms_ || leaves_report_to_another_host())
    return;

  // A report made since this wait began has covered it.
  const std::uint64_t now = host_clock_ns();
  std::uint64_t& last_report = first_neighbour_.last_report_ns;
  const std::uint64_t seen = load_relaxed(&last_report);
  if (seen + (longest.waited_ms * std::uint64_t{1'000'000}) < now &&
      apply_atomic(AtomicOp::compare_swap, &last_report, now, seen) == seen) {
    log(log_level_, LogLevel::warning,
        fmt::format("PE {} has waited {:.1f} s. {}. Set SYMRA_TIMEOUT to make this an error.", pe_,
                    longest.waited_ms / 1000.0, describe_waits(peers_)));
  }
}

}  // namespace symra::detail
