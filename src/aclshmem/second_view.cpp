// The runtime calls that map a heap a second time.
#include "aclshmem/second_view.hpp"

#include <unistd.h>

#include <mutex>

#include "aclshmem/device.hpp"
#include "aclshmem/view_space.hpp"

namespace symra::aclshmem {
namespace {

/// Programs reserve the size of one heap, but its blocks may be up to twice as far from its base (see Heaps).
/// A view that fills its reservation therefore gets this much room.
constexpr std::size_t kRoomPerByte = 2;

struct Reserved {
  std::unique_ptr<ViewSpace> space;
  std::size_t bytes;  ///< That were asked for.
  std::map<void*, SecondView> views{};
};

std::mutex reservations_mutex;

std::map<std::byte*, Reserved>& reservations() {
  static auto* all =
      new std::map<std::byte*, Reserved>;  // CUDA may be gone by the time of static destructors.
  return *all;
}

Reserved& reservation_around(void* address, std::size_t bytes) {
  for (auto& [start, reserved] : reservations()) {
    const std::size_t offset = detail::address_of(address) - detail::address_of(start);
    if (offset < reserved.bytes && bytes <= reserved.bytes - offset) return reserved;
  }
  fail(ErrorCode::invalid_argument, "{} bytes at {} are not reserved", bytes, address);
}

/// Null if `address` is in no PE's device heap.
const Heaps* heaps_around(const void* address) {
  for (const auto& [id, live] : sessions()) {
    if (live->heaps.bytes_from(address) != 0) return &live->heaps;
  }
  return nullptr;
}

void follow_blocks(ViewSpace& space, const SecondView& view) {
  if (const Heaps* heaps = heaps_around(view.heap)) space.follow(view, heaps->blocks_beside(view.heap));
}

}  // namespace

void update_second_views() {
  const std::lock_guard lock(reservations_mutex);
  for (const auto& [start, reserved] : reservations()) {
    for (const auto& [address, view] : reserved.views) follow_blocks(*reserved.space, view);
  }
}

SYMRA_BEGIN_C_API

aclError aclrtReserveMemAddress(void** address, size_t bytes, size_t alignment, void* /*wanted*/,
                                uint64_t /*flags*/) {
  return runtime_code_from(__func__, [&] {
    required(address, "the pointer for the result") = nullptr;
    if (bytes == 0 || bytes > PTRDIFF_MAX / kRoomPerByte ||
        alignment > static_cast<std::size_t>(getpagesize()))
      fail(ErrorCode::invalid_argument, "{} bytes cannot be reserved with an alignment of {}", bytes,
           alignment);
    const int gpu = current_device().gpu();
    auto space = gpu < 0 ? reserve_on_host(kRoomPerByte * bytes) : reserve_on_gpu(kRoomPerByte * bytes, gpu);
    std::byte* start = space->start();
    const std::lock_guard lock(reservations_mutex);
    reservations().emplace(start, Reserved{std::move(space), bytes});
    *address = start;
  });
}

aclError aclrtMemMapSelectedLink(void* address, size_t bytes, void* heap, uint32_t link) {
  return runtime_code_from(__func__, [&] {
    if (link > ACL_RT_MEM_LINK_IDX_1) fail(ErrorCode::invalid_argument, "there is no link {}", link);
    const Heaps* heaps = heaps_around(heap);
    if (heaps == nullptr)
      fail(ErrorCode::invalid_argument, "{} is not in the heap of a PE on this host", heap);
    const std::lock_guard lock(reservations_mutex);
    Reserved& reserved = reservation_around(address, bytes);
    if (reserved.views.contains(address)) fail(ErrorCode::invalid_argument, "{} is mapped already", address);
    const std::size_t room = bytes == reserved.bytes ? kRoomPerByte * bytes : bytes;
    const SecondView view{static_cast<std::byte*>(address), static_cast<std::byte*>(heap),
                          std::min(room, heaps->bytes_from(heap))};
    reserved.space->map(view);
    reserved.views[address] = view;
    follow_blocks(*reserved.space, view);
  });
}

aclError aclrtUnmapMem(void* address) {
  return runtime_code_from(__func__, [&] {
    const std::lock_guard lock(reservations_mutex);
    Reserved& reserved = reservation_around(address, 1);
    const auto view = reserved.views.extract(address);
    if (!view) fail(ErrorCode::invalid_argument, "nothing is mapped at {}", address);
    reserved.space->unmap(view.mapped());
  });
}

aclError aclrtReleaseMemAddress(void* address) {
  return runtime_code_from(__func__, [&] {
    const std::lock_guard lock(reservations_mutex);
    if (reservations().erase(static_cast<std::byte*>(address)) == 0)
      fail(ErrorCode::invalid_argument, "nothing is reserved at {}", address);
  });
}

SYMRA_END_C_API

}  // namespace symra::aclshmem
