// The collectives that the C++ API lacks, or that have no team to run on. They are built on gets and puts,
// between Members::open() and close(). A team's short ones are one of its own collectives instead.
#pragma once

#include "base/function_ref.hpp"
#include "openshmem/members.hpp"

namespace symra::openshmem {

/// A call's two arrays, and how much it moves for each member.
struct Arrays {
  void* target;
  const void* source;
  std::size_t bytes;
};

// For members without a team.
void broadcast_by_gets(const Members& members, const Arrays& arrays, int root, const char* call);
void fcollect_by_puts(const Members& members, const Arrays& arrays, const char* call);

void collect(const Members& members, const Arrays& arrays, const char* call);
void all_to_all_strided(const Members& members, const Arrays& arrays, std::ptrdiff_t target_stride,
                        std::ptrdiff_t source_stride, Call call);

/// Combines two arrays into a third, element by element.
using Fold = void(void* results, const void* left, const void* right, std::size_t bytes);

/// Whose sources go into a member's result.
enum class Reach : std::uint8_t { all, up_to_own, before_own };

void reduce_by_folding(const Members& members, const Arrays& arrays, Fold* fold, Reach reach,
                       const char* call);

/// The whole of a call's two arrays.
struct Extents {
  void* target;
  std::size_t target_bytes;
  const void* source;
  std::size_t source_bytes;
};

using TeamMove = detail::FunctionRef<void(void* target, const void* source)>;
void move_between_neighbours(const Extents& arrays, std::size_t own_offset, const char* call, TeamMove move);

/// Runs `move(target, source)`, a team's collective that is in place if the source lies at `own_offset`.
/// The source is no longer than the target.
template <class Move>
__attribute__((always_inline)) inline void move_on_team(Extents arrays, std::size_t own_offset,
                                                        const char* call, Move move) {
  const std::uintptr_t distance = detail::address_of(arrays.source) - detail::address_of(arrays.target);
  // Passing copies leaves the originals in registers.
  if (distance + arrays.target_bytes < 2 * arrays.target_bytes) [[unlikely]]
    return move_between_neighbours(Extents(arrays), own_offset, call, Move(move));
  move(Call::in_heap(arrays.target), Call::in_heap(arrays.source));
}

}  // namespace symra::openshmem
