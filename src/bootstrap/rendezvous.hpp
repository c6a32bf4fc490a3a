#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "bootstrap/job.hpp"
#include "bootstrap/local_socket.hpp"
#include "bootstrap/patience.hpp"
#include "symra/error.hpp"

namespace symra::detail {

namespace bootstrap {
struct Tree;
}

/// Connects the members of a new instance for as long as start-up takes. Inside a host, the kernel vouches
/// for each side's user and the job's secret for its job. Between hosts, TLS does.
class Rendezvous {
 public:
  Rendezvous(const Membership& membership, const Settings& settings);
  ~Rendezvous();

  /// Joins the others and runs `start_up`. An Error on any PE, or its death, is an Error on all of them.
  void run(const std::function<void()>& start_up);

  /// Every PE's message, by PE. Descriptors come only from the PEs of this host.
  std::vector<Message> all_gather(Message mine);

  /// For each PE, the lowest PE on its host. PEs share a host if they can pass descriptors to each other.
  [[nodiscard]] const std::vector<int>& hosts() const { return hosts_; }

  /// The network interface by which this PE reaches the others.
  [[nodiscard]] std::string interface() const { return interface_; }

 private:
  const Membership& membership_;
  const Settings& settings_;
  bootstrap::Patience patience_;
  std::unique_ptr<bootstrap::Tree> tree_;
  std::vector<int> hosts_;
  std::string interface_;
};

}  // namespace symra::detail
