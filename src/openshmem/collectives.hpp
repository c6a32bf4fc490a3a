// The collectives, without their types. Where the members are a team and the C++ API has the operation, it
// does the work. The rest are built on gets and puts, between Members::open() and close().
#pragma once

#include <optional>

#include "openshmem/members.hpp"

namespace symra::openshmem {

/// A call's two arrays, and how many elements it moves for each member.
struct Arrays {
  void* target;
  const void* source;
  std::size_t count;
};

void broadcast(const Members& members, const Arrays& arrays, int root, Call call);
void collect(const Members& members, const Arrays& arrays, Members::Counts counts, Call call);
void all_to_all(const Members& members, const Arrays& arrays, std::ptrdiff_t target_stride,
                std::ptrdiff_t source_stride, Call call);

struct Reduction {
  /// Combines `operands` into `results`, element by element.
  using Fold = void(void* results, const void* operands, std::size_t count);

  ReduceOp op;
  std::optional<DataType> type;  ///< What an element consists of, if the C++ API can reduce those one by one.
  Fold* fold;
};

/// Whose sources go into a member's result.
enum class Reach : std::uint8_t { all, up_to_own, before_own };

void reduce(const Members& members, const Arrays& arrays, const Reduction& reduction, Reach reach, Call call);

}  // namespace symra::openshmem
