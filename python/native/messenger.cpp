#include "messenger.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/thread.hpp"
#include "symra/error.hpp"

namespace symra::python {
namespace {

/// A ring is fastest if it outgrows a core's own cache, but a PE's rings stay within 4 MiB up to 64 PEs.
std::size_t piece_bytes_for(int pe_count) {
  constexpr std::size_t kKibibyte = 1024;
  return std::clamp(std::bit_floor(256 * kKibibyte / pe_count), 4 * kKibibyte, 64 * kKibibyte);
}

}  // namespace

Messenger::Messenger(const Instance& instance)
    : instance_(instance),
      pe_(instance.pe()),
      piece_bytes_(piece_bytes_for(instance.pe_count())),
      slots_(instance.allocate<std::byte>((kLineBytes + piece_bytes_) * kSlots * instance.pe_count())),
      words_(instance.allocate<std::uint64_t>(kWordsPerLine * instance.pe_count())),
      seen_(words_.size()),
      peers_(instance.pe_count()) {
  for (int pe = 0; pe < instance.pe_count(); ++pe) peers_[pe].is_mapped = instance.reaches(pe, Link::mapped);
}

Messenger::~Messenger() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  if (background_.joinable()) background_.join();
}

/// An error may leave a message half moved, so it fails the instance.
template <class Body>
auto Messenger::locked(Body body) {
  const std::lock_guard lock(mutex_);
  instance_.check();
  try {
    return body();
  } catch (const std::exception& error) {
    instance_.abort(error.what());
    throw;
  }
}

void Messenger::send(Message& message) {
  locked([&] {
    peers_[message.peer].sends.push_back(&message);
    ++pending_;
    advance_and_hand_over();
  });
}

void Messenger::receive(Message& message) {
  locked([&] {
    ++pending_;
    const auto early = std::ranges::find_if(arrivals_, [&](const Arrival& arrival) {
      return arrival.claimant == nullptr && arrival.header.tag == message.tag &&
             (message.peer == kAnyPe || message.peer == arrival.peer);
    });
    early == arrivals_.end() ? receives_.push_back(&message) : claim(early, message);
    advance_and_hand_over();
  });
}

void Messenger::poll() {
  // A test that fails also looks for dead peers, and nobody writes this word.
  static_cast<void>(instance_.test(words_.data() + 1, Compare::ne, 0));
  locked([&] { advance(); });
}

void Messenger::wait(const Message& message) {
  std::vector<std::uint64_t> seen;
  while (!message.done) {
    int partner = kAnyPe;
    std::uint64_t partner_seen = 0;
    locked([&] {
      advance();
      if (message.done) return;
      partner = sole_partner();
      if (partner == kAnyPe) {
        seen = seen_;
      } else {
        partner_seen = seen_[partner * kWordsPerLine];
      }
    });
    if (message.done) return;
    // Nothing can move until a word changes. Naming the partner ends the wait if that PE leaves.
    if (partner != kAnyPe) {
      instance_.wait_until(&words_[partner * kWordsPerLine], Compare::ne, partner_seen, partner);
    } else {
      static_cast<void>(instance_.wait_any(
          Conditions<std::uint64_t>{words_.data(), seen.size(), Compare::ne, 0, seen.data()}));
    }
  }
}

std::byte* Messenger::slot(int sender, std::uint32_t count) const {
  return &slots_[(kLineBytes + piece_bytes_) * ((sender * kSlots) + (count % kSlots))];
}

bool Messenger::expects(int pe) const {
  const auto& arriving = peers_[pe].arriving;
  return (arriving && (*arriving)->claimant != nullptr) ||
         std::ranges::any_of(receives_,
                             [&](const Message* one) { return one->peer == pe || one->peer == kAnyPe; });
}

int Messenger::sole_partner() const {
  int partner = kAnyPe;
  for (int pe = 0; pe < std::ssize(peers_); ++pe) {
    if (peers_[pe].sends.empty() && !expects(pe)) continue;
    if (partner != kAnyPe) return kAnyPe;
    partner = pe;
  }
  return partner;
}

bool Messenger::advance() {
  bool moved = false;
  for (bool moving = true; moving; moved |= moving) {
    moving = false;
    // One piece each way for each peer in turn keeps all of them busy.
    for (int pe = 0; pe < std::ssize(peers_); ++pe) {
      const std::size_t index = pe * kWordsPerLine;
      const std::uint64_t counts = seen_[index] =
          std::atomic_ref(words_[index]).load(std::memory_order_acquire);
      moving |= send_piece(pe, static_cast<std::uint32_t>(counts));
      moving |= take_piece(pe, static_cast<std::uint32_t>(counts >> 32));
    }
  }
  return moved;
}

