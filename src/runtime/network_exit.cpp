#include "runtime/network_exit.hpp"

#include <pthread.h>

#include <condition_variable>
#include <cstdlib>

#include "links/network/network.hpp"
#include "runtime/context.hpp"

namespace symra::detail {
namespace {

/// It is never destroyed, since static instances may close at any point of the process's end.
struct ExitList {
  std::mutex mutex;
  std::condition_variable changed;
  std::vector<std::weak_ptr<Context>> contexts;
  int lingering = 0;
  bool exiting = false;
  std::atomic<bool> in_haste = false;
};

ExitList* exit_list = nullptr;

void serve_until_unneeded(Network& network) {
  const std::uint64_t started = host_clock_ns();
  while (!exit_list->in_haste && network.is_needed())
    network.tend(larger(host_clock_ns() - started, 2'000'000));
}

/// It runs before UCX's and CUDA's own handlers, having been registered after them.
void on_process_exit(int status, void* /*unused*/) {
  std::unique_lock lock(exit_list->mutex);
  exit_list->exiting = true;
  exit_list->in_haste = status != 0;
  const std::vector<std::weak_ptr<Context>> contexts = exit_list->contexts;
  const auto for_each_network = [&](auto visit) {
    lock.unlock();
    for (const std::weak_ptr<Context>& known : contexts) {
      if (const std::shared_ptr<Context> context = known.lock()) visit(*context->network());
    }
    lock.lock();
  };
  if (status == 0) for_each_network([](Network& network) { network.quiet(); });
  // A peer that waits for an instance which is still open would keep the closed ones waiting in turn.
  const auto is_open = [](const std::weak_ptr<Context>& known) {
    const std::shared_ptr<Context> context = known.lock();
    return context && !context->health().failed();
  };
  if (std::ranges::any_of(contexts, is_open)) exit_list->in_haste = true;
  exit_list->changed.wait(lock, [] { return exit_list->lingering == 0; });
  exit_list->in_haste = status != 0;
  for_each_network([](Network& network) { network.stop_serving(); });
}

}  // namespace

void watch_for_exit(const std::shared_ptr<Context>& context) {
  static std::once_flag registered;
  std::call_once(registered, [] {
    exit_list = new ExitList;
    on_exit(on_process_exit, nullptr);
    pthread_atfork(nullptr, nullptr, [] { exit_list = new ExitList; });  // A child has none of the threads.
  });
  const std::lock_guard lock(exit_list->mutex);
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
  ++exit_list->lingering;
  std::thread([held = std::move(context)]() mutable {
    become_service_thread("symra-linger");
    serve_until_unneeded(*held->network());
    held.reset();
    const std::lock_guard done(exit_list->mutex);
    --exit_list->lingering;
    exit_list->changed.notify_all();
  }).detach();
}

}  // namespace symra::detail
