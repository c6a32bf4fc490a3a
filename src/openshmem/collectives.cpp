#include "openshmem/collectives.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <memory>
#include <numeric>

#include "shmem/transfers.hpp"

namespace symra::openshmem {
namespace {

using detail::saturating_product;
using shmem::as_bytes;

/// A part for each member, on the stack. One collective of a team swaps them all, with no more meetings.
class ShortExchange {
 public:
  static constexpr std::size_t kBytes = 4096;

  static bool fits(const Members& members, std::size_t bytes) {
    return bytes < kBytes && pitch_for(bytes) * members.size() <= kBytes;
  }

  ShortExchange(const Members& members, std::size_t bytes)
      : members_(members), bytes_(bytes), pitch_(pitch_for(bytes)) {}

  std::byte* operator[](int rank) { return parts_ + (rank * pitch_) + kHeadBytes; }

  /// Each part is headed by its sender's token, so a member that disagrees is found by all.
  void run(const char* call, std::int64_t detail = 0) {
    const long token = Members::token_for(call, bytes_, detail);
    for (int rank = 0; rank < members_.size(); ++rank)
      std::memcpy(parts_ + (rank * pitch_), &token, sizeof token);
    // A program's own alltoall is of u8, and so cannot be taken for this.
    members_.team()->all_to_all(parts_, parts_, pitch_, DataType::i8);
    for (int rank = 0; rank < members_.size(); ++rank) {
      if (std::memcmp(parts_ + (rank * pitch_), &token, sizeof token) != 0)
        members_.open(call, bytes_, detail);  // throws, and says how
    }
  }

 private:
  static constexpr std::size_t kHeadBytes = alignof(std::max_align_t);

  static std::size_t pitch_for(std::size_t bytes) { return kHeadBytes + detail::round_up(bytes, kHeadBytes); }

