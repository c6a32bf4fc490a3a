#include "openshmem/members.hpp"

#include <cstring>

namespace symra::openshmem {
namespace {

/// A pSync array holds a counter for each round of a barrier, and then its PE's Opening.
constexpr int kRounds = 24;
static_assert(kMaxPes <= 1 << kRounds);
static_assert((kRounds * sizeof(long)) + sizeof(Members::Opening) <= SHMEM_SYNC_SIZE * sizeof(long));

Members::Opening* opening_in(long* sync) { return reinterpret_cast<Members::Opening*>(sync + kRounds); }

std::string describe(const Members::Opening& opening) {
  const std::string_view call(opening.call, strnlen(opening.call, sizeof opening.call));
  if (call.empty()) return "another call";
  const std::string detail = opening.detail != 0 ? fmt::format(", root or stride {}", opening.detail) : "";
  return fmt::format("{}({} elements{})", call, opening.count, detail);
}

}  // namespace

Members::Members(const Runtime& runtime, ActiveSet set) : set_(set), size_(set.size) {
  const Instance& instance = runtime.instance;
  if (set.size == 1) set_.log_stride = set.log_stride = 0;
  const auto refuse = [&](const char* why) {
    fail(ErrorCode::invalid_argument, "the active set (start {}, log stride {}, size {}) {}", set.start,
         set.log_stride, set.size, why);
  };
  if (set.start < 0 || set.size < 1 || set.log_stride < 0 || set.log_stride > 30 ||
      set.start + (std::int64_t{set.size - 1} << set.log_stride) >= instance.pe_count()) {
    refuse("does not fit the job");
  }
  rank_ = (instance.pe() - set.start) >> set.log_stride;
  if (rank_ < 0 || rank_ >= set.size || pe_of(rank_) != instance.pe()) refuse("does not include this PE");

  // Threads may use the same PEs at once if their pSync arrays differ, but not the same team.
  if (set.size == instance.pe_count() && !runtime.has_concurrent_collectives) {
    team_ = &runtime.teams.world();
    return;
  }
  set_.sync = Call::in_heap(set.sync);
  if (!is_symmetric(set.sync, SHMEM_SYNC_SIZE * sizeof(long)))
    fail(ErrorCode::invalid_argument, "pSync is not a symmetric array of SHMEM_SYNC_SIZE longs");
}

void Members::barrier() const {
  if (team_ != nullptr) return team_->barrier();
  Call::instance().quiet();
  meet();
}

/// A dissemination barrier. Each counter is raised once by one peer and lowered once by its owner, so it ends
/// at zero, and it keeps count of a peer that is already in the next barrier.
void Members::meet() const {
  const Instance& instance = Call::instance();
  long* counter = set_.sync;
  for (int distance = 1; distance < size_; distance *= 2, ++counter) {
    instance.signal(counter, 1, SignalOp::add, pe_of((rank_ + distance) % size_));
    const long seen = instance.wait_until(counter, Compare::ne, 0, pe_of((rank_ + size_ - distance) % size_));
    if (seen != 1 && seen != 2) fail(ErrorCode::invalid_argument, "pSync was not set to SHMEM_SYNC_VALUE");
    instance.fetch_add(counter, -1, instance.pe());
  }
}

std::vector<Members::Opening> Members::exchange(const Opening& own) const {
  std::vector<Opening> all(size());
  if (team_ != nullptr) {
    team_->all_gather(all.data(), &own, 1);
    return all;
  }
  const Instance& instance = Call::instance();
  *opening_in(set_.sync) = own;
  meet();
  for (int rank = 0; rank < size_; ++rank)
    instance.get_nbi(&all[rank], opening_in(set_.sync), 1, pe_of(rank));
  instance.quiet();
  return all;
}

std::vector<std::size_t> Members::open(Call call, std::size_t count, std::int64_t detail,
                                       Counts counts) const {
  Opening own{{}, count, detail};
  std::string_view(call.name).copy(own.call, sizeof own.call);
  std::vector<std::size_t> all_counts;
  for (const Opening& other : exchange(own)) {
    if (std::memcmp(other.call, own.call, sizeof own.call) != 0 || other.detail != detail ||
        (counts == Counts::equal && other.count != count)) {
      fail(ErrorCode::mismatch, "PEs disagree on the call: PE {} is in {}, but PE {} is in {}", pe_of(rank()),
           describe(own), pe_of(static_cast<int>(all_counts.size())), describe(other));
    }
    all_counts.push_back(other.count);
  }
  return all_counts;
}

void Members::close() const {
  barrier();
  if (team_ == nullptr) *opening_in(set_.sync) = {};
}

}  // namespace symra::openshmem
