#include "cpu/ring_copier.hpp"

#include "cpu/copies.hpp"
#include "cpu/peer_stores.hpp"
#include "cpu/vector_code.hpp"
#include "symra/kernel/detail/host_copy.hpp"

namespace symra::detail {
namespace {

void stream_and_finish(std::byte* target, const std::byte* source, std::size_t bytes) {
  vector_code().stream_copy(target, source, bytes);
  vector_code().finish_streaming();
}

}  // namespace

void RingCopier::fill(std::byte* slot, const std::byte* source, std::size_t bytes) {
  const PeerStores stores(memory_);
  if (stores.is_trial_due(bytes)) return stores.trial(slot, source, bytes);
  stores.should_stream(bytes) ? stream_and_finish(slot, source, bytes) : copy_cached(slot, source, bytes);
}

void RingCopier::drain(std::byte* target, const std::byte* slot, std::size_t bytes,
                       std::size_t message_bytes) {
  message_bytes > kCacheableBytes ? stream_and_finish(target, slot, bytes)
                                  : copy_on_host(target, slot, bytes);
}

}  // namespace symra::detail
