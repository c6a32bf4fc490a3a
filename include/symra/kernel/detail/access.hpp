// One-sided operations with their types erased, so that the library compiles each of them once.
#pragma once

#include "symra/kernel/detail/digest.hpp"
#include "symra/kernel/detail/ordering.hpp"
#include "symra/kernel/detail/sizes.hpp"

namespace symra::detail {

template <Scalar T>
SYMRA_INLINE std::uint64_t to_bits(T value) {
  return bit_cast<Bits<sizeof(T)>>(value);
}

template <Scalar T>
SYMRA_INLINE T from_bits(std::uint64_t bits) {
  return bit_cast<T>(static_cast<Bits<sizeof(T)>>(bits));
}

enum class Direction : std::uint8_t { put, get };

enum class WordAction : std::uint8_t { none, store, signal_set, signal_add };

SYMRA_HD constexpr WordAction action_of(SignalOp op) {
  return op == SignalOp::set ? WordAction::signal_set : WordAction::signal_add;
}

struct WordUpdate {
  WordAction action = WordAction::none;
  std::size_t size = 0;
  void* word = nullptr;
  std::uint64_t value = 0;
};

struct WordWait {
  const void* word;
  DataType type;
  Compare compare;
  std::uint64_t value;
  int from;
};

template <Word W>
WordWait word_wait(const W* word, Compare compare, W value, int from) {
  return {word, data_type_of<W>(), compare, to_bits(value), from};
}

enum class Quantifier : std::uint8_t { all, any, some };

struct ErasedConditions {
  WordWait first;
  std::size_t count;
  const void* values;
  const int* skip;
  Quantifier quantifier;
  std::size_t* indices;
};

template <Word W>
ErasedConditions erase(const Conditions<W>& conditions, Quantifier quantifier, std::size_t* indices) {
  return {word_wait(conditions.words, conditions.compare, conditions.value, kAnyPe),
          conditions.count,
          conditions.values,
          conditions.skip,
          quantifier,
          indices};
}

/// Stands for the PE of an access that needs no network.
inline constexpr int kMapped = -1;

/// A one-sided operation whose addresses have been checked.
struct Access {
  enum class Kind : std::uint8_t {
    transfer,  ///< Copies `bytes`, if there are any, and then applies `update`.
    fetch,     ///< Applies `atomic` to the word of `update`.
    packet,    ///< Stores the value of `update` at its word, with the round `expected`.
    wait,      ///< Until `wait` is settled. The result goes to `target`, if there is one.
    flush,
    read_clock,
  };

  Kind kind = Kind::transfer;
  Operation name = Operation::put;  ///< For the profiler, and a transfer's direction.
  void* target = nullptr;
  const void* source = nullptr;
  Shape2d bytes{};
  WordUpdate update{};
  AtomicOp atomic{};
  std::uint64_t expected = 0;
  ErasedConditions wait{};
  /// If set, the access goes over the network, and its remote addresses are still this PE's own copies.
  int remote_pe = kMapped;
  bool local_on_host = false;  ///< Even on CUDA, the host can load and store the local side.

  SYMRA_HD static Access copy(void* target, const void* source, std::size_t bytes) {
    return {.target = target, .source = source, .bytes = one_row(bytes)};
  }
  SYMRA_HD static Access fetch(AtomicOp op, const void* word, std::size_t size, std::uint64_t operand,
                               std::uint64_t expected) {
    return {.kind = Kind::fetch,
            .name = Operation::atomic,
            .update = {{}, size, const_cast<void*>(word), operand},
            .atomic = op,
            .expected = expected};
  }

  [[nodiscard]] SYMRA_HD const void* local() const { return name == Operation::get ? target : source; }
};

/// A rectangle of a transfer.
struct Tile {
  std::size_t row;
  std::size_t column;
  std::uint32_t rows;
  std::uint32_t columns;
};

/// Cuts a transfer that is not empty into tiles of at most `limit` bytes.
template <class Visit>
SYMRA_INLINE void for_each_tile(const Shape2d& bytes, std::uint32_t limit, Visit visit) {
  SYMRA_NO_UNROLL
  for (Tile tile{}; tile.row < bytes.rows;) {
    const auto width = static_cast<std::uint32_t>(smaller(bytes.columns, limit));
    tile.rows = static_cast<std::uint32_t>(smaller(bytes.rows - tile.row, limit / width));
    tile.columns = static_cast<std::uint32_t>(smaller(bytes.columns - tile.column, width));
    visit(tile);
    tile.column += tile.columns;
    if (tile.column < bytes.columns) continue;
    tile.column = 0;
    tile.row += tile.rows;
  }
}

/// Leaves of a transfer only `tile`. The last tile keeps the update.
SYMRA_INLINE void narrow(Access& access, Tile tile) {
  Shape2d& bytes = access.bytes;
  if (tile.row + tile.rows < bytes.rows || tile.column + tile.columns < bytes.columns) access.update = {};
  access.target = static_cast<std::byte*>(access.target) + (tile.row * bytes.target_pitch) + tile.column;
  access.source =
      static_cast<const std::byte*>(access.source) + (tile.row * bytes.source_pitch) + tile.column;
  bytes.rows = tile.rows;
  bytes.columns = tile.columns;
}

/// One look at a set of conditions.
struct Survey {
  bool settled;        ///< A wait would return now.
  std::size_t result;  ///< For all: 0 or 1. For any: an index or kNoIndex. For some: how many indices.
};

template <Word W>
SYMRA_HD Survey survey(const Conditions<W>& conditions, Quantifier quantifier, std::size_t* indices) {
  std::size_t considered = 0;
  std::size_t satisfied = 0;
  for (std::size_t i = 0; i < conditions.count; ++i) {
    if (conditions.skip != nullptr && conditions.skip[i] != 0) continue;
    ++considered;
    const W wanted = conditions.values != nullptr ? conditions.values[i] : conditions.value;
    if (holds(load_acquire(conditions.words + i), conditions.compare, wanted)) {
      if (quantifier == Quantifier::any) return {true, i};
      if (quantifier == Quantifier::some) indices[satisfied] = i;
      ++satisfied;
    } else if (quantifier == Quantifier::all) {
      return {false, 0};
    }
  }
  if (quantifier == Quantifier::all) return {true, 1};
  return {considered == 0 || satisfied > 0, quantifier == Quantifier::any ? kNoIndex : satisfied};
}

}  // namespace symra::detail
