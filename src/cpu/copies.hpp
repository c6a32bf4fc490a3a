#pragma once

#include <cstddef>

namespace symra::detail {

/// Anything longer would evict itself before anyone reads it, so it is written with streaming stores.
inline constexpr std::size_t kCacheableBytes = 12 << 20;

/// With streaming stores, which are ordered before whatever this thread stores next.
void copy_streamed(std::byte* target, const std::byte* source, std::size_t bytes);

/// With ordinary stores, in the way that takes lines from another core's cache fastest.
void copy_cached(std::byte* target, const std::byte* source, std::size_t bytes);

}  // namespace symra::detail
