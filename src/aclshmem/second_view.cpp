// The runtime calls that map a heap a second time. A heap is one file, so later blocks show in the view too.
#include <sys/mman.h>
#include <unistd.h>

#include <mutex>

#include "aclshmem/device.hpp"
#include "base/posix.hpp"

namespace symra::aclshmem {
namespace {

/// Programs reserve the size of one heap. On the CPU both kinds lie in one range, so a block may be up to
/// twice as far from the base. A view that fills its reservation therefore gets this much room.
constexpr std::size_t kRoomPerByte = 2;

std::mutex views_mutex;
std::map<std::byte*, std::size_t> reservations;  ///< With the bytes that were asked for.
std::map<std::byte*, std::size_t> views;

void* reserve(void* address, std::size_t bytes, int flags) {
  void* reserved =
      mmap(address, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1, 0);
  if (reserved == MAP_FAILED) detail::fail_errno(fmt::format("reserve {} bytes of address space", bytes));
  return reserved;
}

/// How long a view of `bytes` at `address` may be.
std::size_t room_at(std::byte* address, std::size_t bytes) {
  for (const auto& [start, reserved] : reservations) {
    if (address == start && bytes == reserved) return kRoomPerByte * reserved;
    if (address >= start && bytes <= reserved && address + bytes <= start + reserved) return bytes;
  }
  fail(ErrorCode::invalid_argument, "{} bytes at {} are not reserved", bytes, static_cast<void*>(address));
}

std::size_t heap_bytes_from(const void* address) {
  for (const auto& [id, live] : sessions()) {
    if (const std::size_t bytes = live->heaps.bytes_from(address, HeapKind::device)) {
      if (live->instance.device() != Device::cpu)
        fail(ErrorCode::unsupported, "a GPU's heap cannot be mapped a second time");
      return bytes;
    }
  }
  fail(ErrorCode::invalid_argument, "{} is not in the heap of a PE on this host", address);
}

}  // namespace

SYMRA_BEGIN_C_API

aclError aclrtReserveMemAddress(void** address, size_t bytes, size_t alignment, void* wanted,
                                uint64_t /*flags*/) {
  return runtime_code_from(__func__, [&] {
    required(address, "the pointer for the result") = nullptr;
    if (bytes == 0 || alignment > static_cast<std::size_t>(getpagesize()))
      fail(ErrorCode::invalid_argument, "the size is 0, or the alignment is above a page's");
    const std::lock_guard lock(views_mutex);
    *address = reserve(wanted, detail::saturating_product(kRoomPerByte, bytes), 0);
    reservations[static_cast<std::byte*>(*address)] = bytes;
  });
}

aclError aclrtMemMapSelectedLink(void* address, size_t bytes, void* heap, uint32_t link) {
  return runtime_code_from(__func__, [&] {
    if (link > ACL_RT_MEM_LINK_IDX_1) fail(ErrorCode::invalid_argument, "there is no link {}", link);
    const std::lock_guard lock(views_mutex);
    auto* start = static_cast<std::byte*>(address);
    const std::size_t length = std::min(room_at(start, bytes), heap_bytes_from(heap));
    if (mremap(heap, 0, length, MREMAP_MAYMOVE | MREMAP_FIXED, address) == MAP_FAILED)
      detail::fail_errno("map the heap again");
    views[start] = length;
  });
}

aclError aclrtUnmapMem(void* address) {
  return runtime_code_from(__func__, [&] {
    const std::lock_guard lock(views_mutex);
    const auto view = views.extract(static_cast<std::byte*>(address));
    if (!view) fail(ErrorCode::invalid_argument, "nothing is mapped at {}", address);
    reserve(address, view.mapped(), MAP_FIXED);
  });
}

aclError aclrtReleaseMemAddress(void* address) {
  return runtime_code_from(__func__, [&] {
    const std::lock_guard lock(views_mutex);
    const auto reservation = reservations.extract(static_cast<std::byte*>(address));
    if (!reservation) fail(ErrorCode::invalid_argument, "nothing is reserved at {}", address);
    const std::size_t bytes = kRoomPerByte * reservation.mapped();
    views.erase(views.lower_bound(reservation.key()), views.lower_bound(reservation.key() + bytes));
    munmap(address, bytes);
  });
}

SYMRA_END_C_API

}  // namespace symra::aclshmem
