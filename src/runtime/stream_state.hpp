#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "runtime/team_state.hpp"

namespace symra::detail {

/// The instances and teams that some queued work refers to. Holding them keeps its memory mapped.
struct Usage {
  template <class T>
  static void add_once(std::vector<std::shared_ptr<T>>& list, const std::shared_ptr<T>& item) {
    if (std::ranges::find(list, item) == list.end()) list.push_back(item);
  }

  void add(Context& context);
  void add(const std::shared_ptr<TeamState>& team);
  void add(const Usage& other);
  /// Throws the first failure among the instances.
  void check(const char* call) const;

  std::vector<std::shared_ptr<Context>> contexts;
  std::vector<std::shared_ptr<TeamState>> teams;
  std::vector<std::shared_ptr<const void>> resources;  ///< Of the libraries above this one.
};

class StreamState {
 public:
  StreamState(std::shared_ptr<Context> home, std::unique_ptr<Queue> queue)
      : home_(std::move(home)), queue_(std::move(queue)) {}
  StreamState(const StreamState&) = delete;
  StreamState& operator=(const StreamState&) = delete;
  ~StreamState();

  /// The instance that the stream was made from.
  [[nodiscard]] Context& home() const { return *home_; }
  [[nodiscard]] Queue& queue() const { return *queue_; }

  void require_same_device(const Context& other, const char* what) const;
  /// Returns the queue, having checked that the instance can use it and noted that it does.
  Queue& use(Context& context);
  Queue& use(const std::shared_ptr<TeamState>& team);

  /// Runs `enqueue` with the turn of every one of `teams`.
  void in_turn(std::vector<std::shared_ptr<TeamState>> teams, const std::function<void()>& enqueue);

  void synchronize();
  /// What new work counts toward: the capture that is open, or else the next synchronisation.
  [[nodiscard]] Usage& usage();

  struct Capture {
    Usage usage;
    bool open = true;
  };
  /// The capture that Stream::capture() has open on this stream, or on one that it has joined.
  std::shared_ptr<Capture> capture;
  SideQueues sides;

 private:
  std::shared_ptr<Context> home_;
  Usage pending_;
  std::unique_ptr<Queue> queue_;
};

}  // namespace symra::detail
