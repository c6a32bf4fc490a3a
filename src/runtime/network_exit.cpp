#include "runtime/network_exit.hpp"

#include <pthread.h>

#include <condition_variable>
#include <cstdlib>

#include "base/thread.hpp"
#include "links/network/network.hpp"
#include "runtime/context.hpp"

namespace symra::detail {
namespace {

/// It is never destroyed, since static instances may close at any point of the process's end.
struct ExitList {
  std::mutex mutex;
  std::condition_variable changed;
  std::vector<std::weak_ptr<Context>> contexts;
  int lingering = 0;  ///< Closed contexts that have a thread to free them.
  /// Those that were refused one. The next instance frees them, if their peers have closed by then.
  std::vector<std::shared_ptr<Context>> stranded;
  bool exiting = false;
  bool inherits_network = false;
  std::atomic<bool> in_haste = false;
};

ExitList* exit_list = new ExitList;

void serve_until_unneeded(Network& network) {
  const std::uint64_t started = host_clock_ns();
  while (!exit_list->in_haste && network.is_needed())
    network.tend(larger(host_clock_ns() - started, 2'000'000));
}

void free_when_unneeded(std::shared_ptr<Context> context) {
  become_service_thread("symra-linger");
  serve_until_unneeded(*context->network());
  context.reset();
  const std::lock_guard lock(exit_list->mutex);
  --exit_list->lingering;
  exit_list->changed.notify_all();
}

/// It runs before UCX's and CUDA's own handlers, having been registered after them.
void on_process_exit(int status, void* /*unused*/) {
  std::unique_lock lock(exit_list->mutex);
  exit_list->exiting = true;
  exit_list->in_haste = status != 0;
  const std::vector<std::weak_ptr<Context>> contexts = exit_list->contexts;
  const auto for_each_context = [&](auto visit) {
    lock.unlock();
    for (const std::weak_ptr<Context>& known : contexts) {
      if (const std::shared_ptr<Context> context = known.lock()) visit(*context);
    }
    lock.lock();
  };
  if (status == 0) for_each_context([](Context& context) { context.network()->quiet(); });
  if (status == 0 && (exit_list->lingering != 0 || !exit_list->stranded.empty())) {
    // A peer that waits in an instance which is still open would keep the closed ones waiting in turn.
    std::vector<std::shared_ptr<Context>> served_here = exit_list->stranded;
    for_each_context([&](Context& context) {
      if (!context.health().failed()) served_here.emplace_back(context.shared_from_this())->health().leave();
    });
    lock.unlock();
    for (const std::shared_ptr<Context>& context : served_here) serve_until_unneeded(*context->network());
    lock.lock();
  }
  exit_list->changed.wait(lock, [] { return exit_list->lingering == 0; });
  for_each_context([](Context& context) { context.network()->stop_serving(); });
}

/// The child has none of the threads, and starts a list of its own.
void in_forked_child() {
  const ExitList& parents = *std::exchange(exit_list, new ExitList);
  exit_list->inherits_network = parents.inherits_network || parents.lingering != 0;
  for (const std::weak_ptr<Context>& known : parents.contexts) {
    if (const std::shared_ptr<Context> context = known.lock()) {
      context->health().disown();
      exit_list->inherits_network = true;
    }
  }
}

}  // namespace

void refuse_inherited_network() {
  if (exit_list->inherits_network) {
    fail(ErrorCode::unsupported,
         "this process was forked while its parent used the network, which UCX does not survive: "
         "fork before the first instance, or start the process anew");
  }
}

void watch_for_exit(const std::shared_ptr<Context>& context) {
  static std::once_flag registered;
  std::call_once(registered, [] {
    on_exit(on_process_exit, nullptr);
    pthread_atfork([] { exit_list->mutex.lock(); }, [] { exit_list->mutex.unlock(); }, in_forked_child);
  });
  const std::lock_guard lock(exit_list->mutex);
  std::erase_if(exit_list->stranded, [](const auto& closed) { return !closed->network()->is_needed(); });
  std::erase_if(exit_list->contexts, [](const std::weak_ptr<Context>& known) { return known.expired(); });
  exit_list->contexts.push_back(context);
}

void linger(std::shared_ptr<Context> context) {
  if (!context->network()->is_needed()) return;
  std::unique_lock lock(exit_list->mutex);
  if (exit_list->exiting) {
    lock.unlock();
    return serve_until_unneeded(*context->network());
  }
  try {
    start_thread(free_when_unneeded, context).detach();
    ++exit_list->lingering;
  } catch (const Error&) {
    exit_list->stranded.push_back(std::move(context));
  }
}

}  // namespace symra::detail
