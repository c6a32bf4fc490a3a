// Put, get, signals, waits and atomics from host code. On the CPU they inline to a bounds check and the
// access itself; CUDA, streams and errors take the out-of-line path.
#pragma once

#include <cstddef>

#include "symra/array.hpp"
#include "symra/buffer.hpp"
#include "symra/kernel/detail/access.hpp"
#include "symra/kernel/detail/host_copy.hpp"
#include "symra/kernel/view.hpp"
#include "symra/route.hpp"
#include "symra/stream.hpp"

namespace symra {

namespace detail {
class Context;

/// From this size on, a blocking transfer is striped if that has measured faster.
inline constexpr std::size_t kShortestStriped = std::size_t{16} << 20;
}  // namespace detail

/// The one-sided half of an Instance. All calls are thread-safe.
///
/// A remote address is the address of this PE's own copy of a heap block, and `pe` is a number in the
/// instance. An array is a pointer, Buffer, span or vector, and a word or single value is a pointer or a
/// Buffer. Counts and strides are in elements.
class SYMRA_API OneSided {
 public:
  OneSided(const OneSided&) = delete;
  OneSided& operator=(const OneSided&) = delete;

  /// Where `pe`'s copy of a heap address is mapped in this process. Throws if `pe` is on another host.
  template <class T>
  [[nodiscard]] T* peer_pointer(T* address, int pe) const {
    return static_cast<T*>(translate(address, pe));
  }
  template <class T>
  [[nodiscard]] T* peer_pointer(const Buffer<T>& buffer, int pe) const {
    return peer_pointer(buffer.data(), pe);
  }

  /// Returns when `source` may be reused.
  template <class A, Copyable T = ElementOf<A>>
  void put(A&& target, ArrayIn<T> source, std::size_t count, int pe, OnStream on = {}) const {
    put_contiguous(checked<T>("put", target, source, count), pe, {on.stream, true});
  }
  /// Returns when `target` holds the data.
  template <class A, Copyable T = ElementOf<A>>
  void get(A&& target, ArrayIn<T> source, std::size_t count, int pe, OnStream on = {}) const {
    get_contiguous(checked<T>("get", target, source, count), pe, {on.stream, true});
  }
  /// As put() and get(), but complete only after quiet().
  template <class A, Copyable T = ElementOf<A>>
  void put_nbi(A&& target, ArrayIn<T> source, std::size_t count, int pe) const {
    put_contiguous(checked<T>("put", target, source, count), pe, {nullptr, false});
  }
  template <class A, Copyable T = ElementOf<A>>
  void get_nbi(A&& target, ArrayIn<T> source, std::size_t count, int pe) const {
    get_contiguous(checked<T>("get", target, source, count), pe, {nullptr, false});
  }

  // The same, over the links that `route` names.
  template <class A, Copyable T = ElementOf<A>>
  void put(A&& target, ArrayIn<T> source, std::size_t count, int pe, const Route& route,
           OnStream on = {}) const {
    put_contiguous(checked<T>("put", target, source, count), pe, {on.stream, true, &route});
  }
  template <class A, Copyable T = ElementOf<A>>
  void get(A&& target, ArrayIn<T> source, std::size_t count, int pe, const Route& route,
           OnStream on = {}) const {
    get_contiguous(checked<T>("get", target, source, count), pe, {on.stream, true, &route});
  }
  template <class A, Copyable T = ElementOf<A>>
  void put_nbi(A&& target, ArrayIn<T> source, std::size_t count, int pe, const Route& route) const {
    put_contiguous(checked<T>("put", target, source, count), pe, {nullptr, false, &route});
  }
  template <class A, Copyable T = ElementOf<A>>
  void get_nbi(A&& target, ArrayIn<T> source, std::size_t count, int pe, const Route& route) const {
    get_contiguous(checked<T>("get", target, source, count), pe, {nullptr, false, &route});
  }

  template <class A, Scalar T = ElementOf<A>>
  void put_value(A&& target, Value<T> value, int pe, OnStream on = {}) const {
    if (T* remote = on.stream == nullptr ? find_word<T>(target, pe) : nullptr) [[likely]] {
      detail::store_relaxed(remote, value);
    } else {
      submit_word("put_value", detail::WordAction::store, target, sizeof(T), detail::to_bits(value), pe, on);
    }
  }
  template <class A, Scalar T = ElementOf<const A&>>
  [[nodiscard]] T get_value(const A& source, int pe) const {
    if (const T* remote = find_word<const T>(source, pe)) [[likely]]
      return detail::load_relaxed(remote);
    return detail::from_bits<T>(fetch_word("get_value", AtomicOp::load, source, sizeof(T), 0, 0, pe));
  }

