// Atomics. Each works on the bits of its word, so there is one function per operation and width.
#include <bit>

#include "openshmem/runtime.hpp"
#include "shmem/transfers.hpp"

namespace symra::openshmem {
namespace {

enum class Reply : std::uint8_t { wanted, unwanted };

template <AtomicOp kOp, Reply kReply, class Bits>
__attribute__((noinline)) Bits apply_by_instance(Bits* word, Bits operand, int pe, Call call, Bits expected) {
  return guarded(call, [&](const Instance& instance) -> Bits {
    if constexpr (kReply == Reply::unwanted && (kOp == AtomicOp::add || kOp == AtomicOp::swap)) {
      // Over the network a signal does not wait for a reply.
      instance.signal(Call::in_heap(word), operand, kOp == AtomicOp::add ? SignalOp::add : SignalOp::set,
                      call.instance_pe(pe));
      return 0;
    }
    return instance.atomic(kOp, Call::in_heap(word), operand, expected, call.instance_pe(pe));
  });
}

/// In two halves, as transfers are. Only compare_swap has an `expected`.
template <AtomicOp kOp, Reply kReply, class Bits>
__attribute__((noinline)) Bits apply_to_bits(Bits* word, Bits operand, int pe, Call call, Bits expected) {
  Bits* remote = shmem::find_word(word, pe, call);
  if (remote == nullptr) [[unlikely]]
    return apply_by_instance<kOp, kReply>(word, operand, pe, call, expected);
  if constexpr (kReply == Reply::wanted) return detail::apply_atomic(kOp, remote, operand, expected);
  if constexpr (kOp == AtomicOp::swap) {
    detail::store_release(remote, operand);
  } else {
    detail::apply_atomic(kOp, remote, operand);
  }
  return 0;
}

template <AtomicOp kOp, Reply kReply = Reply::wanted, class T>
T apply(const T* word, Value<T> operand, int pe, Call call, Value<T> expected = 0) {
  using Bits = shmem::BitsOf<T>;
  return std::bit_cast<T>(apply_to_bits<kOp, kReply>(reinterpret_cast<Bits*>(const_cast<T*>(word)),
                                                     std::bit_cast<Bits>(operand), pe, call,
                                                     std::bit_cast<Bits>(expected)));
}

/// Where a nonblocking form leaves its result. It does so before it returns.
template <class T>
T& result(T* fetch, Call call) {
  if (fetch == nullptr) [[unlikely]]
    call.report(Error(ErrorCode::invalid_argument, "fetch is null"));
  return *fetch;
}

// The forms of an operation that takes a value.
#define SYMRA_ATOMIC_FORMS(OP, NAME, FETCHING_NAME)                                       \
  void on_##NAME(auto* word, auto value, int pe, Call call) {                             \
    apply<AtomicOp::OP, Reply::unwanted>(word, value, pe, call);                          \
  }                                                                                       \
  auto on_##FETCHING_NAME(auto* word, auto value, int pe, Call call) {                    \
    return apply<AtomicOp::OP>(word, value, pe, call);                                    \
  }                                                                                       \
  void on_##FETCHING_NAME##_nbi(auto* fetch, auto* word, auto value, int pe, Call call) { \
    result(fetch, call) = on_##FETCHING_NAME(word, value, pe, call);                      \
  }

SYMRA_ATOMIC_FORMS(swap, atomic_set, atomic_swap)
SYMRA_ATOMIC_FORMS(add, atomic_add, atomic_fetch_add)
SYMRA_ATOMIC_FORMS(bit_and, atomic_and, atomic_fetch_and)
SYMRA_ATOMIC_FORMS(bit_or, atomic_or, atomic_fetch_or)
SYMRA_ATOMIC_FORMS(bit_xor, atomic_xor, atomic_fetch_xor)

void on_atomic_inc(auto* word, int pe, Call call) {
  apply<AtomicOp::add, Reply::unwanted>(word, 1, pe, call);
}
auto on_atomic_fetch_inc(auto* word, int pe, Call call) { return apply<AtomicOp::add>(word, 1, pe, call); }
auto on_atomic_fetch(const auto* word, int pe, Call call) { return apply<AtomicOp::load>(word, 0, pe, call); }
auto on_atomic_compare_swap(auto* word, auto expected, auto value, int pe, Call call) {
  return apply<AtomicOp::compare_swap>(word, value, pe, call, expected);
}

void on_atomic_fetch_inc_nbi(auto* fetch, auto* word, int pe, Call call) {
  result(fetch, call) = on_atomic_fetch_inc(word, pe, call);
}
void on_atomic_fetch_nbi(auto* fetch, const auto* word, int pe, Call call) {
  result(fetch, call) = on_atomic_fetch(word, pe, call);
}
void on_atomic_compare_swap_nbi(auto* fetch, auto* word, auto expected, auto value, int pe, Call call) {
  result(fetch, call) = on_atomic_compare_swap(word, expected, value, pe, call);
}

void on_signal_set(auto... arguments) { on_atomic_set(arguments...); }
void on_signal_add(auto... arguments) { on_atomic_add(arguments...); }

// The deprecated names.
void on_set(auto... arguments) { on_atomic_set(arguments...); }
void on_add(auto... arguments) { on_atomic_add(arguments...); }
void on_inc(auto... arguments) { on_atomic_inc(arguments...); }
auto on_swap(auto... arguments) { return on_atomic_swap(arguments...); }
auto on_fadd(auto... arguments) { return on_atomic_fetch_add(arguments...); }
auto on_finc(auto... arguments) { return on_atomic_fetch_inc(arguments...); }
auto on_fetch(auto... arguments) { return on_atomic_fetch(arguments...); }
auto on_cswap(auto... arguments) { return on_atomic_compare_swap(arguments...); }

}  // namespace

SYMRA_BEGIN_C_API
SYMRA_SHMEM_ATOMIC_CALLS(SYMRA_OPENSHMEM_DEFINE, SYMRA_OPENSHMEM_DEFINE_TWINS, SYMRA_SHMEM_KEEP)
SYMRA_END_C_API

}  // namespace symra::openshmem
