#include "links/network/courier.hpp"

#include <poll.h>
#include <sys/timerfd.h>

#include <cstring>

#include "base/thread.hpp"
#include "symra/kernel/detail/host_copy.hpp"

namespace symra::detail {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::microseconds kNap{1000};
constexpr unsigned kPollsPerClockReading = 16;
constexpr std::chrono::microseconds kBatchingNap{50};
constexpr std::size_t kMessageRoom = kMaxPayloadBytes + sizeof(Record);
/// Records join a message while it fits in one packet.
constexpr std::size_t kBatchBytes = kPacketPayloadBytes + (2 * sizeof(Record));
constexpr Courier::Ticket kMostMessagesAhead = 16;
constexpr std::size_t kMostSpares = 64;
constexpr std::uint32_t kMostEarly = 1024;

}  // namespace

Courier::Courier(std::unique_ptr<Fabric> fabric, std::vector<std::string> addresses, Identity identity,
                 Recipient& recipient)
    : lines_(addresses.size()),
      fabric_(std::move(fabric)),
      identity_(identity),
      recipient_(recipient),
      alarm_(check_errno(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "create a timer")) {
  fabric_->start(std::move(addresses), *this);
}

Courier::~Courier() {
  stop_thread();
  fabric_.reset();  // which ends the messages that are pending
}

void Courier::start_thread(std::chrono::milliseconds tick) {
  tick_ = tick;
  thread_ = detail::start_thread(&Courier::serve, this);
}

void Courier::stop_thread() {
  if (stopping_.exchange(true) || !thread_.joinable()) return;
  {
    const std::lock_guard guard(*this);
    wake_thread();
  }
  thread_.join();
}

void Courier::lock() {
  if (mutex_.try_lock()) return;
  ++contenders_;
  mutex_.lock();
  --contenders_;
}

bool Courier::is_congested(int pe) const {
  const Ticket written = ticket(pe);
  return written > kMostMessagesAhead && !has_sent(pe, written - kMostMessagesAhead);
}

Courier::Outgoing& Courier::open_message(int pe) {
  Line& line = lines_[pe];
  if (spare_.empty()) spare_.push_back(std::make_unique<Outgoing>());
  Outgoing& message = *line.queue.emplace_back(std::move(spare_.back()));
  spare_.pop_back();
  message.courier = this;
  message.pe = pe;
  message.done = false;
  message.header.envelope = {identity_.token, static_cast<std::uint32_t>(identity_.pe),
                             static_cast<std::uint32_t>(ticket(pe))};
  message.header_records = 0;
  message.bytes = 0;
  line.written.store(ticket(pe) + 1, std::memory_order_relaxed);
  ++unsent_messages_;
  return message;
}

void Courier::write(int pe, const Record& record, const void* payload) {
  const Line& line = lines_[pe];
  const std::size_t bytes = bytes_in_message(record);
  Outgoing* message = line.handed_over < ticket(pe) ? line.queue.back().get() : nullptr;
  if (message != nullptr && message->header_records == 1 && record.payload_bytes == 0) {
    message->header.records[message->header_records++] = record;
    return;
  }
  if (message == nullptr || message->is_lent() || message->bytes + bytes > kBatchBytes)
    message = &open_message(pe);
  if (!message->records) message->records = std::make_unique_for_overwrite<std::byte[]>(kMessageRoom);
  std::byte* room = message->records.get() + message->bytes;
  message->bytes += bytes;
  std::memset(room + bytes - alignof(Record), 0, alignof(Record));  // so that no padding leaks old bytes
  std::memcpy(room, &record, sizeof record);
  if (record.payload_bytes != 0) copy_on_host(room + sizeof record, payload, record.payload_bytes);
}

void Courier::lend(int pe, const Record& record, const void* payload) {
  Outgoing& message = open_message(pe);
  message.header.records[message.header_records++] = record;
  message.lent = static_cast<const std::byte*>(payload);
  message.bytes = record.payload_bytes;
}

void Courier::hand_over(int pe, Ticket until) {
  Line& line = lines_[pe];
  while (line.handed_over < until) {
    Outgoing& message = *line.queue[line.handed_over++ - line.sent.load(std::memory_order_relaxed)];
    --unsent_messages_;
    const ByteView header =
        std::as_bytes(std::span(&message.header, 1)).first(header_bytes(message.header_records));
    const std::byte* data = message.is_lent() ? message.lent : message.records.get();
    is_lost(pe) ? finish(message, true) : fabric_->send(pe, header, {data, message.bytes}, message);
  }
}

