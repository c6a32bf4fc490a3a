// Put and get for both fronts. on_X does the work of every C function whose generic name is X. Those that are
// not inlined exist once per front, or once per width, however many types lead to them.
#pragma once

#include <bit>
#include <cstddef>
#include <cstring>

#include "shmem/call.hpp"

namespace symra::shmem {

inline std::byte* as_bytes(void* address) { return static_cast<std::byte*>(address); }
inline const std::byte* as_bytes(const void* address) { return static_cast<const std::byte*>(address); }

/// The arguments of a strided call, in elements.
struct Strides {
  std::ptrdiff_t target;
  std::ptrdiff_t source;
  std::size_t length;
  std::size_t blocks;

  /// Whether the call is plainly valid, and so short that nothing below can overflow.
  [[nodiscard]] bool is_plain() const {
    constexpr std::size_t kLimit = 1 << 16;
    const auto target_stride = static_cast<std::size_t>(target);
    return (target_stride | static_cast<std::size_t>(source) | (length - 1) | (blocks - 1)) < kLimit &&
           target_stride >= length;
  }
  /// The bytes from the first element on one side to the last.
  [[nodiscard]] std::size_t span(std::ptrdiff_t stride, CallSite call) const {
    return (((blocks - 1) * stride) + length) * call.element_bytes;
  }
  /// Throws if a stride is negative.
  [[nodiscard]] Shape2d in_bytes(CallSite call) const;
};

/// For strides that are plain.
void copy_strided(void* target, const void* source, const Strides& strides, std::size_t element_bytes);

/// Serves a get from this PE's own copy of a constant.
void get_constant(const Instance& instance, void* target, const void* source, const Shape2d& bytes, int pe);

/// Calls `transfer(route..., on)`, with a route if the front names a link. Such a transfer is then completed,
/// since later calls may take another link, and must not overtake it.
template <FrontCall Call, class Transfer>
void on_chosen_link(const Instance& instance, int pe, OnStream on, Transfer transfer) {
  const std::optional<Link> link = Call::link_to(pe);
  if (!link) return transfer(on);
  transfer(Route(*link), on);
  instance.quiet(on);
}

enum class Return : std::uint8_t { when_done, at_once };

template <FrontCall Call>
void get_bytes(const Instance& instance, void* target, const void* source, std::size_t bytes, int pe,
               Return when) {
  if (Call::is_constant(source, bytes)) {
    get_constant(instance, target, source, {1, bytes, bytes, bytes}, pe);
  } else if (when == Return::at_once && Call::kDefers) {
    instance.get_nbi(as_bytes(target), as_bytes(Call::in_heap(source)), bytes, pe);
  } else {
    on_chosen_link<Call>(instance, pe, {}, [&](auto... how) {
      instance.get(as_bytes(target), as_bytes(Call::in_heap(source)), bytes, pe, how...);
    });
  }
}

/// Longer transfers are left to the instance, which may know a faster way than memmove.
template <class T, FrontCall Call>
__attribute__((always_inline)) inline T* find_short(T* address, std::size_t count, int pe, Call call) {
  constexpr std::size_t kShortBytes = 2048;
  const std::size_t bytes = count * call.element_bytes;
  return (count | bytes) < kShortBytes ? call.find(address, bytes, pe) : nullptr;
}

// The commonest calls come in two halves. The first is a bounds check and the access. It leaves everything
// else to the second, since the means of catching an error would double its length.

template <Return kWhen, FrontCall Call>
__attribute__((noinline)) void put_by_instance(void* target, const void* source, std::size_t count, int pe,
                                               Call call) {
  guarded(call, [&](const Instance& instance) {
    std::byte* own = as_bytes(Call::in_heap(target));
    if constexpr (kWhen == Return::at_once && Call::kDefers) {
      instance.put_nbi(own, as_bytes(source), call.bytes(count), call.instance_pe(pe));
    } else {
      on_chosen_link<Call>(instance, pe, {}, [&](auto... how) {
        instance.put(own, as_bytes(source), call.bytes(count), call.instance_pe(pe), how...);
      });
    }
  });
}

template <Return kWhen = Return::when_done, FrontCall Call>
__attribute__((noinline)) void on_put(void* target, const void* source, std::size_t count, int pe,
                                      Call call) {
  void* remote = find_short(target, count, pe, call);
  if (remote == nullptr || source == nullptr) [[unlikely]]
    return put_by_instance<kWhen>(target, source, count, pe, call);
  std::memmove(remote, source, count * call.element_bytes);
}

template <Return kWhen, FrontCall Call>
__attribute__((noinline)) void get_by_instance(void* target, const void* source, std::size_t count, int pe,
                                               Call call) {
  guarded(call, [&](const Instance& instance) {
    get_bytes<Call>(instance, target, source, call.bytes(count), call.instance_pe(pe), kWhen);
  });
}

template <Return kWhen = Return::when_done, FrontCall Call>
__attribute__((noinline)) void on_get(void* target, const void* source, std::size_t count, int pe,
                                      Call call) {
  const void* remote = find_short(source, count, pe, call);
  if (remote == nullptr || target == nullptr) [[unlikely]]
    return get_by_instance<kWhen>(target, source, count, pe, call);
  std::memmove(target, remote, count * call.element_bytes);
}

void on_put_nbi(auto... arguments) { on_put<Return::at_once>(arguments...); }
void on_get_nbi(auto... arguments) { on_get<Return::at_once>(arguments...); }

template <FrontCall Call>
__attribute__((noinline)) void on_ibput(void* target, const void* source, std::ptrdiff_t target_stride,
                                        std::ptrdiff_t source_stride, std::size_t length, std::size_t blocks,
                                        int pe, Call call) {
  const Strides strides{target_stride, source_stride, length, blocks};
  void* remote = strides.is_plain() ? call.find(target, strides.span(target_stride, call), pe) : nullptr;
  if (remote != nullptr && source != nullptr)
    return copy_strided(remote, source, strides, call.element_bytes);
  guarded(call, [&](const Instance& instance) {
    instance.put_2d(as_bytes(Call::in_heap(target)), as_bytes(source), strides.in_bytes(call),
                    call.instance_pe(pe));
  });
}

template <FrontCall Call>
__attribute__((noinline)) void on_ibget(void* target, const void* source, std::ptrdiff_t target_stride,
                                        std::ptrdiff_t source_stride, std::size_t length, std::size_t blocks,
                                        int pe, Call call) {
  const Strides strides{target_stride, source_stride, length, blocks};
  const void* remote =
      strides.is_plain() ? call.find(source, strides.span(source_stride, call), pe) : nullptr;
  if (remote != nullptr && target != nullptr)
    return copy_strided(target, remote, strides, call.element_bytes);
  guarded(call, [&](const Instance& instance) {
    const Shape2d bytes = strides.in_bytes(call);
    if (Call::is_constant(source, detail::footprint(bytes.rows, bytes.columns, bytes.source_pitch)))
      return get_constant(instance, target, source, bytes, call.instance_pe(pe));
    instance.get_2d(as_bytes(target), as_bytes(Call::in_heap(source)), bytes, call.instance_pe(pe));
  });
}

template <FrontCall Call>
void on_iput(void* target, const void* source, std::ptrdiff_t target_stride, std::ptrdiff_t source_stride,
             std::size_t count, int pe, Call call) {
  on_ibput(target, source, target_stride, source_stride, 1, count, pe, call);
}

template <FrontCall Call>
void on_iget(void* target, const void* source, std::ptrdiff_t target_stride, std::ptrdiff_t source_stride,
             std::size_t count, int pe, Call call) {
  on_ibget(target, source, target_stride, source_stride, 1, count, pe, call);
}

template <Return kWhen, Word W, FrontCall Call>
__attribute__((noinline)) void put_signal_by_instance(void* target, const void* source, std::size_t count,
                                                      W* word, W value, int op, int pe, Call call) {
  guarded(call, [&](const Instance& instance) {
    std::byte* own = as_bytes(Call::in_heap(target));
    if constexpr (kWhen == Return::at_once && Call::kDefers) {
      instance.put_signal_nbi(own, as_bytes(source), call.bytes(count), Call::in_heap(word), value,
                              to_signal_op(op), call.instance_pe(pe));
    } else {
      on_chosen_link<Call>(instance, pe, {}, [&](auto... how) {
        instance.put_signal(own, as_bytes(source), call.bytes(count), Call::in_heap(word), value,
                            to_signal_op(op), call.instance_pe(pe), how...);
      });
    }
  });
}

template <Return kWhen = Return::when_done, Word W, FrontCall Call>
__attribute__((noinline)) void on_put_signal(void* target, const void* source, std::size_t count, void* word,
                                             W value, int op, int pe, Call call) {
  void* remote = find_short(target, count, pe, call);
  W* remote_word = find_word(static_cast<W*>(word), pe, call);
  if (remote == nullptr || remote_word == nullptr || source == nullptr || !is_up_to<SignalOp::add>(op))
      [[unlikely]]
    return put_signal_by_instance<kWhen>(target, source, count, static_cast<W*>(word), value, op, pe, call);
  std::memmove(remote, source, count * call.element_bytes);
  detail::raise_signal(remote_word, value, static_cast<SignalOp>(op));
}

void on_put_signal_nbi(auto... arguments) { on_put_signal<Return::at_once>(arguments...); }

/// The unsigned integer that is as wide as T.
template <class T>
using BitsOf = detail::Bits<sizeof(T)>;

template <class Bits, FrontCall Call>
__attribute__((noinline)) void put_bits_by_instance(Bits* target, Bits value, int pe, Call call) {
  guarded(call, [&](const Instance& instance) {
    instance.put_value(Call::in_heap(target), value, call.instance_pe(pe));
  });
}

template <class Bits, FrontCall Call>
__attribute__((noinline)) void put_bits(Bits* target, Bits value, int pe, Call call) {
  if (Bits* remote = find_word(target, pe, call)) [[likely]]
    return detail::store_relaxed(remote, value);
  put_bits_by_instance(target, value, pe, call);
}

template <class Bits, FrontCall Call>
__attribute__((noinline)) Bits get_bits_by_instance(const Bits* source, int pe, Call call) {
  return guarded(call, [&](const Instance& instance) {
    if (!Call::is_constant(source, sizeof(Bits)))
      return instance.get_value(Call::in_heap(source), call.instance_pe(pe));
    Bits value = 0;
    get_bytes<Call>(instance, &value, source, sizeof value, call.instance_pe(pe), Return::when_done);
    return value;
  });
}

template <class Bits, FrontCall Call>
__attribute__((noinline)) Bits get_bits(const Bits* source, int pe, Call call) {
  if (const Bits* remote = find_word(source, pe, call)) [[likely]]
    return detail::load_relaxed(remote);
  return get_bits_by_instance(source, pe, call);
}

template <class T, FrontCall Call>
void on_p(T* target, T value, int pe, Call call) {
  if constexpr (Scalar<T>) {
    put_bits(reinterpret_cast<BitsOf<T>*>(target), std::bit_cast<BitsOf<T>>(value), pe, call);
  } else {
    on_put(target, &value, 1, pe, call);
  }
}

template <class T, FrontCall Call>
T on_g(const T* source, int pe, Call call) {
  if constexpr (Scalar<T>) {
    return std::bit_cast<T>(get_bits(reinterpret_cast<const BitsOf<T>*>(source), pe, call));
  } else {
    T value = 0;
    on_get(&value, source, 1, pe, call);
    return value;
  }
}

}  // namespace symra::shmem
