#pragma once

#include "backend/queue.hpp"
#include "base/posix.hpp"

namespace symra::detail {

/// Heaps start on a multiple of this, on every PE.
inline constexpr std::size_t kMaxAlignment = std::size_t{1} << 30;

/// One range of addresses per PE of a host, by place and side by side, which get their memory span by span.
/// Each PE commits a span in its own range; when all have, each attaches the others'.
class Segment : public Interface {
 public:
  /// With an extent of 0.
  [[nodiscard]] virtual Window window() const = 0;
  /// Spans start and end on multiples of this.
  [[nodiscard]] virtual std::size_t granule() const = 0;
  [[nodiscard]] virtual bool commits_zeros() const = 0;

  /// Throws if the PEs cannot each commit this much. No PE commits until all have asked.
  virtual void check_room(std::size_t bytes) const = 0;
  /// Returns the descriptor that peers need for attach(), if they need one.
  virtual FileDescriptor commit(Span span) = 0;
  virtual void attach(Span span, int place, const FileDescriptor& memory) = 0;
  /// Undoes as much as was done to the span.
  virtual void release(Span span) noexcept = 0;
};

}  // namespace symra::detail
