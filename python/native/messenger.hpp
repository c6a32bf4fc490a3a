// Tagged messages between the PEs of a CPU instance, built on puts and signals.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <list>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "cpu/ring_copier.hpp"
#include "symra/instance.hpp"

namespace symra::python {

/// A send or a receive. It and its data must stay in place until it is done or the Messenger has ended.
struct Message {
  int peer;  ///< A receive from kAnyPe has its sender here once it is done.
  int tag;
  std::byte* data;
  std::size_t bytes;
  /// A receive that is done has taken nothing unless this equals `bytes`.
  std::size_t arrived_bytes = 0;
  std::atomic<bool> done = false;
};

/// Messages between two PEs with one tag arrive in the order of their sending. All calls are thread-safe.
///
/// Each PE has a ring of slots for each sender, and a message fills one or more in a row. Two counts, kept
/// modulo 2^32, govern a ring: the sender writes slot `sent` only while `sent - taken < kSlots`, and the
/// receiver reads slot `taken` only while `taken != sent`. A PE publishes both of its counts for a peer in
/// one word there, after the puts and the reads that they cover.
class Messenger {
 public:
  /// Collective. The instance must outlive this object.
  explicit Messenger(const Instance& instance);
  Messenger(const Messenger&) = delete;
  Messenger& operator=(const Messenger&) = delete;
  ~Messenger();

  // A thread moves the pending messages along while the caller is elsewhere.
  void send(Message& message);
  void receive(Message& message);

  /// Moves what can be moved without waiting. Throws if a PE has died.
  void poll();
  void wait(const Message& message);

 private:
  static constexpr std::uint32_t kSlots = 16;
  static constexpr std::size_t kLineBytes = 64;
  static constexpr std::size_t kWordsPerLine = kLineBytes / sizeof(std::uint64_t);

  /// The first line of a message's first slot.
  struct Header {
    int tag;
    std::size_t bytes;
  };
  /// A message whose header has been read. Until a receive claims it, its data is held here.
  struct Arrival {
    int peer;
    Header header;
    std::size_t moved = 0;
    bool complete = false;
    Message* claimant = nullptr;
    std::vector<std::byte> held{};
  };
  using Arrivals = std::list<Arrival>;
  struct Peer {
    detail::RingCopier copier;
    bool is_mapped = false;
    std::uint32_t sent = 0;
    std::uint32_t taken = 0;
    std::deque<Message*> sends;
    std::size_t moved = 0;  ///< Of the first of `sends`.
    std::optional<Arrivals::iterator> arriving;

    [[nodiscard]] std::uint64_t counts() const { return (std::uint64_t{sent} << 32) | taken; }
  };

  template <class Body>
  auto locked(Body body);
  [[nodiscard]] std::byte* slot(int sender, std::uint32_t count) const;
  [[nodiscard]] bool expects(int pe) const;
  /// The only PE that pending messages depend on, or kAnyPe.
  [[nodiscard]] int sole_partner() const;

  /// Returns whether anything has moved.
  bool advance();
  void put_piece(int pe, std::byte* target, const std::byte* source, std::size_t bytes);
  bool send_piece(int pe, std::uint32_t taken_there);
  bool take_piece(int pe, std::uint32_t sent_here);
  void claim(Arrivals::iterator arrival, Message& message);
  void deliver(Arrivals::iterator arrival);
  void advance_and_hand_over();
  void run_in_background();

  const Instance& instance_;
  int pe_;
  std::size_t piece_bytes_;
  Buffer<std::byte> slots_;
  Buffer<std::uint64_t> words_;      ///< One line for each peer.
  std::vector<std::uint64_t> seen_;  ///< `words_` as the last advance() found it.

  std::mutex mutex_;
  std::vector<Peer> peers_;
  std::list<Message*> receives_;  ///< Those that have claimed no arrival yet.
  Arrivals arrivals_;
  std::size_t pending_ = 0;

  std::condition_variable wake_;
  bool parked_ = false;
  bool stopping_ = false;
  std::thread background_;
};

}  // namespace symra::python
