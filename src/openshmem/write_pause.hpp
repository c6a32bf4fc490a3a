#pragma once

#include <csignal>
#include <cstddef>
#include <span>

namespace symra::openshmem {

/// While this lives, other threads that write to the pages wait, so that the pages can be copied and replaced
/// without losing a write. They are left read-only: it is their replacements that must be writable.
/// The calling thread must not write to them. Only one may exist at a time.
class WritePause {
 public:
  explicit WritePause(std::span<std::byte> pages);
  WritePause(const WritePause&) = delete;
  WritePause& operator=(const WritePause&) = delete;
  ~WritePause();

 private:
  sigset_t signal_mask_{};
  struct sigaction earlier_action_{};
};

}  // namespace symra::openshmem
