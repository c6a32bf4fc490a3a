#pragma once

#include <system_error>
#include <thread>
#include <utility>

#include "base/fail.hpp"

namespace symra::detail {

/// As std::thread's constructor, but a refusal is an Error that names the limit.
template <class... Args>
std::thread start_thread(Args&&... args) {
  try {
    return std::thread(std::forward<Args>(args)...);
  } catch (const std::system_error& error) {
    fail(ErrorCode::limit_exceeded, "cannot start a thread (see ulimit -u, or the container's pids.max): {}",
         error.code().message());
  }
}

}  // namespace symra::detail
