// Times any way of getting bytes to a peer that knows when they have come, between PEs 0 and 1.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>

#include "harness/harness.hpp"

namespace symra::bench {

/// What send() is given ends up at the start of the peer's inbox(), where it is when receive() returns.
template <class Library>
concept MessageLibrary = requires(Library library, const std::uint64_t* words, std::size_t count) {
  { library.inbox() } -> std::same_as<std::uint64_t*>;
  library.send(words, count);
  library.receive(count);
};

inline std::size_t longest_message(const Harness& harness) {
  return std::ranges::max(harness.tasks(), {}, &Task::bytes).bytes / sizeof(std::uint64_t);
}

/// "ping-pong" is a half round trip. "stream" is one message's share of a series that flows one way.
template <MessageLibrary Library>
void time_messages(Harness& harness, Library& library) {
  const bool is_origin = harness.pe() == 0;
  std::vector<std::uint64_t> outbox(longest_message(harness));
  std::uint64_t stamp = 0;
  for (const Task& task : harness.tasks()) {
    const std::size_t count = task.bytes / sizeof stamp;
    const bool streams = task.operation == "stream";
    const int messages = task.bytes > 65536 ? 32 : 128;
    harness.report_median(task, [&] {
      std::fill_n(outbox.begin(), count, ++stamp);
      const double time = harness.time_aligned([&] {
        for (int message = 1; message <= messages; ++message) {
          is_origin ? library.send(outbox.data(), count) : library.receive(count);
          if (streams && message < messages) continue;
          const std::size_t answer = streams ? 1 : count;
          is_origin ? library.receive(answer) : library.send(outbox.data(), answer);
        }
      });
      const std::size_t received = streams && is_origin ? 1 : count;
      if (std::count(library.inbox(), library.inbox() + received, stamp) !=
          static_cast<std::ptrdiff_t>(received))
        fail(task, "wrong result");
      return time / (streams ? messages : 2 * messages);
    });
  }
}

}  // namespace symra::bench
