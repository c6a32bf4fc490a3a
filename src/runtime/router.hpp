// Sends each one-sided access on its way: over the link that reaches its PE, one that is named, or several.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>

#include "backend/backend.hpp"
#include "symra/route.hpp"

namespace symra::detail {

class Context;
class StreamState;

/// The queues on which the copy and network parts of a transfer run beside its mapped part.
class SideQueues {
 public:
  /// Queues `part` after the work so far on `after`, if there is one, and returns its end.
  std::unique_ptr<Marker> start(Context& context, Link link, const Access& part, Queue* after);
  /// For a forked child.
  void abandon_queues();

 private:
  std::unique_ptr<Queue> queues_[3];  ///< By Link.
};

class Router {
 public:
  explicit Router(Context& context) : context_(context) {}

  [[nodiscard]] bool reaches(int pe, Link link) const;

  // The remote addresses of `access` are this PE's own copies, and have been checked.

  /// Over the usual link to `pe`. Without a stream it returns the access's result.
  std::uint64_t submit(const Access& access, int pe, StreamState* stream, Completion completion);
  /// A contiguous transfer. With no route, it is striped if that has measured faster.
  void submit(const Access& access, int pe, const Route* route, StreamState* stream, Completion completion);

  /// Whether something may be under way that only quiet() puts in order with mapped accesses.
  [[nodiscard]] bool has_side_traffic() const { return has_side_traffic_.load(std::memory_order_acquire); }
  /// Completes the accesses that were made outside streams.
  void quiet();

 private:
  using Shares = decltype(Route::shares);

  struct Measurement {
    Shares fastest;
    bool beats_mapped;  ///< Clearly enough for transfers that name no route.
  };

  [[nodiscard]] Link usual_link(int pe) const;
  [[nodiscard]] Access aim(Access access, int pe, Link link) const;
  std::uint64_t run(const Access& aimed, StreamState* stream, Completion completion);
  void check(const Shares& shares, int pe) const;
  void stripe(const Access& access, int pe, const Shares& shares, StreamState* stream, Completion completion);
  std::optional<Measurement> find_measurement(const Access& access, int pe, bool may_measure);
  Measurement measure(const Access& access, int pe);

  Context& context_;
  std::atomic<bool> has_side_traffic_ = false;
  std::mutex mutex_;
  std::map<std::pair<int, Operation>, Measurement> measurements_;
  SideQueues sides_;
  std::shared_ptr<Marker> unfinished_[3];  ///< By Link: the end of the last part that no call has waited for.
};

}  // namespace symra::detail