  template <class A, Copyable T = ElementOf<A>>
  void put_2d(A&& target, ArrayIn<T> source, Shape2d shape, int pe, OnStream on = {}) const {
    transfer_2d<T>(detail::Direction::put, target, source, shape, pe, on);
  }
  template <class A, Copyable T = ElementOf<A>>
  void get_2d(A&& target, ArrayIn<T> source, Shape2d shape, int pe, OnStream on = {}) const {
    transfer_2d<T>(detail::Direction::get, target, source, shape, pe, on);
  }
  template <class A, Copyable T = ElementOf<A>>
  void put_strided(A&& target, ArrayIn<T> source, std::size_t target_stride, std::size_t source_stride,
                   std::size_t count, int pe, OnStream on = {}) const {
    put_2d(target, source, {count, 1, target_stride, source_stride}, pe, on);
  }
  template <class A, Copyable T = ElementOf<A>>
  void get_strided(A&& target, ArrayIn<T> source, std::size_t target_stride, std::size_t source_stride,
                   std::size_t count, int pe, OnStream on = {}) const {
    get_2d(target, source, {count, 1, target_stride, source_stride}, pe, on);
  }

  /// A PE that sees the new value also sees this thread's completed puts.
  template <class A, Word W = ElementOf<A>>
  void signal(A&& word, Value<W> value, SignalOp op, int pe, OnStream on = {}) const {
    if (W* remote = on.stream == nullptr ? find_word<W>(word, pe) : nullptr) [[likely]] {
      detail::raise_signal(remote, value, op);
    } else {
      submit_word("signal", detail::action_of(op), word, sizeof(W), detail::to_bits(value), pe, on);
    }
  }
  /// A PE that sees the signal also sees the data.
  template <class A, class B, Copyable T = ElementOf<A>, Word W = ElementOf<B>>
  void put_signal(A&& target, ArrayIn<T> source, std::size_t count, B&& word, Value<W> value, SignalOp op,
                  int pe, OnStream on = {}) const {
    put_then_signal<W>(checked<T>("put_signal", target, source, count), word, value, op, pe,
                       {on.stream, true});
  }
  template <class A, class B, Copyable T = ElementOf<A>, Word W = ElementOf<B>>
  void put_signal(A&& target, ArrayIn<T> source, std::size_t count, B&& word, Value<W> value, SignalOp op,
                  int pe, const Route& route, OnStream on = {}) const {
    put_then_signal<W>(checked<T>("put_signal", target, source, count), word, value, op, pe,
                       {on.stream, true, &route});
  }
  template <class A, class B, Copyable T = ElementOf<A>, Word W = ElementOf<B>>
  void put_signal_nbi(A&& target, ArrayIn<T> source, std::size_t count, B&& word, Value<W> value, SignalOp op,
                      int pe) const {
    put_then_signal<W>(checked<T>("put_signal", target, source, count), word, value, op, pe,
                       {nullptr, false});
  }

  /// Waits for a word of this PE's heap and returns the value that satisfied the comparison. Naming the PE
  /// that will write it, in `from`, lets the wait fail as soon as that PE has left.
  template <class A, Word W = ElementOf<const A&>>
  // NOLINTNEXTLINE(modernize-use-nodiscard): most callers only wait
  W wait_until(const A& word, Compare compare, Value<W> value, int from = kAnyPe) const {
    return detail::from_bits<W>(wait_word(detail::word_wait<W>(word, compare, value, from)));
  }
  template <class A, Word W = ElementOf<const A&>>
  void wait_until(const A& word, Compare compare, Value<W> value, Stream& stream, int from = kAnyPe) const {
    const detail::WordWait wait = detail::word_wait<W>(word, compare, value, from);
    queue_wait({wait, 1, nullptr, nullptr, detail::Quantifier::all, nullptr}, nullptr, stream);
  }
  template <class A, Word W = ElementOf<const A&>>
  [[nodiscard]] bool test(const A& word, Compare compare, Value<W> value) const {
    return test_all(Conditions<W>{word, 1, compare, value});
  }

