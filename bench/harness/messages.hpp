// Times any way of getting bytes to a peer that knows when they have come, between PEs 0 and 1.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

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

/// Answers each message with one as long, or with `streams` only the last, with one word.
template <MessageLibrary Library>
void exchange_messages(Library& library, bool is_origin, std::span<const std::uint64_t> outbox, int messages,
                       bool streams) {
  const std::size_t answer = streams ? 1 : outbox.size();
  for (int message = 1; message <= messages; ++message) {
    is_origin ? library.send(outbox.data(), outbox.size()) : library.receive(outbox.size());
    if (streams && message < messages) continue;
    is_origin ? library.receive(answer) : library.send(outbox.data(), answer);
  }
}

/// "ping-pong" is a half round trip. "stream" is one message's share of a series that flows one way.
template <MessageLibrary Library>
void time_messages(Harness& harness, Library& library) {
  const bool is_origin = harness.pe() == 0;
  std::uint64_t stamp = 0;
  for (const Task& task : harness.tasks()) {
    std::vector<std::uint64_t> outbox(task.bytes / sizeof stamp);
    const bool streams = task.operation == "stream";
    const int messages = task.bytes > 65536 ? 32 : 128;
    const std::ptrdiff_t received = streams && is_origin ? 1 : std::ssize(outbox);
    harness.report_median(task, [&] {
      std::ranges::fill(outbox, ++stamp);
      const double time =
          harness.time_aligned([&] { exchange_messages(library, is_origin, outbox, messages, streams); });
      if (std::count(library.inbox(), library.inbox() + received, stamp) != received)
        fail(task, "wrong result");
      return time / (streams ? messages : 2 * messages);
    });
  }
}

}  // namespace symra::bench
