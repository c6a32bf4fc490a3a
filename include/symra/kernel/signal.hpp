// Signals and waits inside kernels. A wait returns false, or an empty result, if the instance has failed: the
// kernel should then return, and the next synchronisation throws.
#pragma once

#include "symra/kernel/detail/access.hpp"
#include "symra/kernel/detail/wait.hpp"
#include "symra/kernel/transfer.hpp"

namespace symra {
namespace detail {

/// Only the leader polls. Its acquire load, and then the group's synchronisation, order everyone's later
/// reads.
template <Group G, Word W>
SYMRA_INLINE std::size_t match(const G& group, const View& view, const Conditions<W>& conditions,
                               Quantifier quantifier, std::size_t* indices, bool block) {
  Survey seen{false, quantifier == Quantifier::any ? kNoIndex : 0};
  if (group.is_leader() && (conditions.count == 0 || locate_words(view, Operation::wait, conditions.words,
                                                                  conditions.count, view.pe()) != nullptr)) {
    // A wait that fails leaves the empty result in `seen`.
    (void)wait(view.monitor, {Digest::of(Operation::wait), kAnyPe}, [&] {
      seen = survey(conditions, quantifier, indices);
      return seen.settled || !block;
    });
  }
  return group.from_leader(seen.result);
}

template <Word W>
SYMRA_INLINE W* locate_signal(const View& view, W* word, SignalOp op, int pe) {
  return op == SignalOp::add ? locate_atom(view, Operation::signal, word, pe)
                             : locate_words(view, Operation::signal, word, 1, pe);
}

template <Word W>
SYMRA_INLINE WordUpdate signal_update(W* word, W value, SignalOp op) {
  return {action_of(op), sizeof(W), word, to_bits(value)};
}

}  // namespace detail

/// A PE that sees the new value also sees everything that the group wrote before. The word changes once.
template <Group G, Word W>
SYMRA_INLINE void signal(const G& group, const View& view, W* word, Value<W> value, SignalOp op, int pe) {
  W* remote = detail::locate_signal(view, word, op, pe);
  group.sync();
  if (!group.is_leader()) return;
  if (view.has_network) [[unlikely]]
    detail::quiet_remotely(view.monitor, pe);
  if (remote != nullptr) return detail::raise_signal(remote, value, op);
  detail::transfer_remotely(view.monitor, detail::Operation::signal, nullptr, nullptr, {}, pe,
                            detail::signal_update(word, value, op));
}

/// As put_signal(), without synchronising the group first.
template <Group G, Copyable T, Word W>
SYMRA_INLINE void put_signal_nbi(const G& group, const View& view, T* target, const T* source,
                                 std::size_t count, W* word, Value<W> value, SignalOp op, int pe) {
  const std::size_t bytes = detail::bytes_of<T>(count);
  W* remote_word = detail::locate_signal(view, word, op, pe);
  T* remote = detail::locate(view, detail::Operation::put, target, bytes, pe);
  if (remote != nullptr) {
    detail::copy(group, remote, source, bytes);
  } else if (group.is_leader()) {
    detail::transfer_remotely(view.monitor, detail::Operation::put, target, source, detail::one_row(bytes),
                              pe, detail::signal_update(word, value, op));
  }
  group.sync();
  // The peer must not be told of data that never came.
  if (group.is_leader() && remote_word != nullptr && (remote != nullptr || bytes == 0))
    detail::raise_signal(remote_word, value, op);
}

/// A PE that sees the signal also sees the data.
template <Group G, Copyable T, Word W>
SYMRA_INLINE void put_signal(const G& group, const View& view, T* target, const T* source, std::size_t count,
                             W* word, Value<W> value, SignalOp op, int pe) {
  group.sync();
  put_signal_nbi(group, view, target, source, count, word, value, op, pe);
}

/// Waits for a word of this PE's heap. Naming the PE that will write it, in `from`, lets the wait fail as
/// soon as that PE has left.
template <Group G, Word W>
[[nodiscard]] SYMRA_INLINE bool wait_until(const G& group, const View& view, const W* word, Compare compare,
                                           Value<W> value, int from = kAnyPe) {
  return group.all(!group.is_leader() ||
                   (detail::locate_words(view, detail::Operation::wait, word, 1, view.pe()) != nullptr &&
                    detail::wait(view.monitor, {detail::Digest::of(detail::Operation::wait), from},
                                 [&] { return holds(detail::load_acquire(word), compare, value); })));
}

template <Group G, Word W>
[[nodiscard]] SYMRA_INLINE bool wait_all(const G& group, const View& view, const Conditions<W>& conditions) {
  return detail::match(group, view, conditions, detail::Quantifier::all, nullptr, true) != 0;
}

/// The index of a word that qualifies, or kNoIndex.
template <Group G, Word W>
[[nodiscard]] SYMRA_INLINE std::size_t wait_any(const G& group, const View& view,
                                                const Conditions<W>& conditions) {
  return detail::match(group, view, conditions, detail::Quantifier::any, nullptr, true);
}

/// Fills the leader's `indices` and returns how many there are.
template <Group G, Word W>
[[nodiscard]] SYMRA_INLINE std::size_t wait_some(const G& group, const View& view,
                                                 const Conditions<W>& conditions, std::size_t* indices) {
  return detail::match(group, view, conditions, detail::Quantifier::some, indices, true);
}

template <Group G, Word W>
[[nodiscard]] SYMRA_INLINE bool test_all(const G& group, const View& view, const Conditions<W>& conditions) {
  return detail::match(group, view, conditions, detail::Quantifier::all, nullptr, false) != 0;
}

template <Group G, Word W>
[[nodiscard]] SYMRA_INLINE std::size_t test_any(const G& group, const View& view,
                                                const Conditions<W>& conditions) {
  return detail::match(group, view, conditions, detail::Quantifier::any, nullptr, false);
}

template <Group G, Word W>
[[nodiscard]] SYMRA_INLINE std::size_t test_some(const G& group, const View& view,
                                                 const Conditions<W>& conditions, std::size_t* indices) {
  return detail::match(group, view, conditions, detail::Quantifier::some, indices, false);
}

template <Group G, Word W>
[[nodiscard]] SYMRA_INLINE bool test(const G& group, const View& view, const W* word, Compare compare,
                                     Value<W> value) {
  return test_all(group, view, Conditions<W>{word, 1, compare, value});
}

/// For the calling thread's own wait, such as one for any of several events: polls until `ready()`, or until
/// the instance fails. A loop that polls by itself would hang when a peer dies.
template <class Ready>
[[nodiscard]] SYMRA_INLINE bool wait_for(const View& view, Ready ready, int from = kAnyPe) {
  return detail::wait(view.monitor, {detail::Digest::of(detail::Operation::wait), from}, ready);
}

}  // namespace symra
