// What the code that OpenSHMEM and ACLSHMEM share needs from each of them.
#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <type_traits>

#include "base/fail.hpp"
#include "symra/instance.hpp"

// The C functions are defined inside their front's namespace, where the headers' visibility does not apply.
#define SYMRA_BEGIN_C_API _Pragma("GCC visibility push(default)") extern "C" {
#define SYMRA_END_C_API \
  }                     \
  _Pragma("GCC visibility pop")

namespace symra::shmem {

/// Which C function is running. It fits in two registers, so that an entry point only loads it and jumps.
struct CallSite {
  const char* name;
  std::uint32_t element_bytes = 1;
  int team = 0;  ///< The team whose numbers the call's `pe` uses, as a TeamTable has it.

  [[nodiscard]] std::size_t bytes(std::size_t count) const {
    std::size_t product = 0;
    return __builtin_mul_overflow(count, element_bytes, &product) ? SIZE_MAX : product;
  }
};

/// A CallSite with its front's rules.
template <class Call>
concept FrontCall = requires(const Call call, int* address, int pe, const std::exception& error) {
  { Call::instance() } -> std::same_as<const Instance&>;  // throws if there is none
  { call.find(address, 1, pe) } -> std::same_as<int*>;    // as Window::find; null leaves it to the instance
  { Call::mapped_pe() } -> std::same_as<int>;             // any PE that find() reaches
  { call.instance_pe(pe) } -> std::same_as<int>;
  { Call::link_to(pe) } -> std::same_as<std::optional<Link>>;
  { Call::in_heap(address) } -> std::same_as<int*>;
  { Call::is_constant(address, 1) } -> std::same_as<bool>;  // alike on all PEs, but not in the heap
  { Call::kDefers } -> std::convertible_to<bool>;           // whether _nbi calls may return early
  call.report(error);
};

/// Runs the body of a C function. After an error that the front survives, the result is zero.
template <FrontCall Call, class Body>
__attribute__((always_inline)) inline auto guarded(Call call, Body body) {
  try {
    return body(Call::instance());
  } catch (const std::exception& error) {
    call.report(error);
    return std::invoke_result_t<Body, const Instance&>();
  }
}

/// `pe`'s copy of a word, if a load or a store reaches it.
template <class W, FrontCall Call>
__attribute__((always_inline)) inline W* find_word(W* word, int pe, Call call) {
  return detail::is_aligned(word, sizeof(W)) ? call.find(word, sizeof(W), pe) : nullptr;
}

/// "PE 3: shmem_long_p: cause", whichever call of the C++ API the error names. `pe` is negative if unknown.
std::string describe_error(const std::exception& error, const char* call, int pe);

/// An error from outside Symra counts as one of the system's, or as a shortage of memory.
ErrorCode code_of(const std::exception& error);

template <class T>
T& required(T* argument, const char* name) {
  if (argument == nullptr) detail::fail(ErrorCode::invalid_argument, "{} is null", name);
  return *argument;
}

/// Both fronts number their constants as the C++ API does.
template <auto kLast>
bool is_up_to(int constant) {
  return constant >= 0 && constant <= static_cast<int>(kLast);
}

template <auto kLast>
auto to_enum(int constant, const char* what) {
  if (!is_up_to<kLast>(constant)) detail::fail(ErrorCode::invalid_argument, "{} is not a {}", constant, what);
  return static_cast<decltype(kLast)>(constant);
}

inline Compare to_compare(int cmp) { return to_enum<Compare::le>(cmp, "comparison"); }
inline SignalOp to_signal_op(int op) { return to_enum<SignalOp::add>(op, "signal operation"); }

/// Blocks end on a whole 32-bit word, since a wait for something narrower watches the word around it.
inline std::size_t padded(std::size_t bytes) {
  return bytes > SIZE_MAX - 4 ? SIZE_MAX : detail::round_up(bytes, 4);
}

}  // namespace symra::shmem