void Messenger::put_piece(int pe, std::byte* target, const std::byte* source, std::size_t bytes) {
  Peer& peer = peers_[pe];
  std::uint64_t* word = &words_[pe_ * kWordsPerLine];
  if (peer.is_mapped && bytes != 0) {
    peer.copier.fill(instance_.peer_pointer(target, pe), source, bytes);
    instance_.signal(word, peer.counts(), SignalOp::set, pe);
  } else {
    instance_.put_signal(target, source, bytes, word, peer.counts(), SignalOp::set, pe);
  }
  instance_.fence();
}

bool Messenger::send_piece(int pe, std::uint32_t taken_there) {
  Peer& peer = peers_[pe];
  if (peer.sends.empty() || peer.sent - taken_there == kSlots) return false;
  Message& message = *peer.sends.front();
  std::byte* target = slot(pe_, peer.sent++);
  if (peer.moved == 0) {
    const Header header{message.tag, message.bytes};
    instance_.put(reinterpret_cast<Header*>(target), &header, 1, pe);
    instance_.fence();
  }
  const std::size_t bytes = std::min(piece_bytes_, message.bytes - peer.moved);
  put_piece(pe, target + kLineBytes, message.data + peer.moved, bytes);
  peer.moved += bytes;
  if (peer.moved == message.bytes) {
    peer.moved = 0;
    peer.sends.pop_front();
    --pending_;
    message.done = true;
  }
  return true;
}

bool Messenger::take_piece(int pe, std::uint32_t sent_here) {
  Peer& peer = peers_[pe];
  // What no receive has to get past stays in the ring, which holds its sender back.
  if (peer.taken == sent_here || !expects(pe)) return false;
  const std::byte* source = slot(pe, peer.taken++);
  if (!peer.arriving) {
    Header header{};
    std::memcpy(&header, source, sizeof header);
    peer.arriving = arrivals_.insert(arrivals_.end(), Arrival{pe, header});
    const auto match = std::ranges::find_if(receives_, [&](const Message* one) {
      return one->tag == header.tag && (one->peer == pe || one->peer == kAnyPe);
    });
    if (match != receives_.end()) {
      claim(*peer.arriving, **match);
      receives_.erase(match);
    }
  }

  const auto arrival = *peer.arriving;
  const std::size_t bytes = std::min(piece_bytes_, arrival->header.bytes - arrival->moved);
  source += kLineBytes;
  if (arrival->claimant == nullptr) {
    arrival->held.insert(arrival->held.end(), source, source + bytes);
  } else if (bytes != 0 && arrival->claimant->bytes == arrival->header.bytes) {
    detail::RingCopier::drain(arrival->claimant->data + arrival->moved, source, bytes, arrival->header.bytes);
  }
  arrival->moved += bytes;
  instance_.signal(&words_[pe_ * kWordsPerLine], peer.counts(), SignalOp::set, pe);
  instance_.fence();

  if (arrival->moved == arrival->header.bytes) {
    arrival->complete = true;
    peer.arriving.reset();
    if (arrival->claimant != nullptr) deliver(arrival);
  }
  return true;
}

void Messenger::claim(Arrivals::iterator arrival, Message& message) {
  arrival->claimant = &message;
  if (message.bytes == arrival->header.bytes) std::ranges::copy(arrival->held, message.data);
  arrival->held = {};
  if (arrival->complete) deliver(arrival);
}

void Messenger::deliver(Arrivals::iterator arrival) {
  Message& message = *arrival->claimant;
  message.peer = arrival->peer;
  message.arrived_bytes = arrival->header.bytes;
  arrivals_.erase(arrival);
  --pending_;
  message.done = true;
}

void Messenger::advance_and_hand_over() {
  advance();
  if (pending_ == 0) return;
  if (!background_.joinable()) background_ = detail::start_thread(&Messenger::run_in_background, this);
  if (std::exchange(parked_, false)) wake_.notify_one();
}

// It looks in at intervals, so that a caller who waits at once need not pay for waking it.
void Messenger::run_in_background() {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds kTick{1};
  constexpr std::chrono::microseconds kLinger{50};
  constexpr int kIdleTicks = 100;
  for (int idle = 0;;) {
    {
      std::unique_lock lock(mutex_);
      idle = pending_ == 0 ? idle + 1 : 0;
      parked_ = idle > kIdleTicks;
      if (parked_) {
        wake_.wait(lock, [&] { return stopping_ || !parked_; });
        idle = 0;
      }
      if (wake_.wait_for(lock, kTick, [&] { return stopping_; })) return;
    }
    try {
      // A peer that is moving data will have more in a moment.
      for (Clock::time_point until; true; std::this_thread::yield()) {
        if (locked([&] { return advance(); })) until = Clock::now() + kLinger;
        if (Clock::now() > until) break;
      }
    } catch (const std::exception&) {
      return;  // The instance has failed, and tells every caller so.
    }
  }
}

}  // namespace symra::python
