#pragma once

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>

namespace symra::shmem {

enum class Pages : std::uint8_t {
  shared,  ///< They stay where they are, too. They must belong to a shared mapping.
  moved,
};

/// Puts the pages at `from` in place of those at `to`, in one step. False, with errno set, if it cannot.
inline bool remap(const void* from, void* to, std::size_t bytes, Pages pages) {
  // Not the C library's mremap: UCX replaces that with one that drops the last argument.
  return syscall(SYS_mremap, from, pages == Pages::shared ? 0 : bytes, bytes,
                 long{MREMAP_MAYMOVE | MREMAP_FIXED}, to) != -1;
}

}  // namespace symra::shmem
