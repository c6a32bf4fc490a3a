// How the CPU copies a transfer's bytes.
#pragma once

#include <cstddef>
#include <cstring>

#include "symra/config.hpp"

namespace symra::detail {

SYMRA_API void copy_long(void* target, const void* source, std::size_t bytes) noexcept;

/// As memmove, which from 2 KiB on is up to 25 times slower at some alignments.
SYMRA_INLINE void copy_on_host(void* target, const void* source, std::size_t bytes) {
#ifdef __CUDA_ARCH__
  memcpy(target, source, bytes);
#else
  bytes < 2048 ? (void)std::memmove(target, source, bytes) : copy_long(target, source, bytes);
#endif
}

}  // namespace symra::detail
