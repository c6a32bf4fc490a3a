// For tests that run under with_hosts.sh.
#pragma once

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <string>

#include "process/children.hpp"

namespace symra::tests {

/// Moves the calling thread, and the threads that it starts from now on, to one of the hosts.
inline void enter_host(int host) {
  const int space = open(("/run/netns/host" + std::to_string(host)).c_str(), O_RDONLY | O_CLOEXEC);
  ASSERT_EQ(setns(space, CLONE_NEWNET), 0) << "run this test under with_hosts.sh";
  close(space);
}

/// Starts a child for each PE, on the host that `hosts` gives it.
inline void start_on_hosts(Children& children, const std::vector<int>& hosts,
                           const std::function<void(Options)>& body) {
  children.start_all([&](const Options& options) {
    enter_host(hosts.at(options.job->pe));
    body(options);
  });
}

}  // namespace symra::tests