  // The any forms return an index or kNoIndex. The some forms fill `indices` and return how many there are.
  // Waits return at once if every word is skipped.
  template <Word W>
  void wait_all(const Conditions<W>& conditions) const {
    (void)match(detail::erase(conditions, detail::Quantifier::all, nullptr), true);
  }
  template <Word W>
  [[nodiscard]] std::size_t wait_any(const Conditions<W>& conditions) const {
    return match(detail::erase(conditions, detail::Quantifier::any, nullptr), true);
  }
  template <Word W>
  std::size_t wait_some(const Conditions<W>& conditions, std::size_t* indices) const {
    return match(detail::erase(conditions, detail::Quantifier::some, indices), true);
  }
  template <Word W>
  [[nodiscard]] bool test_all(const Conditions<W>& conditions) const {
    return match(detail::erase(conditions, detail::Quantifier::all, nullptr), false) != 0;
  }
  template <Word W>
  [[nodiscard]] std::size_t test_any(const Conditions<W>& conditions) const {
    return match(detail::erase(conditions, detail::Quantifier::any, nullptr), false);
  }
  template <Word W>
  [[nodiscard]] std::size_t test_some(const Conditions<W>& conditions, std::size_t* indices) const {
    return match(detail::erase(conditions, detail::Quantifier::some, indices), false);
  }

  // The stream forms use their arrays, and write their result unless it is null, when they run. On CUDA those
  // must be in memory that kernels can reach, such as the host heap.
  template <Word W>
  void wait_all(const Conditions<W>& conditions, Stream& stream) const {
    queue_wait(detail::erase(conditions, detail::Quantifier::all, nullptr), nullptr, stream);
  }
  template <Word W>
  void wait_any(const Conditions<W>& conditions, std::size_t* index, Stream& stream) const {
    queue_wait(detail::erase(conditions, detail::Quantifier::any, nullptr), index, stream);
  }
  template <Word W>
  void wait_some(const Conditions<W>& conditions, std::size_t* indices, std::size_t* count,
                 Stream& stream) const {
    queue_wait(detail::erase(conditions, detail::Quantifier::some, indices), count, stream);
  }

  // Atomics acquire and release, and return the word's previous value.
  // NOLINTBEGIN(modernize-use-nodiscard): many callers only update
  template <class A, Word W = ElementOf<A>>
  W atomic(AtomicOp op, A&& word, Value<W> operand, Value<W> expected, int pe) const {
    if (W* remote = find_word<W>(word, pe, *atomic_window_)) [[likely]]
      return detail::apply_atomic(op, remote, operand, expected);
    return detail::from_bits<W>(
        fetch_word("atomic", op, word, sizeof(W), detail::to_bits(operand), detail::to_bits(expected), pe));
  }
  template <class A, Word W = ElementOf<const A&>>
  [[nodiscard]] W atomic_load(const A& word, int pe) const {
    return atomic(AtomicOp::load, const_cast<W*>(static_cast<const W*>(word)), 0, 0, pe);
  }
  template <class A, Word W = ElementOf<A>>
  W atomic_swap(A&& word, Value<W> value, int pe) const {
    return atomic(AtomicOp::swap, word, value, 0, pe);
  }
  template <class A, Word W = ElementOf<A>>
  W compare_swap(A&& word, Value<W> expected, Value<W> value, int pe) const {
    return atomic(AtomicOp::compare_swap, word, value, expected, pe);
  }
  template <class A, Word W = ElementOf<A>>
  W fetch_add(A&& word, Value<W> value, int pe) const {
    return atomic(AtomicOp::add, word, value, 0, pe);
  }
  template <class A, Word W = ElementOf<A>>
  W fetch_and(A&& word, Value<W> value, int pe) const {
    return atomic(AtomicOp::bit_and, word, value, 0, pe);
  }
  template <class A, Word W = ElementOf<A>>
  W fetch_or(A&& word, Value<W> value, int pe) const {
    return atomic(AtomicOp::bit_or, word, value, 0, pe);
  }
  template <class A, Word W = ElementOf<A>>
  W fetch_xor(A&& word, Value<W> value, int pe) const {
    return atomic(AtomicOp::bit_xor, word, value, 0, pe);
  }
  // NOLINTEND(modernize-use-nodiscard)

  /// Earlier puts reach each PE before later ones do.
  void fence() const;
  /// Completes every earlier put and get.
  void quiet(OnStream on = {}) const;

 protected:
  struct Operands {
    void* target;
    const void* source;
    std::size_t bytes;
  };

  OneSided() = default;
  ~OneSided() = default;

  /// Null leaves every call to fail with "ended".
  void attach(detail::Context* context) noexcept;

  /// Throws if an array has fewer than `count` elements. Pointers need no code for that.
  template <class T>
  [[nodiscard]] __attribute__((always_inline)) Operands checked(const char* call, ArrayOut<T> target,
                                                                ArrayIn<T> source, std::size_t count) const {
    check_lengths(call, detail::Lengths{target.length, source.length}, {count, count});
    return {target.data, source.data, detail::bytes_of<T>(count)};
  }

 private:
  /// Where and when a transfer runs.
  struct Schedule {
    Stream* stream;
    bool blocking;
    const Route* route = nullptr;

