#pragma once

#include <chrono>
#include <functional>
#include <vector>

#include "bootstrap/job.hpp"
#include "bootstrap/local_socket.hpp"
#include "symra/error.hpp"

namespace symra::detail {

/// Connects the members of a new instance in a star around its PE 0, for as long as start-up takes.
/// The kernel vouches for each side's user, and the job's secret for its job.
class Rendezvous {
 public:
  Rendezvous(const Membership& membership, const Settings& settings);

  /// Joins the others and runs `start_up`. An Error on any PE, or its death, is an Error on all of them.
  void run(const std::function<void()>& start_up);

  /// Every PE's message, by PE. Descriptors come only from the PEs of this host.
  std::vector<Message> all_gather(Message mine);

  /// For each PE, the lowest PE on its host. PEs share a host if they can pass descriptors to each other.
  [[nodiscard]] const std::vector<int>& hosts() const { return hosts_; }

  /// The network interface by which this PE reaches the others.
  [[nodiscard]] std::string interface() const {
    return settings_.interface.empty() ? "lo" : settings_.interface;
  }

 private:
  using Clock = std::chrono::steady_clock;

  void join();
  void admit_members();
  bool admit_next(std::chrono::milliseconds patience);
  void admit(FileDescriptor socket, const Message& hello);
  void tell_members(const Error& error);

  void send(int pe, const Message& message);
  Message receive(int pe);
  void check_progress(const std::vector<int>& awaited);
  [[nodiscard]] std::vector<int> absent_members() const;

  const Membership& membership_;
  const Settings& settings_;
  const Clock::time_point started_ = Clock::now();
  bool stall_reported_ = false;
  std::vector<int> hosts_ = std::vector<int>(membership_.size());
  FileDescriptor listener_;
  std::vector<FileDescriptor> callers_;  ///< Connected, but not yet identified.
  std::vector<FileDescriptor> sockets_;  ///< By PE. Only PE 0 has more than one.
};

}  // namespace symra::detail