void Courier::finish(Outgoing& message, bool succeeded) {
  Line& line = lines_[message.pe];
  message.done = true;
  if (!succeeded) drop(message.pe);
  for (; !line.queue.empty() && line.queue.front()->done; line.queue.pop_front()) {
    if (spare_.size() < kMostSpares) spare_.push_back(std::move(line.queue.front()));
    line.sent.store(line.sent.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  }
}

void Courier::send(int pe) {
  hand_over(pe, ticket(pe));
  if (!lines_[pe].queue.empty() || has_broken_) wake_thread();
}

void Courier::send_soon(int pe) {
  const Line& line = lines_[pe];
  if (line.handed_over == ticket(pe)) return;
  if (line.queue.back()->is_lent()) return send(pe);
  hand_over(pe, ticket(pe) - 1);
  batching_ = true;
  wake_thread();
}

void Courier::wake_thread() {
  if (thread_asleep_) [[unlikely]] {
    thread_asleep_ = false;
    fabric_->wake();
  }
}

void Courier::drop(int pe) {
  if (is_lost(pe)) return;
  lines_[pe].state = Line::State::broken;
  has_broken_ = true;
}

void Courier::on_message(ByteView header, ByteView data) noexcept {
  const std::optional<Envelope> envelope = read_envelope(header);
  if (!envelope || envelope->token != identity_.token || envelope->sender >= lines_.size())
    return;  // a stranger's
  const auto pe = static_cast<int>(envelope->sender);
  Line& line = lines_[pe];
  if (envelope->sequence - line.next_sequence > kMostEarly) return recipient_.on_malformed(pe);
  if (envelope->sequence != line.next_sequence) {
    line.early[envelope->sequence] = {{header.begin(), header.end()}, {data.begin(), data.end()}};
    return;
  }
  deliver(pe, header, data);
  while (const auto next = line.early.extract(line.next_sequence))
    deliver(pe, next.mapped().header, next.mapped().data);
}

void Courier::deliver(int pe, ByteView header, ByteView data) {
  ++lines_[pe].next_sequence;
  const auto visit = [&](const Record& record, ByteView payload) {
    return recipient_.on_record(pe, record, payload);
  };
  if (!read_records(header, data, visit)) recipient_.on_malformed(pe);
}

void Courier::hand_over_all() {
  for (int pe = 0; pe < std::ssize(lines_); ++pe) hand_over(pe, ticket(pe));
}

void Courier::cut_broken_lines() {
  has_broken_ = false;
  for (int pe = 0; pe < std::ssize(lines_); ++pe) {
    if (lines_[pe].state != Line::State::broken) continue;
    lines_[pe].state = Line::State::cut;
    fabric_->cut(pe);
    recipient_.on_lost(pe);
  }
}

inline bool Courier::advance() {
  if (unsent_messages_ != 0) hand_over_all();
  const bool progressed = fabric_->progress() != 0;
  while (has_broken_) cut_broken_lines();
  if (unsent_messages_ != 0) hand_over_all();
  return progressed || has_broken_;
}

void Courier::set_alarm() const {
  const itimerspec after_a_nap{.it_interval = {}, .it_value = {0, std::chrono::nanoseconds(kNap).count()}};
  timerfd_settime(alarm_.get(), 0, &after_a_nap, nullptr);
}

// The progress thread shares its PE's core, and waking only to nap again would take 3% of that.
void Courier::prolong_nap() {
  const Clock::time_point now = Clock::now();
  if (now < prolonged_at_ + kNap / 2 || now >= next_tick_.load()) return;
  prolonged_at_ = now;
  set_alarm();
}

bool Courier::poll_while_locked() {
  polled_.store(true, std::memory_order_relaxed);
  wake_thread();
  if (!has_thread()) {
    tick_if_due();
  } else if (++polls_ % kPollsPerClockReading == 0) {
    prolong_nap();
  }
  return advance();
}

// One frame, for the reason given in Network::tend().
[[gnu::flatten]] bool Courier::poll() {
  if (contenders_.load(std::memory_order_relaxed) != 0 || !mutex_.try_lock()) return false;
  const std::lock_guard guard(mutex_, std::adopt_lock);
  return poll_while_locked();
}

[[gnu::noinline]] void Courier::tick_if_due() {
  if (Clock::now() < next_tick_.load()) return;
  next_tick_ = Clock::now() + tick_;
  recipient_.on_tick();
}

void Courier::serve() {
  become_service_thread("symra-network");
  while (!stopping_) {
    if (Clock::now() < next_tick_.load() && polled_.exchange(false, std::memory_order_relaxed)) {
      set_alarm();
      pollfd alarm{alarm_.get(), POLLIN, 0};
      ::poll(&alarm, 1, -1);
      continue;
    }
    while (contenders_ != 0) std::this_thread::yield();
    std::unique_lock guard(*this);
    thread_asleep_ = false;
    tick_if_due();
    if (std::exchange(batching_, false)) {
      guard.unlock();
      std::this_thread::sleep_for(kBatchingNap);
      if (polled_.load(std::memory_order_relaxed)) continue;
      guard.lock();
    }
    pollfd events{advance() || batching_ || stopping_ ? -1 : fabric_->arm(), POLLIN, 0};
    if (events.fd < 0) continue;
    thread_asleep_ = true;
    guard.unlock();
    ::poll(&events, 1,
           static_cast<int>(
               std::chrono::ceil<std::chrono::milliseconds>(std::max(next_tick_.load() - Clock::now(), {}))
                   .count()));
  }
}

}  // namespace symra::detail
