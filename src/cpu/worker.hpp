#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace symra::detail {

/// A thread that runs tasks in order, a batch at a time. It lingers briefly for more, and then sleeps.
class Worker {
 public:
  using Task = std::function<void()>;

  Worker() = default;
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  /// Finishes the tasks.
  ~Worker();

  /// Optional: the first task starts the thread too.
  void start();
  void submit(Task task);
  /// Counts the tasks so far, for done() and await().
  [[nodiscard]] std::uint64_t submitted() const { return submitted_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool done(std::uint64_t tasks) const { return completed_.load() >= tasks; }
  void await(std::uint64_t tasks);
  /// Awaits all tasks, and runs them itself if the thread has not begun, which saves two changes of thread.
  void finish();

 private:
  /// Under the lock. One batch runs at a time.
  [[nodiscard]] bool has_next_batch() const;
  void perform(std::vector<Task>& batch) noexcept;
  void run();

  std::mutex mutex_;
  std::condition_variable work_arrived_;
  std::condition_variable work_done_;
  std::vector<Task> pending_;
  bool stopping_ = false;
  std::atomic<std::uint64_t> submitted_ = 0;
  // A sleeper lowers `wake_at_` and then reads `completed_`; the worker raises `completed_` and then reads
  // `wake_at_`. All four are sequentially consistent, so at least one side sees the other.
  alignas(64) std::atomic<std::uint64_t> completed_ = 0;
  std::atomic<std::uint64_t> wake_at_ = UINT64_MAX;
  std::thread thread_;
};

}  // namespace symra::detail
