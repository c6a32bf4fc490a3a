#include <chrono>
#include <thread>
#include <utility>

#include "symra/kernel/detail/wait.hpp"
#include "symra/wait_hook.hpp"

namespace symra {
namespace {

thread_local WaitHook wait_hook;

}  // namespace

WaitHook exchange_wait_hook(WaitHook hook) { return std::exchange(wait_hook, hook); }

namespace detail {

std::uint64_t host_clock_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// Sleepers wake by themselves, so a signal stays a plain store, from a CPU or a GPU. The price is a delay of
// at most 3% of the wait.
void give_way(std::uint64_t waited_ns, std::uint32_t yield_us) {
  constexpr std::uint64_t kLongestSleepNs = 4'000'000;
  if (waited_ns / 1000 < yield_us) {
    std::this_thread::yield();
  } else {
    if (wait_hook.poll != nullptr) wait_hook.poll(wait_hook.argument);
    std::this_thread::sleep_for(std::chrono::nanoseconds(smaller(waited_ns / 32, kLongestSleepNs)));
  }
}

}  // namespace detail
}  // namespace symra