  const Members& members_;
  std::size_t bytes_;
  std::size_t pitch_;
  alignas(64) std::byte parts_[kBytes];
};

bool overlap(const Extents& arrays) {
  const std::uintptr_t distance = detail::address_of(arrays.target) - detail::address_of(arrays.source);
  return arrays.target_bytes != 0 && arrays.source_bytes != 0 &&
         (distance < arrays.source_bytes || -distance < arrays.target_bytes);
}

void refuse_overlap(const Members& members, const Extents& arrays) {
  if (members.size() > 1 && overlap(arrays)) fail(ErrorCode::invalid_argument, "dest and source overlap");
}

/// Peers reach into the arrays, so unlike in the C++ API they must be symmetric.
void check_arrays(const Members& members, const Extents& arrays, bool may_overlap) {
  const auto check_symmetric = [](const void* array, std::size_t bytes, const char* name) {
    if (bytes != 0 && !is_symmetric(array, bytes))
      fail(ErrorCode::invalid_argument, "the {} bytes of {} at {} are not symmetric", bytes, name, array);
  };
  check_symmetric(arrays.target, arrays.target_bytes, "dest");
  if (!Call::is_constant(arrays.source, arrays.source_bytes))
    check_symmetric(arrays.source, arrays.source_bytes, "source");
  if (!may_overlap) refuse_overlap(members, arrays);
}

/// Complete after a quiet or close().
void pull(void* target, const void* source, std::size_t bytes, int pe, const char* call) {
  shmem::on_get_nbi(target, source, bytes, pe, Call{{call}});
}

/// Whether the elements of one strided array all lie in the gaps of the other.
bool interleave(const Arrays& arrays, const Shape2d& bytes) {
  const std::size_t period = std::gcd(bytes.target_pitch, bytes.source_pitch);
  const auto [low, high] =
      std::minmax({detail::address_of(arrays.target), detail::address_of(arrays.source)});
  const std::size_t shift = (high - low) % period;
  return shift >= bytes.columns && period - shift >= bytes.columns;
}

/// Puts this member's source at `own_offset` in every member's target, and closes the call.
void push_to_all(const Members& members, const Arrays& arrays, std::size_t own_offset) {
  std::byte* target = as_bytes(Call::in_heap(arrays.target)) + own_offset;
  const std::byte* source = as_bytes(Call::in_heap(arrays.source));
  for (int rank = 0; rank < members.size(); ++rank) {
    if (rank != members.rank() || target != source)
      Call::instance().put_nbi(target, source, arrays.bytes, members.pe_of(rank));
  }
  members.close();
}

/// No peer reads the source, so it may lie anywhere but in the other members' parts of the target.
void check_collected_arrays(const Members& members, const Extents& arrays, std::size_t own_offset) {
  check_arrays(members, {arrays.target, arrays.target_bytes, nullptr, 0}, true);
  if (arrays.source != as_bytes(arrays.target) + own_offset) refuse_overlap(members, arrays);
}

/// Combines each `operand(rank)` in the order of the ranks, and calls `deliver(result, rank)` only after the
/// last use of that rank's operand, so that the call may be in place. `room` holds two results.
void fold_in_order(int size, std::size_t bytes, Fold* fold, Reach reach, std::byte* room, auto operand,
                   auto deliver) {
  const std::byte* total = operand(0);
  for (int rank = 1; rank < size; ++rank) {
    std::byte* next = room + (rank % 2 * bytes);
    fold(next, total, operand(rank), bytes);
    if (reach != Reach::all) deliver(reach == Reach::before_own ? total : next, rank);
    total = next;
  }
  if (reach == Reach::all) {
    for (int rank = 0; rank < size; ++rank) deliver(total, rank);
  } else if (reach == Reach::up_to_own) {
    deliver(operand(0), 0);
  } else {
    std::memset(room, 0, bytes);
    deliver(room, 0);
  }
}

/// Each member gets all the sources, and works out its own result.
void reduce_short(const Members& members, const Arrays& arrays, Fold* fold, Reach reach, const char* call) {
  ShortExchange operands(members, arrays.bytes);
  if (members.team() != nullptr) {
    for (int rank = 0; rank < members.size(); ++rank)
      std::copy_n(as_bytes(arrays.source), arrays.bytes, operands[rank]);
    operands.run(call);
  } else {
    members.open(call, arrays.bytes);
    for (int rank = 0; rank < members.size(); ++rank)
      pull(operands[rank], arrays.source, arrays.bytes, members.pe_of(rank), call);
    members.close();
  }
  alignas(std::max_align_t) std::byte room[2 * ShortExchange::kBytes];
  fold_in_order(
      reach == Reach::all ? members.size() : members.rank() + 1, arrays.bytes, fold, reach, room,
      [&](int rank) { return operands[rank]; },
      [&](const std::byte* result, int rank) {
        if (rank == members.rank()) std::copy_n(result, arrays.bytes, as_bytes(arrays.target));
      });
}

/// Each member works out a share of every result. No other touches that share.
void reduce_by_shares(const Members& members, const Arrays& arrays, Fold* fold, Reach reach,
                      const char* call) {
  constexpr std::size_t kRoomBytes = 256 << 10;  // It stays in the second-level cache.
  const Instance& instance = Call::instance();
  const int size = members.size();
  const detail::Span share = detail::Span{0, arrays.bytes}.share(members.rank(), size);
  const std::size_t piece_bytes = std::min(share.bytes, std::bit_floor(kRoomBytes / (size + 2)));
  const auto room = std::make_unique_for_overwrite<std::byte[]>((size + 2) * piece_bytes);
  std::vector<const std::byte*> operands(size);

  members.open(call, arrays.bytes);
  for (std::size_t done = 0; done < share.bytes; done += piece_bytes) {
    const detail::Span piece = share.part(done, piece_bytes);
    const std::byte* source = as_bytes(arrays.source) + piece.offset;
    std::byte* target = as_bytes(Call::in_heap(arrays.target)) + piece.offset;
    for (int rank = 0; rank < size; ++rank) {
      operands[rank] = Call{}.find(source, piece.bytes, members.pe_of(rank));
      if (operands[rank] != nullptr) continue;
      std::byte* copy = &room[(rank + 2) * piece.bytes];
      pull(copy, source, piece.bytes, members.pe_of(rank), call);
      operands[rank] = copy;
    }
    instance.quiet();
    fold_in_order(
        size, piece.bytes, fold, reach, room.get(), [&](int rank) { return operands[rank]; },
        [&](const std::byte* result, int rank) {
          instance.put(target, result, piece.bytes, members.pe_of(rank));
        });
  }
  members.close();
}

}  // namespace

void broadcast_by_gets(const Members& members, const Arrays& arrays, int root, const char* call) {
  if (root < 0 || root >= members.size())
    fail(ErrorCode::invalid_argument, "root {} is out of range for an active set of {}", root,
         members.size());
  const bool is_root = members.rank() == root;
  check_arrays(members, {arrays.target, is_root ? 0 : arrays.bytes, arrays.source, arrays.bytes}, true);
  members.open(call, arrays.bytes, root);
  if (!is_root) pull(arrays.target, arrays.source, arrays.bytes, members.pe_of(root), call);
  members.close();
}

void fcollect_by_puts(const Members& members, const Arrays& arrays, const char* call) {
  const std::size_t total = saturating_product(arrays.bytes, members.size());
  const std::size_t offset = arrays.bytes * members.rank();
  check_collected_arrays(members, {arrays.target, total, arrays.source, arrays.bytes}, offset);
  members.open(call, arrays.bytes);
  push_to_all(members, arrays, offset);
}

void collect(const Members& members, const Arrays& arrays, const char* call) {
  const std::vector<std::size_t> lengths = members.open_unequal(call, arrays.bytes);
  const auto own = lengths.begin() + members.rank();
  const std::size_t offset = std::accumulate(lengths.begin(), own, 0UL, detail::saturating_sum);
  const std::size_t total = std::accumulate(own, lengths.end(), offset, detail::saturating_sum);
  const Extents extents{arrays.target, total, arrays.source, arrays.bytes};
  if (const Team* team = members.team()) {
    return move_on_team(extents, offset, call, [&](void* to, const void* from) {
      team->all_gather(to, from, lengths, DataType::u8);
    });
  }
  check_collected_arrays(members, extents, offset);
  push_to_all(members, arrays, offset);
}

void all_to_all_strided(const Members& members, const Arrays& arrays, std::ptrdiff_t target_stride,
                        std::ptrdiff_t source_stride, Call call) {
  if (target_stride < 1 || source_stride < 1)
    fail(ErrorCode::invalid_argument, "a stride is below 1: {}", std::min(target_stride, source_stride));
  const std::size_t count = arrays.bytes / call.element_bytes;
  const Shape2d part = shmem::Strides{target_stride, source_stride, 1, count}.in_bytes(call);
  const std::size_t rows = saturating_product(count, members.size());
  check_arrays(members,
               {arrays.target, detail::footprint(rows, part.columns, part.target_pitch), arrays.source,
                detail::footprint(rows, part.columns, part.source_pitch)},
               interleave(arrays, part));
  const auto target_of = [&](int rank) {
    return as_bytes(arrays.target) + (rank * count * part.target_pitch);
  };
  const auto source_for = [&](int rank) {
    return as_bytes(arrays.source) + (rank * count * part.source_pitch);
  };

  if (members.team() != nullptr && ShortExchange::fits(members, arrays.bytes)) {
    ShortExchange parts(members, arrays.bytes);
    for (int rank = 0; rank < members.size(); ++rank)
      shmem::copy_strided(parts[rank], source_for(rank), {1, source_stride, 1, count}, call.element_bytes);
    parts.run(call.name, source_stride);
    for (int rank = 0; rank < members.size(); ++rank)
      shmem::copy_strided(target_of(rank), parts[rank], {target_stride, 1, 1, count}, call.element_bytes);
    return;
  }
  members.open(call.name, arrays.bytes, source_stride);
  for (int rank = 0; rank < members.size(); ++rank) {
    shmem::on_iget(target_of(rank), source_for(members.rank()), target_stride, source_stride, count,
                   members.pe_of(rank), call);
  }
  members.close();
}

void reduce_by_folding(const Members& members, const Arrays& arrays, Fold* fold, Reach reach,
                       const char* call) {
  check_arrays(members, {arrays.target, arrays.bytes, arrays.source, arrays.bytes},
               arrays.target == arrays.source);
  if (ShortExchange::fits(members, arrays.bytes)) return reduce_short(members, arrays, fold, reach, call);
  reduce_by_shares(members, arrays, fold, reach, call);
}

/// Other libraries check no lengths, and programs have come to pass neighbouring blocks that are too short
/// for the team. If such a call stays within the heap's last page, it works on copies. The C++ API refuses
/// the rest.
void move_between_neighbours(const Extents& arrays, std::size_t own_offset, const char* call, TeamMove move) {
  void* target = Call::in_heap(arrays.target);
  const void* source = Call::in_heap(arrays.source);
  const auto is_in_heap_pages = [](const void* array, std::size_t bytes) {
    Window pages = heap_window.snapshot();
    pages.extent = detail::round_up(pages.extent, getpagesize());
    return pages.find(array, bytes, Call::instance().pe()) != nullptr;
  };
  const bool is_in_place = source == as_bytes(target) + own_offset;
  if (is_in_place || !overlap(arrays) || !is_in_heap_pages(target, arrays.target_bytes) ||
      !is_in_heap_pages(source, arrays.source_bytes)) {
    return move(target, source);
  }

  if (static std::atomic_flag has_warned; !has_warned.test_and_set()) {
    fmt::print(stderr, "symra: warning: PE {}: {}: the {} bytes of dest overwrite part of source\n",
               Call::instance().pe(), call, arrays.target_bytes);
  }
  const std::vector<std::byte> input(as_bytes(source), as_bytes(source) + arrays.source_bytes);
  std::vector<std::byte> output(arrays.target_bytes);
  move(output.data(), input.data());
  std::ranges::copy(output, as_bytes(target));
}

}  // namespace symra::openshmem
