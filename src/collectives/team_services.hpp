// What the runtime offers to a library that adds collectives of its own. It is exported, but not installed.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "symra/kernel/detail/digest.hpp"
#include "symra/team.hpp"

namespace symra::detail {

/// The same number of bytes on every member of a team.
struct TeamMemory {
  static constexpr std::size_t kMaxBytes = std::size_t{1} << 32;

  std::shared_ptr<void> owner;
  Window window;  ///< By rank. If the team is not mapped, only `local` is set.
};

class SYMRA_API TeamServices {
 public:
  /// `operation` is what members that are in another call are told this one is in.
  TeamServices(const Team& team, Operation operation);

  [[nodiscard]] int pe() const;
  /// This PE's share of the cores that it may run on.
  [[nodiscard]] int cores() const;
  [[nodiscard]] static std::string processor_name();
  [[nodiscard]] bool is_mapped() const;
  /// Ordinary memory on the device.
  [[nodiscard]] std::shared_ptr<void> allocate(std::size_t bytes) const;
  void abort(std::string_view reason) const;

  // Collective, and blocking.

  /// If `step` throws an Error on any member, the first such is thrown on all.
  void agree(const std::function<void()>& step) const;
  /// Every member's text, by rank.
  [[nodiscard]] std::vector<std::string> gather(std::string_view mine) const;
  /// Not initialised. Dropping it waits for no peer, so the last use must be followed by a meeting.
  [[nodiscard]] TeamMemory share(std::size_t bytes) const;

  /// A barrier that fails the instance unless all members give the same digest. On CUDA it needs a stream.
  void meet(Digest digest, OnStream on) const;
  /// What comes later on `on` follows the team's earlier work, and what came earlier precedes its later work.
  void take_turn(OnStream on) const;
  /// Holds `resource` for as long as the stream's work so far, or a graph of it, can run.
  static void keep(Stream& stream, const std::shared_ptr<const void>& resource);
  /// Waits for the stream's work, whether or not it failed.
  static void drain(Stream& stream);

 private:
  std::shared_ptr<TeamState> team_;
  Operation operation_;
};

}  // namespace symra::detail
