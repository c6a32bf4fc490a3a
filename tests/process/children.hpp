#pragma once

#include <sys/types.h>

#include <atomic>
#include <functional>
#include <vector>

#include "support/harness.hpp"

namespace symra::tests {

/// Runs `body` while the system refuses this process any new thread. Only for a child: it stops being root.
void without_new_threads(const std::function<void()>& body);

/// A counter that forked processes share.
class SharedCounter {
 public:
  SharedCounter();
  SharedCounter(const SharedCounter&) = delete;
  SharedCounter& operator=(const SharedCounter&) = delete;
  ~SharedCounter();

  void add() const { ++*value_; }
  void await(int count) const;

 private:
  std::atomic<int>* value_;
};

/// PEs that are children of the test, with no launcher. Each exits with 0 if its expectations held.
class Children {
 public:
  explicit Children(int count, std::string address = make_unique_id("lo"))
      : count_(count), address_(std::move(address)) {}
  Children(const Children&) = delete;
  Children& operator=(const Children&) = delete;
  /// Expects success from every child that was not killed.
  ~Children();

  /// Returns the child's place, for signal() and kill(): its PE number, if they are started in order.
  int start(int pe, const std::function<void(Options)>& body);
  void start_all(const std::function<void(Options)>& body);
  void signal(int child, int number) const;
  void kill(int child);
  /// Expects it to end in success.
  void await(int child);

 private:
  int count_;
  std::string address_;
  std::vector<pid_t> processes_;
};

}  // namespace symra::tests
