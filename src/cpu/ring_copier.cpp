#include "cpu/ring_copier.hpp"

#include "cpu/copies.hpp"
#include "cpu/peer_stores.hpp"
#include "symra/kernel/detail/host_copy.hpp"

namespace symra::detail {

void RingCopier::fill(std::byte* slot, const std::byte* source, std::size_t bytes) {
  const PeerStores stores(memory_);
  if (stores.is_trial_due(bytes)) return stores.trial(slot, source, bytes);
  stores.should_stream(bytes) ? copy_streamed(slot, source, bytes) : copy_cached(slot, source, bytes);
}

void RingCopier::drain(std::byte* target, const std::byte* slot, std::size_t bytes,
                       std::size_t message_bytes) {
  message_bytes > kCacheableBytes ? copy_streamed(target, slot, bytes) : copy_on_host(target, slot, bytes);
}

}  // namespace symra::detail
