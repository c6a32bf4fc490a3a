// Carries records to each PE in order, many to a message, and hands over those that arrive.
//
// Threads that wait poll the fabric themselves, which saves them a wake-up. The progress thread serves when
// none does: it naps while there have been polls, and otherwise sleeps until the fabric has work. Whoever
// polls or leaves work behind while it sleeps wakes it, so nothing lies for longer than two naps.
#pragma once

#include <atomic>
#include <chrono>
#include <deque>
#include <map>
#include <mutex>
#include <thread>

#include "base/posix.hpp"
#include "links/network/fabric.hpp"

namespace symra::detail {

class Courier final : Fabric::Events {
 public:
  /// Called with the courier locked. They may write records, which are sent afterwards.
  class Recipient : public Interface {
   public:
    /// False if the record is malformed.
    virtual bool on_record(int pe, const Record& record, ByteView payload) noexcept = 0;
    virtual void on_malformed(int pe) noexcept = 0;
    /// Nothing more can be sent to `pe`.
    virtual void on_lost(int pe) noexcept = 0;
    virtual void on_tick() noexcept = 0;
  };

  /// Counts the messages to one PE.
  using Ticket = std::uint64_t;

  /// Whether a payload is better lent than copied. A copy can share its message with later records, unless
  /// it `leaves_at_once`, and a message costs more than copying tens of KiB.
  static constexpr bool is_worth_lending(std::size_t bytes, bool leaves_at_once) {
    return bytes > (leaves_at_once ? 8 : 40) * std::size_t{1024};
  }

  struct Identity {
    int pe;
    std::uint64_t token;
  };

  Courier(std::unique_ptr<Fabric> fabric, std::vector<std::string> addresses, Identity identity,
          Recipient& recipient);
  ~Courier() override;

  void start_thread(std::chrono::milliseconds tick);
  void stop_thread();
  [[nodiscard]] bool has_thread() const { return !stopping_; }

  /// Does what can be done now, unless another thread is at it. False if nothing was.
  bool poll();
  [[nodiscard]] bool has_sent(int pe, Ticket ticket) const {
    return lines_[pe].sent.load(std::memory_order_acquire) >= ticket;
  }
  /// Whether so much is on its way to `pe` that a sender should wait.
  [[nodiscard]] bool is_congested(int pe) const;

  // The rest needs the lock.
  void lock();
  void unlock() { mutex_.unlock(); }

  bool poll_while_locked();
  void write(int pe, const Record& record, const void* payload = nullptr);
  /// The payload is read where it lies, until the message has been sent.
  void lend(int pe, const Record& record, const void* payload);
  /// Of the message that holds the last record.
  [[nodiscard]] Ticket ticket(int pe) const { return lines_[pe].written.load(std::memory_order_relaxed); }
  void send(int pe);
  /// Leaves time for more records to join the message.
  void send_soon(int pe);
  /// For a caller that has started something on the fabric itself.
  void wake_thread();

  [[nodiscard]] bool is_connected(int pe) const { return ticket(pe) != 0; }
  [[nodiscard]] bool is_lost(int pe) const { return lines_[pe].state != Line::State::open; }
  /// Whether the recipient has been told of that.
  [[nodiscard]] bool is_cut(int pe) const { return lines_[pe].state == Line::State::cut; }
  /// Gives up on `pe`, at the next poll.
  void drop(int pe);
  [[nodiscard]] Fabric& fabric() const { return *fabric_; }

 private:
  struct Outgoing final : Fabric::Pending {
    void on_done(bool succeeded) noexcept override { courier->finish(*this, succeeded); }
    [[nodiscard]] bool is_lent() const { return header_records != 0; }

    Courier* courier = nullptr;
    int pe = 0;
    bool done = false;
    Header header{};
    std::size_t header_records = 0;
    const std::byte* lent = nullptr;
    std::unique_ptr<std::byte[]> records;
    std::size_t bytes = 0;
  };

  struct Early {
    std::vector<std::byte> header;
    std::vector<std::byte> data;
  };

  struct Line {
    enum class State : std::uint8_t { open, broken, cut };

    std::deque<std::unique_ptr<Outgoing>> queue;
    Ticket handed_over = 0;
    std::atomic<Ticket> written = 0;
    std::atomic<Ticket> sent = 0;
    State state = State::open;
    std::uint32_t next_sequence = 0;
    std::map<std::uint32_t, Early> early;  ///< UCX does not promise that messages arrive in order.
  };

  void on_message(ByteView header, ByteView data) noexcept override;
  void on_broken(int pe) noexcept override { drop(pe); }
  void deliver(int pe, ByteView header, ByteView data);

  Outgoing& open_message(int pe);
  void hand_over(int pe, Ticket until);
  void finish(Outgoing& message, bool succeeded);
  void hand_over_all();
  void cut_broken_lines();
  bool advance();
  void set_alarm() const;
  void prolong_nap();
  void tick_if_due();
  void serve();

  std::vector<Line> lines_;
  std::vector<std::unique_ptr<Outgoing>> spare_;
  std::unique_ptr<Fabric> fabric_;
  const Identity identity_;
  Recipient& recipient_;

  std::mutex mutex_;
  /// Pollers would otherwise starve a thread that is blocked on the mutex.
  std::atomic<int> contenders_ = 0;
  std::chrono::milliseconds tick_{};
  std::atomic<std::chrono::steady_clock::time_point> next_tick_{};
  std::size_t unsent_messages_ = 0;  ///< Opened, and not yet handed over.
  bool has_broken_ = false;
  bool thread_asleep_ = false;
  bool batching_ = false;
  std::atomic<bool> polled_ = false;
  unsigned polls_ = 0;
  FileDescriptor alarm_;  ///< Ends a nap.
  std::chrono::steady_clock::time_point prolonged_at_;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace symra::detail
