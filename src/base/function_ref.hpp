#pragma once

#include <utility>

namespace symra::detail {

template <class Signature>
class FunctionRef;

/// C++26's std::function_ref: a parameter that takes any callable, and never allocates.
template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
 public:
  template <class Callable>
  FunctionRef(const Callable& callable)  // NOLINT(google-explicit-constructor)
      : callable_(&callable), call_([](const void* held, Args... args) -> Result {
          return (*static_cast<const Callable*>(held))(std::forward<Args>(args)...);
        }) {}

  Result operator()(Args... args) const { return call_(callable_, std::forward<Args>(args)...); }

 private:
  const void* callable_;
  Result (*call_)(const void*, Args...);
};

}  // namespace symra::detail
