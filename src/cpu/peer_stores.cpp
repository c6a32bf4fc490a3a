#include "cpu/peer_stores.hpp"

#include <algorithm>

#include "cpu/copies.hpp"
#include "symra/kernel/detail/wait.hpp"

namespace symra::detail {

void PeerStores::trial(std::byte* target, const std::byte* source, std::size_t bytes) const {
  constexpr std::int64_t kBytesBetweenTrials = 1 << 20;
  const std::size_t half = bytes / 2;
  fence_full();
  const std::uint64_t start = host_clock_ns();
  copy_cached(target, source, half);
  fence_full();
  const std::uint64_t middle = host_clock_ns();
  copy_streamed(target + half, source + half, bytes - half);
  fence_full();
  const std::uint64_t end = host_clock_ns();

  // Streaming must win by a margin, since it also sends the reader to memory.
  const bool streaming_won = 6 * (end - middle) < 5 * (middle - start);
  // It takes two trials to overturn a settled choice, and the second follows soon.
  memory_.streaming_score = std::clamp(memory_.streaming_score + (streaming_won ? 1 : -1), -1, 2);
  const bool settled = memory_.streaming_score == -1 || memory_.streaming_score == 2;
  memory_.bytes_until_trial = settled ? kBytesBetweenTrials : kBytesBetweenTrials / 32;
}

}  // namespace symra::detail
