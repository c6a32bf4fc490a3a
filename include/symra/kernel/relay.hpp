// Blocking transfers that pass through the block's scratch, one half loading while the other is stored. On
// Hopper and later one thread drives the bulk copy engine, so a small block moves as much as a large one.
#pragma once

#include "symra/kernel/transfer.hpp"

namespace symra {

/// A part of the block's scratch: at least 32 bytes, aligned to 16.
struct Scratch {
  void* data;
  std::size_t bytes;
};

namespace detail {

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
/// Addresses and sizes are multiples of 16. Run by one thread.
__device__ inline void relay_in_bulk(std::byte* target, const std::byte* source, std::size_t bytes,
                                     void* scratch, std::uint32_t half) {
  __shared__ std::uint64_t arrivals[2];
  const auto barriers = static_cast<std::uint32_t>(__cvta_generic_to_shared(arrivals));
  const auto halves = static_cast<std::uint32_t>(__cvta_generic_to_shared(scratch));
  const auto length = [&](std::size_t tile) {
    return static_cast<std::uint32_t>(smaller(bytes - tile * half, half));
  };
  const auto load = [&](std::size_t tile) {
    const std::uint32_t side = tile % 2;
    asm volatile(
        "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%3], %2;"
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
            halves + side * half),
        "l"(source + tile * half), "r"(length(tile)), "r"(barriers + side * 8)
        : "memory");
  };
  asm volatile(
      "mbarrier.init.shared::cta.b64 [%0], 1; mbarrier.init.shared::cta.b64 [%0 + 8], 1; "
      "fence.proxy.async;" ::"r"(barriers)
      : "memory");
  const std::size_t tiles = divide_up(bytes, half);
  for (std::size_t tile = 0; tile < smaller(tiles, 2); ++tile) load(tile);
  for (std::size_t tile = 0; tile < tiles; ++tile) {
    const std::uint32_t side = tile % 2;
    // This waits for the copy engine, never for a peer.
    for (std::uint32_t landed = 0; landed == 0;) {
      asm volatile(
          "{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
          : "=r"(landed)
          : "r"(barriers + side * 8), "r"(static_cast<std::uint32_t>(tile / 2 % 2))
          : "memory");
    }
    asm volatile(
        "cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;"
        "cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;" ::"l"(target + tile * half),
        "r"(halves + side * half), "r"(length(tile))
        : "memory");
    if (tile + 2 < tiles) load(tile + 2);
  }
  asm volatile(
      "cp.async.bulk.wait_group 0; fence.proxy.async;"
      "mbarrier.inval.shared::cta.b64 [%0]; mbarrier.inval.shared::cta.b64 [%0 + 8];" ::"r"(barriers)
      : "memory");
}
#endif

SYMRA_HD inline void relay(const Block& block, void* target, const void* source, std::size_t bytes,
                           Scratch scratch) {
  constexpr std::size_t kLargestHalf = 512 * 1024;
  auto* to = static_cast<std::byte*>(target);
  const auto* from = static_cast<const std::byte*>(source);
  const std::size_t half = smaller(scratch.bytes / 32 * 16, kLargestHalf);
  block.sync();
  std::size_t done = 0;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  if (half != 0 && (address_of(to) | address_of(from) | address_of(scratch.data)) % 16 == 0 &&
      __isShared(scratch.data) && __isGlobal(to) && __isGlobal(from)) {
    done = bytes / 16 * 16;
    if (block.is_leader()) relay_in_bulk(to, from, done, scratch.data, half);
    block.sync();
  }
#endif
  for (std::size_t side = 0; half != 0 && done < bytes; side ^= 1) {
    std::byte* tile = static_cast<std::byte*>(scratch.data) + (side * half);
    const std::size_t length = smaller(half, bytes - done);
    detail::copy(block, tile, from + done, length);
    block.sync();
    detail::copy(block, to + done, tile, length);
    done += length;
  }
  detail::copy(block, to + done, from + done, bytes - done);  // all of it, if the scratch is too small to use
  block.sync();
}

}  // namespace detail

template <Copyable T>
SYMRA_INLINE void put_through(const Block& block, const View& view, T* target, const T* source,
                              std::size_t count, int pe, Scratch scratch) {
  const std::size_t bytes = detail::bytes_of<T>(count);
  if (T* remote = detail::locate(view, detail::Operation::put, target, bytes, pe)) {
    detail::relay(block, remote, source, bytes, scratch);
  } else {
    detail::between_syncs(block, [&] {
      detail::transfer_unmapped(block, view, detail::Operation::put, target, source, detail::one_row(bytes),
                                pe);
    });
  }
}

template <Copyable T>
SYMRA_INLINE void get_through(const Block& block, const View& view, T* target, const T* source,
                              std::size_t count, int pe, Scratch scratch) {
  const std::size_t bytes = detail::bytes_of<T>(count);
  if (const T* remote = detail::locate(view, detail::Operation::get, source, bytes, pe)) {
    detail::relay(block, target, remote, bytes, scratch);
  } else {
    detail::between_syncs(block, [&] {
      detail::transfer_unmapped(block, view, detail::Operation::get, target, source, detail::one_row(bytes),
                                pe);
    });
  }
}

}  // namespace symra