    /// Whether this thread's own loads and stores will do.
    [[nodiscard]] bool is_direct() const {
      return stream == nullptr && (route == nullptr || *route == Link::mapped);
    }
  };

  __attribute__((always_inline)) void check_lengths(const char* call, detail::Lengths lengths,
                                                    detail::Lengths used) const {
    if (used.exceed(lengths)) [[unlikely]]
      refuse_lengths(call, lengths, used);
  }

  template <class T>
  [[nodiscard]] static T* find_word(T* word, int pe, const Window& window) {
    return detail::is_aligned(word, sizeof(T)) ? window.find(word, sizeof(T), pe) : nullptr;
  }
  template <class T>
  [[nodiscard]] T* find_word(T* word, int pe) const {
    return find_word(word, pe, *inline_window_);
  }
  /// Null unless the transfer is a plain copy on this thread.
  template <class T>
  [[nodiscard]] T* find_bytes(T* address, std::size_t bytes, int pe, Schedule schedule) const {
    return schedule.is_direct() && bytes < detail::kShortestStriped ? inline_window_->find(address, bytes, pe)
                                                                    : nullptr;
  }

  // Were these calls, their arguments would go through memory, which triples the time of a short transfer.

  __attribute__((always_inline)) void put_contiguous(Operands operands, int pe, Schedule schedule) const {
    const auto [target, source, bytes] = operands;
    void* remote = find_bytes(target, bytes, pe, schedule);
    if (remote != nullptr && source != nullptr) [[likely]] {
      detail::copy_on_host(remote, source, bytes);
    } else {
      transfer(detail::Direction::put, target, source, detail::one_row(bytes), pe, schedule);
    }
  }

  __attribute__((always_inline)) void get_contiguous(Operands operands, int pe, Schedule schedule) const {
    const auto [target, source, bytes] = operands;
    const void* remote = find_bytes(source, bytes, pe, schedule);
    if (remote != nullptr && target != nullptr) [[likely]] {
      detail::copy_on_host(target, remote, bytes);
    } else {
      transfer(detail::Direction::get, target, source, detail::one_row(bytes), pe, schedule);
    }
  }

  template <Word W>
  __attribute__((always_inline)) void put_then_signal(Operands operands, W* word, W value, SignalOp op,
                                                      int pe, Schedule schedule) const {
    if (W* remote = schedule.is_direct() ? find_word(word, pe) : nullptr) [[likely]] {
      put_contiguous(operands, pe, schedule);
      detail::raise_signal(remote, value, op);
    } else {
      transfer(detail::Direction::put, operands.target, operands.source, detail::one_row(operands.bytes), pe,
               schedule, {detail::action_of(op), sizeof(W), word, detail::to_bits(value)});
    }
  }

  template <class T>
  void transfer_2d(detail::Direction direction, ArrayOut<T> target, ArrayIn<T> source, Shape2d shape, int pe,
                   OnStream on) const {
    check_lengths(direction == detail::Direction::put ? "put" : "get",
                  detail::Lengths{target.length, source.length},
                  {detail::footprint(shape.rows, shape.columns, shape.target_pitch),
                   detail::footprint(shape.rows, shape.columns, shape.source_pitch)});
    transfer(direction, target.data, source.data, detail::in_bytes<T>(shape), pe, {on.stream, true});
  }

  [[noreturn]] void refuse_lengths(const char* call, detail::Lengths lengths, detail::Lengths used) const;
  [[nodiscard]] detail::Context& context(const char* call) const;
  [[nodiscard]] void* translate(const void* address, int pe) const;
  void transfer(detail::Direction direction, void* target, const void* source, const Shape2d& bytes, int pe,
                Schedule schedule, const detail::WordUpdate& then = {}) const;
  void submit_word(const char* call, detail::WordAction action, void* word, std::size_t size,
                   std::uint64_t value, int pe, OnStream on) const;
  std::uint64_t fetch_word(const char* call, AtomicOp op, const void* word, std::size_t size,
                           std::uint64_t operand, std::uint64_t expected, int pe) const;
  [[nodiscard]] std::uint64_t wait_word(const detail::WordWait& wait) const;
  void queue_wait(const detail::ErasedConditions& conditions, std::size_t* result, Stream& stream) const;
  [[nodiscard]] std::size_t match(const detail::ErasedConditions& conditions, bool wait) const;

  /// The heap if this thread can load and store it directly, or else a window that holds nothing.
  const Window* inline_window_ = &detail::kEmptyWindow;
  /// Empty too if there is a network link, since an atomic must not overtake the puts in it.
  const Window* atomic_window_ = &detail::kEmptyWindow;
  detail::Context* context_ = nullptr;
};

}  // namespace symra
