// Waits and tests for both fronts, named as in transfers.hpp.
#pragma once

#include "shmem/call.hpp"

namespace symra::shmem {

using detail::Quantifier;

/// What a word is compared with.
struct Wanted {
  template <class T>
  static Wanted of(T value) {
    return {detail::to_bits(value), data_type_of<T>(), false};
  }
  template <class T>
  static Wanted of(const T* values) {
    return {detail::address_of(values), data_type_of<T>(), true};
  }

  std::uint64_t bits;  ///< Of the one value, or of the address of an array with a value for each word.
  DataType type;
  bool is_array;
};

/// A wait or a test with its type erased.
struct Watch {
  Quantifier quantifier;
  bool waits;
  const void* words;
  std::size_t count;
  std::size_t* indices;
  const int* skip;
  int cmp;
  Wanted wanted;
};

/// For a call that may be in a loop which polls `word` by itself. It moves messages, throws if a peer has
/// died, and now and then yields, since the awaited PE may need the core.
void tend_poll(const Instance& instance, const void* word);

constexpr std::size_t empty_result(Quantifier quantifier) {
  return quantifier == Quantifier::any ? kNoIndex : 0;
}

/// For all: 0 or 1. For any: an index or kNoIndex. For some: how many indices.
std::size_t evaluate(const Instance& instance, const Watch& watch);

template <FrontCall Call>
__attribute__((noinline)) std::size_t settle(Watch watch, Call call) {
  watch.words = Call::in_heap(watch.words);
  try {
    return evaluate(Call::instance(), watch);
  } catch (const std::exception& error) {
    call.report(error);
    return empty_result(watch.quantifier);
  }
}

/// Returns the value that ended the wait.
template <Word W, FrontCall Call>
__attribute__((noinline)) W await_word(const W* word, int cmp, W value, Call call) {
  return guarded(call, [&](const Instance& instance) {
    return instance.wait_until(Call::in_heap(word), to_compare(cmp), value);
  });
}

template <class T, FrontCall Call>
void on_wait_until(T* word, int cmp, T value, Call call) {
  if constexpr (Word<T>) {
    await_word(word, cmp, value, call);
  } else {
    settle({Quantifier::all, true, word, 1, nullptr, nullptr, cmp, Wanted::of(value)}, call);
  }
}

template <class T, FrontCall Call>
void on_wait(T* word, T value, Call call) {
  on_wait_until(word, static_cast<int>(Compare::ne), value, call);
}

template <FrontCall Call>
__attribute__((noinline)) void tend_test(const void* word, Call call) {
  guarded(call, [&](const Instance& instance) { tend_poll(instance, Call::in_heap(word)); });
}

template <class T, FrontCall Call>
__attribute__((noinline)) int on_test(T* word, int cmp, T value, Call call) {
  if (!is_up_to<Compare::le>(cmp) || find_word(word, Call::mapped_pe(), call) == nullptr) [[unlikely]]
    return settle({Quantifier::all, false, word, 1, nullptr, nullptr, cmp, Wanted::of(value)}, call);
  if (holds(detail::load_acquire(word), static_cast<Compare>(cmp), value)) return 1;
  // Tending takes several times as long as the test, and would delay the end of a polling loop.
  __attribute__((tls_model("initial-exec"))) thread_local unsigned failures = 0;
  if (++failures % 16 == 0) tend_test(word, call);
  return 0;
}

// `wanted` is a value, or for the _vector forms an array.

template <FrontCall Call>
void on_wait_until_all(void* words, std::size_t count, const int* skip, int cmp, auto wanted, Call call) {
  settle({Quantifier::all, true, words, count, nullptr, skip, cmp, Wanted::of(wanted)}, call);
}

template <FrontCall Call>
std::size_t on_wait_until_any(void* words, std::size_t count, const int* skip, int cmp, auto wanted,
                              Call call) {
  return settle({Quantifier::any, true, words, count, nullptr, skip, cmp, Wanted::of(wanted)}, call);
}

template <FrontCall Call>
std::size_t on_wait_until_some(void* words, std::size_t count, std::size_t* indices, const int* skip, int cmp,
                               auto wanted, Call call) {
  return settle({Quantifier::some, true, words, count, indices, skip, cmp, Wanted::of(wanted)}, call);
}

template <FrontCall Call>
int on_test_all(void* words, std::size_t count, const int* skip, int cmp, auto wanted, Call call) {
  return settle({Quantifier::all, false, words, count, nullptr, skip, cmp, Wanted::of(wanted)}, call);
}

template <FrontCall Call>
std::size_t on_test_any(void* words, std::size_t count, const int* skip, int cmp, auto wanted, Call call) {
  return settle({Quantifier::any, false, words, count, nullptr, skip, cmp, Wanted::of(wanted)}, call);
}

template <FrontCall Call>
std::size_t on_test_some(void* words, std::size_t count, std::size_t* indices, const int* skip, int cmp,
                         auto wanted, Call call) {
  return settle({Quantifier::some, false, words, count, indices, skip, cmp, Wanted::of(wanted)}, call);
}

auto on_wait_until_all_vector(auto... arguments) { return on_wait_until_all(arguments...); }
auto on_wait_until_any_vector(auto... arguments) { return on_wait_until_any(arguments...); }
auto on_wait_until_some_vector(auto... arguments) { return on_wait_until_some(arguments...); }
auto on_test_all_vector(auto... arguments) { return on_test_all(arguments...); }
auto on_test_any_vector(auto... arguments) { return on_test_any(arguments...); }
auto on_test_some_vector(auto... arguments) { return on_test_some(arguments...); }

}  // namespace symra::shmem
