#include "cpu/worker.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/thread.hpp"

namespace symra::detail {
namespace {

/// Yields rather than spins, since the other side often shares this core.
template <class Ready>
bool linger(Ready ready) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(100);
  while (!ready()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

}  // namespace

Worker::~Worker() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  work_arrived_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void Worker::start() {
  if (!thread_.joinable()) thread_ = start_thread(&Worker::run, this);
}

void Worker::submit(Task task) {
  {
    const std::lock_guard lock(mutex_);
    start();
    pending_.push_back(std::move(task));
    submitted_.store(submitted() + 1, std::memory_order_relaxed);
  }
  work_arrived_.notify_one();
}

void Worker::await(std::uint64_t tasks) {
  if (linger([&] { return done(tasks); })) return;
  std::unique_lock lock(mutex_);
  work_done_.wait(lock, [&] {
    wake_at_ = std::min(wake_at_.load(), tasks);
    return done(tasks);
  });
}

void Worker::finish() {
  if (std::unique_lock lock(mutex_); has_next_batch()) {
    std::vector<Task> batch = std::exchange(pending_, {});
    lock.unlock();
    perform(batch);
    lock.lock();
    if (!pending_.empty()) work_arrived_.notify_one();  // What other threads have added may start now.
  }
  await(submitted());
}

bool Worker::has_next_batch() const { return !pending_.empty() && done(submitted() - pending_.size()); }

void Worker::perform(std::vector<Task>& batch) noexcept {
  for (Task& task : batch) {
    task();
    task = nullptr;  // What it holds is gone by the time it counts as done.
    if (++completed_ >= wake_at_.load()) {
      const std::lock_guard lock(mutex_);
      wake_at_ = UINT64_MAX;
      work_done_.notify_all();
    }
  }
}

void Worker::run() {
  for (std::vector<Task> batch;; batch.clear()) {
    linger([&] { return !done(submitted()); });
    {
      std::unique_lock lock(mutex_);
      work_arrived_.wait(lock, [&] { return stopping_ || has_next_batch(); });
      if (pending_.empty()) return;
      batch.swap(pending_);
    }
    perform(batch);
  }
}

}  // namespace symra::detail
