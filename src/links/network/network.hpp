// The network link of one PE: what it asks of others, and what it does for them. Any thread may call it.
//
// Records reach a PE in order and it answers in order, so a reply confirms all that was sent before its
// request. Atomics are records too, so the owner's processor applies them. No call throws or returns an
// error: trouble fails the instance, after which the link uses no caller's memory.
#pragma once

#include "base/settings.hpp"
#include "links/network/local_memory.hpp"
#include "links/network/offload.hpp"
#include "links/network/parcels.hpp"
#include "links/network/presence.hpp"

namespace symra::detail {

class Network final : Courier::Recipient {
 public:
  /// How long a PE waits for a peer's progress thread when it has no need to.
  static constexpr std::uint64_t kCourtesyNs = 2'000'000'000;

  struct Setup {
    std::unique_ptr<Fabric> fabric;
    std::vector<std::string> addresses;
    std::uint64_t token;
    bool offloads;
    Monitor* monitor;  ///< The one for waits on the CPU.
    Witness& witness;
    Gpu* gpu;
    FindInHeap find_in_heap;
    Seconds link_timeout;
    bool may_spin;
  };

  explicit Network(Setup setup);
  ~Network() override;

  /// Once every PE has made its own.
  void start();

  /// Unless `completion` is at_quiet, it returns when the local side is complete.
  std::uint64_t perform(const Access& access, Completion completion);
  /// Completes this PE's accesses, but for those to `next_pe` if that is reached only over the network.
  void quiet(int next_pe = kMapped);
  /// Returns when all have been sent and received. A consumer may overwrite what is sent, so it is called
  /// only when that is done. False if the instance has failed.
  bool exchange(std::uint64_t channel, std::span<const Parcel> sends, std::span<Parcel> receives);

  void poll() { courier_.poll(); }
  /// One step of any wait.
  void tend(std::uint64_t waited_ns);
  /// For a failed instance: returns when the link has let go of all that was lent to it.
  void halt();

  void announce_failure(const Error& error);
  /// Gives the peers time to confirm what has been announced, since the process may end next.
  void await_hearing(std::uint64_t patience_ns = kCourtesyNs);
  /// Tells the peers that this PE has closed. It still serves them.
  void leave();
  /// Whether a peer may still use this PE's heap.
  [[nodiscard]] bool is_needed();
  /// For the end of the process. The link then works only while a thread waits in it.
  void stop_serving() { courier_.stop_thread(); }
  [[nodiscard]] bool is_serving() const { return courier_.has_thread(); }

  /// Runs `body` on the part of the link that knows who is there, and sends what it has to say.
  void with_presence(const std::function<void(Presence&)>& body);
  [[nodiscard]] bool offloads() const { return offloads_; }
  void with_offload(const std::function<void(Offload&)>& body);

 private:
  /// A request that has yet to be answered.
  struct Request {
    Access access;
    std::uint64_t* result;
  };

  struct Peer {
    std::deque<Request> requests;
    std::uint64_t asked = 0;
    std::atomic<std::uint64_t> answered = 0;
    bool unconfirmed = false;  ///< Something has been written since the last request.
    Courier::Ticket lent_until = 0;
    bool ignored = false;   ///< It has sent something malformed.
    bool given_up = false;  ///< This PE has cut the connection, which says nothing of the peer.
  };

  struct Place {
    HeapKind heap;
    std::size_t offset;
  };

  // requests.cpp
  template <class Ready>
  bool await(Operation name, int pe, Ready ready);
  [[nodiscard]] Place place_of(const void* address) const;
  void put(const Access& access, Completion completion);
  void get(const Access& access, Completion completion);
  std::uint64_t fetch(const Access& access);
  bool offload(const Access& access, Completion completion);
  void write_put(const Access& tile);
  /// Returns the count of answers that includes this one's.
  std::uint64_t ask(int pe, const Record& record, const Request& request);
  /// The count of answers that confirms everything so far.
  std::uint64_t ask_for_confirmation(int pe);
  bool await_answers(Operation name, int pe, std::uint64_t count);
  void give_up_requests(int pe);

  void note_outstanding() { has_outstanding_.store(true, std::memory_order_relaxed); }

  // service.cpp
  bool on_record(int pe, const Record& record, ByteView payload) noexcept override;
  void on_malformed(int pe) noexcept override;
  void on_lost(int pe) noexcept override;
  void on_tick() noexcept override { presence_.on_tick(); }
  bool serve(int pe, const Record& record, ByteView payload);
  bool take_reply(int pe, const Record& record, ByteView payload);

  Monitor* monitor_;
  const Status& status_;
  Witness& witness_;
  const FindInHeap find_in_heap_;
  const bool offloads_;
  const std::uint64_t spin_ns_;
  const std::chrono::milliseconds tick_;
  LocalMemory memory_;
  std::vector<Peer> peers_;
  std::atomic<bool> has_outstanding_ = false;
  bool halted_ = false;
  // The fabric ends pending transfers as it goes, so `offload_` outlives the courier.
  Offload offload_;
  ParcelPost parcels_;
  Presence presence_;
  Courier courier_;
};

}  // namespace symra::detail
