#pragma once

#include "symra/config.hpp"

namespace symra {

/// What a thread calls before each sleep of a long wait, so that an interpreter can look for an interrupt.
/// `poll` must not throw. To end the wait, it aborts the instance.
struct WaitHook {
  void (*poll)(void* argument) = nullptr;
  void* argument = nullptr;
};

/// Sets the calling thread's hook, and returns the previous one.
SYMRA_API WaitHook exchange_wait_hook(WaitHook hook);

}  // namespace symra
