#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "base/settings.hpp"

namespace symra::detail::bootstrap {

/// How often a wait at start-up looks at the clock.
inline constexpr std::chrono::milliseconds kPollInterval{50};
/// How long a PE that has failed stays, to tell those that are still on their way.
inline constexpr std::chrono::milliseconds kLingerAfterFailure{500};

/// Applies the deadline and the stall report to the waits of one start-up.
class Patience {
 public:
  Patience(int pe, const Settings& settings) : pe_(pe), settings_(settings) {}

  [[nodiscard]] Seconds waited() const { return std::chrono::steady_clock::now() - started_; }

  /// For a wait for `absent`, or for PEs unknown if it is empty.
  void check(const std::vector<int>& absent);
  /// For a wait for a PE that knows better who is missing. It is given time to say so.
  void check_deferring() const;

  /// Reports will mention this: the latest reason why the wait may be in vain.
  void note_obstacle(std::string text) { obstacle_ = std::move(text); }
  /// Reports will mention this, and come early: why there may be no job at all.
  void note_doubt(std::string text) { doubt_ = std::move(text); }

  void warn(std::string_view text) const;

 private:
  [[nodiscard]] std::string describe_wait(const std::vector<int>& absent) const;

  int pe_;
  const Settings& settings_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  bool reported_ = false;
  std::string obstacle_;
  std::string doubt_;
};

}  // namespace symra::detail::bootstrap
