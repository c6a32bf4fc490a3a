// Members without a team meet in the rounds of a dissemination barrier, each round with a slot of pSync that
// one peer raises and its owner lowers again. So pSync ends as it began.
//
// Invariant: a peer is at most one meeting ahead. Barriers may follow each other, so their slots count up to
// two arrivals. open() and close() take turns, so each finds its slot raised once and may simply clear it.
#include "openshmem/members.hpp"

#include <cstring>

namespace symra::openshmem {
namespace {

constexpr int kRounds = 8;
static_assert(kMaxPes <= 1 << kRounds);

/// The bits of a slot that count arrivals. An opening puts its digest in the others.
constexpr long kArrivals = 3;

}  // namespace

/// What a PE tells the others of its call.
struct Members::Opening {
  Opening() = default;
  Opening(std::string_view name, std::size_t length, std::int64_t extra) : bytes(length), detail(extra) {
    name.copy(call, sizeof call);
  }
  bool operator==(const Opening&) const = default;

  [[nodiscard]] long token() const {
    const std::size_t digest =
        std::hash<std::string_view>()({reinterpret_cast<const char*>(this), sizeof *this});
    return (static_cast<long>(digest) & ~kArrivals) + 1;
  }

  [[nodiscard]] std::string describe() const {
    const std::string_view name(call, strnlen(call, sizeof call));
    if (!name.starts_with("shmem_")) return "another call, or pSync was not set to SHMEM_SYNC_VALUE";
    return fmt::format("{}({} bytes{})", name, bytes,
                       detail != 0 ? fmt::format(", root or stride {}", detail) : "");
  }

  char call[32] = {};
  std::uint64_t bytes = 0;
  std::int64_t detail = 0;
};

struct Members::SyncArray {
  long arrivals[kRounds];  ///< In a barrier or an opening.
  long departures[kRounds];
  Opening opening;  ///< Peers read it only to say how they disagree.
  std::size_t own_bytes;
};

void Members::narrow_to(ActiveSet set) {
  static_assert(sizeof(SyncArray) <= SHMEM_SYNC_SIZE * sizeof(long));
  const int pe = rank_;
  if (set.size == 1) set.log_stride = 0;
  const auto refuse = [&](const char* why) {
    fail(ErrorCode::invalid_argument, "the active set (start {}, log stride {}, size {}) {}", set.start,
         set.log_stride, set.size, why);
  };
  if (set.start < 0 || set.size < 1 || set.log_stride < 0 || set.log_stride > 30 ||
      set.start + (std::int64_t{set.size - 1} << set.log_stride) >= size_) {
    refuse("does not fit the job");
  }
  team_ = nullptr;
  rank_ = (pe - set.start) >> set.log_stride;
  size_ = set.size;
  set_ = set;
  if (rank_ < 0 || rank_ >= size_ || pe_of(rank_) != pe) refuse("does not include this PE");
  if (!is_symmetric(set.sync, SHMEM_SYNC_SIZE * sizeof(long)))
    fail(ErrorCode::invalid_argument, "pSync is not a symmetric array of SHMEM_SYNC_SIZE longs");
}

Members::SyncArray& Members::sync() const { return *reinterpret_cast<SyncArray*>(Call::in_heap(set_.sync)); }

Members::Opening Members::opening_of(int pe) const {
  Opening opening;
  Call::instance().get(&opening, &sync().opening, 1, pe);
  return opening;
}

long Members::token_for(const char* call, std::size_t bytes, std::int64_t detail) {
  return Opening(call, bytes, detail).token();
}

/// `receive(slot, seen, sender)` must lower the slot.
template <class Receive>
void Members::disseminate(long* slots, long token, SignalOp op, Receive receive) const {
  const Instance& instance = Call::instance();
  for (int distance = 1; distance < size_; distance *= 2, ++slots) {
    const int sender = pe_of((rank_ + size_ - distance) % size_);
    instance.signal(slots, token, op, pe_of((rank_ + distance) % size_));
    receive(slots, instance.wait_until(slots, Compare::ne, 0, sender), sender);
  }
}

void Members::meet_in_barrier() const {
  Call::instance().quiet();
  disseminate(sync().arrivals, 1, SignalOp::add, [&](long* slot, long seen, int sender) {
    if (seen != 1 && (seen & kArrivals) != 2) disagree({"shmem_barrier", 0, 0}, opening_of(sender), sender);
    detail::apply_atomic(AtomicOp::add, slot, -1);
  });
}

void Members::open(const char* call, std::size_t bytes, std::int64_t detail) const {
  const Opening own(call, bytes, detail);
  if (team_ != nullptr) {
    std::vector<Opening> all(size_);
    team_->all_gather(all.data(), &own, 1);
    for (int rank = 0; rank < size_; ++rank) {
      if (all[rank] != own) disagree(own, all[rank], pe_of(rank));
    }
    return;
  }
  // A member passes on only a token that it shares, so none gets through unless all agree.
  sync().opening = own;
  const long token = own.token();
  disseminate(sync().arrivals, token, SignalOp::add, [&](long* slot, long seen, int sender) {
    if (seen != token) disagree(own, opening_of(sender), sender);
    detail::store_relaxed(slot, 0);
  });
}

std::vector<std::size_t> Members::open_unequal(const char* call, std::size_t bytes) const {
  std::vector<std::size_t> all(size_);
  if (team_ != nullptr) {
    team_->all_gather(all.data(), &bytes, 1);
    return all;
  }
  sync().own_bytes = bytes;
  open(call, 0);
  for (int rank = 0; rank < size_; ++rank)
    Call::instance().get_nbi(&all[rank], &sync().own_bytes, 1, pe_of(rank));
  Call::instance().quiet();
  return all;
}

void Members::close() const {
  if (team_ != nullptr) return team_->barrier();
  Call::instance().quiet();
  disseminate(sync().departures, 1, SignalOp::set,
              [](long* slot, long, int) { detail::store_relaxed(slot, 0); });
  sync().opening = {};
  sync().own_bytes = 0;
}

void Members::disagree(const Opening& own, const Opening& other, int other_pe) const {
  fail(ErrorCode::mismatch, "PEs disagree on the call: PE {} is in {}, but PE {} is in {}", pe_of(rank_),
       own.describe(), other_pe, (other != own ? other : Opening()).describe());
}

}  // namespace symra::openshmem
