#include "cpu/copies.hpp"

#include "cpu/vector_code.hpp"
#include "symra/kernel/detail/host_copy.hpp"

namespace symra::detail {

void copy_long(void* target, const void* source, std::size_t bytes) noexcept {
  const std::uintptr_t ahead = address_of(target) - address_of(source);
  const bool overlaps = smaller(ahead, 0 - ahead) < bytes;
  // The string copy that memmove uses crawls on AMD's processors if the target is a few bytes further into
  // its page than the source. That is just where malloc puts long blocks.
  const bool crawls = ahead % 4096 != 0 && ahead % 4096 < 64;
  auto* to = static_cast<std::byte*>(target);
  const auto* from = static_cast<const std::byte*>(source);
  if (!overlaps && bytes > kCacheableBytes) {
    copy_streamed(to, from, bytes);
  } else if (!overlaps && crawls) {
    vector_code().copy(to, from, bytes);
  } else {
    std::memmove(target, source, bytes);
  }
}

void copy_streamed(std::byte* target, const std::byte* source, std::size_t bytes) {
  vector_code().stream_copy(target, source, bytes);
  vector_code().finish_streaming();
}

void copy_cached(std::byte* target, const std::byte* source, std::size_t bytes) {
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
  // An aligned string copy claims whole lines without fetching them.
  if (bytes >= 2048 && (address_of(target) - address_of(source)) % 64 == 0) {
    asm volatile("rep movsb" : "+D"(target), "+S"(source), "+c"(bytes)::"memory");
    return;
  }
#endif
  copy_on_host(target, source, bytes);
}

}  // namespace symra::detail
