// The members of a new instance form a tree. On each host, the first to bind the instance's Unix socket
// leads, and the others connect to it, which proves that they share the host. If members are still missing,
// the leaders of the hosts that the job's address names listen on TCP, and each leader calls those named
// before its own host. The leader that has nobody to call, or nobody who answers, ends up as the root. No PE
// is special, so any subset of a job can assemble.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "bootstrap/address.hpp"
#include "bootstrap/channel.hpp"
#include "bootstrap/gateway.hpp"
#include "bootstrap/job.hpp"

namespace symra::detail::bootstrap {

/// One PE's place in the tree.
struct Tree {
  struct Child {
    Channel channel;
    std::vector<int> pes;  ///< Itself and all below it.
  };

  void tell_all(const frames::Failure& failure) const;

  std::unique_ptr<Gateway> gateway;  ///< Outlives the channels.
  std::optional<Channel> parent;
  std::vector<Child> children;
};

class Assembly {
 public:
  Assembly(const Membership& membership, const Settings& settings, Patience& patience, Tree& tree);

  /// Returns when every member is in the tree.
  frames::Assembled run();

  /// After a failure, tells it to the members that come within a moment. They would otherwise wait in vain.
  void linger(const frames::Failure& failure);

 private:
  bool lead_or_follow();
  void call_parent(FileDescriptor socket, bool is_local);
  void hear_parent();

  frames::Assembled lead();
  void await_news();
  void check_exit_notices() const;
  void open_gateway();
  void hear_gateway();
  void accept_callers();
  void hear_callers();
  bool vet(const Channel& caller, const frames::Hello& hello);
  void admit(Channel caller, const frames::Hello& hello);
  void record(Tree::Child& child, const frames::Joined& joined);

  [[nodiscard]] bool is_attached() const { return tree_.parent && tree_.parent->is_identified(); }
  [[nodiscard]] std::string password(bool is_local) const;
  [[nodiscard]] std::vector<int> absent_members() const;

  const Membership& membership_;
  const Settings& settings_;
  Patience& patience_;
  Tree& tree_;
  JobAddress address_;
  std::uint64_t label_ = 0;

  FileDescriptor listener_;
  std::vector<Channel> callers_;
  std::vector<int> leaders_;  ///< By PE; negative for those that are not at or below this PE.
  bool has_tried_gateway_ = false;
  std::string own_address_;  ///< On the first connection to another host.
  std::string last_turned_away_;
  std::optional<frames::Assembled> assembled_;
};

}  // namespace symra::detail::bootstrap
