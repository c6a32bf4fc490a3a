#include "openshmem/collectives.hpp"

#include <unistd.h>

#include <algorithm>
#include <numeric>

#include "shmem/transfers.hpp"

namespace symra::openshmem {
namespace {

using shmem::as_bytes;

bool overlap(const Arrays& arrays, std::size_t target_bytes, std::size_t source_bytes) {
  const std::uintptr_t target = detail::address_of(arrays.target);
  const std::uintptr_t source = detail::address_of(arrays.source);
  return target_bytes != 0 && source_bytes != 0 &&
         (target - source < source_bytes || source - target < target_bytes);
}

/// Runs `move(target, source)`, a team's collective that is in place if the source lies at `own_offset`.
///
/// Other libraries check no lengths, and programs have come to pass neighbouring blocks that are too short
/// for the team, and so overlap. Such a call works on copies, if it stays within the heap's last page.
template <class Move>
void move_apart(const Arrays& arrays, std::size_t target_bytes, std::size_t source_bytes,
                std::size_t own_offset, Move move) {
  void* target = Call::in_heap(arrays.target);
  const void* source = Call::in_heap(arrays.source);
  const auto is_in_heap_pages = [](const void* array, std::size_t bytes) {
    Window pages = heap_window.snapshot();
    pages.extent = detail::round_up(pages.extent, getpagesize());
    return pages.find(array, bytes, Call::instance().pe()) != nullptr;
  };
  const bool is_in_place = source == as_bytes(target) + own_offset;
  if (is_in_place || !overlap(arrays, target_bytes, source_bytes) ||
      !is_in_heap_pages(target, target_bytes) || !is_in_heap_pages(source, source_bytes)) [[likely]] {
    return move(target, source);
  }
  const std::vector<std::byte> input(as_bytes(source), as_bytes(source) + source_bytes);
  std::vector<std::byte> output(target_bytes);
  move(output.data(), input.data());
  std::ranges::copy(output, as_bytes(target));
}

/// Peers reach into the arrays, so unlike in the C++ API they must be symmetric.
void check_arrays(const Members& members, const Arrays& arrays, std::size_t target_bytes,
                  std::size_t source_bytes, bool may_overlap) {
  const auto check_symmetric = [](const void* array, std::size_t bytes, const char* name) {
    if (bytes != 0 && !is_symmetric(array, bytes))
      fail(ErrorCode::invalid_argument, "the {} bytes of {} at {} are not symmetric", bytes, name, array);
  };
  check_symmetric(arrays.target, target_bytes, "dest");
  if (!Call::is_constant(arrays.source, source_bytes)) check_symmetric(arrays.source, source_bytes, "source");
  if (!may_overlap && members.size() > 1 && overlap(arrays, target_bytes, source_bytes))
    fail(ErrorCode::invalid_argument, "dest and source overlap");
}

void pull(void* target, const void* source, std::size_t bytes, int pe) {
  shmem::get_bytes<Call>(Call::instance(), target, source, bytes, pe, shmem::Return::at_once);
}

/// Combines one piece of every source in rank order, and gives each member its result. Only this PE touches
/// the piece, and it reads all before it writes any, so the call may be in place.
void reduce_piece(const Members& members, const Arrays& arrays, detail::Span piece,
                  const Reduction& reduction, Reach reach, std::span<std::max_align_t> room, Call call) {
  const Instance& instance = Call::instance();
  const int size = members.size();
  const auto operand = [&](int rank) { return as_bytes(room.data()) + (rank * piece.bytes); };
  const auto deliver = [&](const std::byte* result, int rank) {
    instance.put(as_bytes(Call::in_heap(arrays.target)) + piece.offset, result, piece.bytes,
                 members.pe_of(rank));
  };
  for (int rank = 0; rank < size; ++rank)
    pull(operand(rank), as_bytes(arrays.source) + piece.offset, piece.bytes, members.pe_of(rank));
  instance.quiet();

  std::byte* total = operand(0);
  for (int rank = 0; rank < size; ++rank) {
    if (reach == Reach::before_own && rank > 0) deliver(total, rank);
    if (rank > 0) reduction.fold(total, operand(rank), piece.bytes / call.element_bytes);
    if (reach == Reach::up_to_own) deliver(total, rank);
  }
  if (reach == Reach::before_own) {
    std::memset(total, 0, piece.bytes);
    deliver(total, 0);
  }
  for (int rank = 0; rank < size && reach == Reach::all; ++rank) deliver(total, rank);
}

// The one-sided forms stay out of line, so that the public functions below are a test and a jump.

__attribute__((noinline)) void broadcast_by_gets(const Members& members, const Arrays& arrays, int root,
                                                 Call call) {
  const std::size_t bytes = call.bytes(arrays.count);
  if (root < 0 || root >= members.size())
    fail(ErrorCode::invalid_argument, "root {} is out of range for an active set of {}", root,
         members.size());
  check_arrays(members, arrays, members.rank() == root ? 0 : bytes, bytes, true);
  members.open(call, arrays.count, root);
  if (members.rank() != root) pull(arrays.target, arrays.source, bytes, members.pe_of(root));
  members.close();
}

__attribute__((noinline)) void collect_after_counts(const Members& members, const Arrays& arrays,
                                                    Members::Counts counts, Call call) {
  const std::size_t bytes = call.bytes(arrays.count);
  std::vector<std::size_t> lengths = members.open(call, arrays.count, 0, counts);
  for (std::size_t& length : lengths) length = call.bytes(length);
  const auto own = lengths.begin() + members.rank();
  const std::size_t offset = std::accumulate(lengths.begin(), own, 0UL, detail::saturating_sum);
  const std::size_t total = std::accumulate(own, lengths.end(), offset, detail::saturating_sum);
  if (const Team* team = members.team()) {
    return move_apart(arrays, total, bytes, offset, [&](void* target, const void* source) {
      team->all_gather(target, source, lengths, DataType::u8);
    });
  }

  check_arrays(members, arrays, total, 0, true);
  for (int rank = 0; rank < members.size(); ++rank) {
    Call::instance().put_nbi(as_bytes(Call::in_heap(arrays.target)) + offset,
                             as_bytes(Call::in_heap(arrays.source)), bytes, members.pe_of(rank));
  }
  members.close();
}

__attribute__((noinline)) void all_to_all_by_gets(const Members& members, const Arrays& arrays,
                                                  std::ptrdiff_t target_stride, std::ptrdiff_t source_stride,
                                                  Call call) {
  if (target_stride < 1 || source_stride < 1)
    fail(ErrorCode::invalid_argument, "a stride is below 1: {}", std::min(target_stride, source_stride));
  const Shape2d part = shmem::Strides{target_stride, source_stride, 1, arrays.count}.in_bytes(call);
  const std::size_t rows = detail::saturating_product(part.rows, members.size());
  check_arrays(members, arrays, detail::footprint(rows, part.columns, part.target_pitch),
               detail::footprint(rows, part.columns, part.source_pitch), arrays.target != arrays.source);
  members.open(call, arrays.count, source_stride);
  const std::byte* own_part = as_bytes(arrays.source) + (members.rank() * part.rows * part.source_pitch);
  for (int rank = 0; rank < members.size(); ++rank) {
    shmem::get_rows<Call>(Call::instance(), as_bytes(arrays.target) + (rank * part.rows * part.target_pitch),
                          own_part, part, members.pe_of(rank));
  }
  members.close();
}

__attribute__((noinline)) void reduce_by_shares(const Members& members, const Arrays& arrays,
                                                const Reduction& reduction, Reach reach, Call call) {
  const std::size_t bytes = call.bytes(arrays.count);
  check_arrays(members, arrays, bytes, bytes, arrays.target == arrays.source);
  members.open(call, arrays.count);
  // All of a piece's operands stay in the second-level cache.
  constexpr std::size_t kRoomBytes = 256 << 10;
  const detail::Span share = detail::Span{0, bytes}.share(members.rank(), members.size());
  const std::size_t piece_bytes = std::min(share.bytes, std::bit_floor(kRoomBytes / members.size()));
  std::vector<std::max_align_t> room(
      detail::divide_up(piece_bytes * members.size(), sizeof(std::max_align_t)));
  for (std::size_t done = 0; done < share.bytes; done += piece_bytes)
    reduce_piece(members, arrays, share.part(done, piece_bytes), reduction, reach, room, call);
  members.close();
}

}  // namespace

void broadcast(const Members& members, const Arrays& arrays, int root, Call call) {
  if (members.team() == nullptr) return broadcast_by_gets(members, arrays, root, call);
  members.team()->broadcast(Call::in_heap(arrays.target), Call::in_heap(arrays.source),
                            call.bytes(arrays.count), DataType::u8, root);
}

void collect(const Members& members, const Arrays& arrays, Members::Counts counts, Call call) {
  if (members.team() == nullptr || counts != Members::Counts::equal)
    return collect_after_counts(members, arrays, counts, call);
  const std::size_t bytes = call.bytes(arrays.count);
  move_apart(arrays, detail::saturating_product(bytes, members.size()), bytes, bytes * members.rank(),
             [&](void* target, const void* source) {
               members.team()->all_gather(target, source, bytes, DataType::u8);
             });
}

void all_to_all(const Members& members, const Arrays& arrays, std::ptrdiff_t target_stride,
                std::ptrdiff_t source_stride, Call call) {
  if (members.team() == nullptr || target_stride != 1 || source_stride != 1)
    return all_to_all_by_gets(members, arrays, target_stride, source_stride, call);
  const std::size_t bytes = call.bytes(arrays.count);
  const std::size_t total = detail::saturating_product(bytes, members.size());
  move_apart(arrays, total, total, 0, [&](void* target, const void* source) {
    members.team()->all_to_all(target, source, bytes, DataType::u8);
  });
}

void reduce(const Members& members, const Arrays& arrays, const Reduction& reduction, Reach reach,
            Call call) {
  if (members.team() == nullptr || !reduction.type || reach != Reach::all)
    return reduce_by_shares(members, arrays, reduction, reach, call);
  const std::size_t count = call.bytes(arrays.count) >> std::countr_zero(size_of(*reduction.type));
  members.team()->allreduce(Call::in_heap(arrays.target), Call::in_heap(arrays.source), count,
                            *reduction.type, reduction.op);
}

}  // namespace symra::openshmem
