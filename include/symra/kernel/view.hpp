// The small copyable views through which kernels use an instance or a team. They hold no ownership: the
// instance or team must stay alive while a kernel that has its view runs.
#pragma once

#include <cstddef>
#include <cstdint>

#include "symra/kernel/detail/ordering.hpp"
#include "symra/kernel/detail/sizes.hpp"

namespace symra {

namespace detail {
class Crossing;
struct Monitor;
struct TeamHeader;
}  // namespace detail

/// The copies of one heap that a run of consecutive PEs hold, mapped side by side in this process.
struct Window {
  std::byte* first = nullptr;  ///< The copy of `first_pe`.
  std::byte* local = nullptr;
  std::size_t stride = 0;
  std::size_t extent = 0;  ///< Where the last live block ends. The host changes it while other threads read.
  std::uint32_t pe_count = 0;
  std::uint32_t first_pe = 0;
  /// `pe_count` if `first_pe` is 0, or else 0. It spares a CPU a third of a scalar put's time.
  std::uint32_t from_zero = 0;

  /// `pe`'s copy of `bytes` at `address`, or null if the PE or any of the bytes is out of range.
  template <class T>
  [[nodiscard]] SYMRA_INLINE T* find(T* address, std::size_t bytes, int pe) const {
    const std::size_t offset = detail::address_of(address) - detail::address_of(local);
    const std::size_t end = kOnGpu ? extent : detail::load_relaxed(&extent);
    auto index = static_cast<std::uint32_t>(pe);
    if (kOnGpu || __builtin_expect(static_cast<long>(index >= from_zero), 0) != 0) {
      index -= first_pe;
      if (index >= pe_count) return nullptr;
    }
    if (offset >= end || bytes > end - offset) [[unlikely]]
      return nullptr;
    auto* remote = reinterpret_cast<T*>(first + (index * stride) + offset);
    // This spares the caller a test, and the compiler a warning about huge copies.
    if (!kOnGpu && (remote == nullptr || bytes > PTRDIFF_MAX)) __builtin_unreachable();
    return remote;
  }

  /// Whether `address` is in the range reserved for this PE's copy, allocated or not.
  [[nodiscard]] SYMRA_INLINE bool reserves(const void* address) const {
    return detail::address_of(address) - detail::address_of(local) < stride;
  }

  [[nodiscard]] SYMRA_INLINE Window snapshot() const {
    return {first, local, stride, detail::load_relaxed(&extent), pe_count, first_pe, from_zero};
  }
};

namespace detail {

inline constexpr Window kEmptyWindow{};

/// How a team's workspace is cut up. Sizes and offsets are in bytes.
struct Geometry {
  std::uint32_t lanes;
  std::uint32_t lane_bytes;
  std::uint32_t packets_offset;
  std::uint32_t packet_slot_bytes;
  std::uint32_t packet_capacity;  ///< The payload that one sender may put in a packet slot.
  std::uint32_t staging_offset;
  std::uint32_t staging_slot_bytes;
  std::uint32_t staging_capacity;  ///< What each receiver gets when a staging slot is split among them.
};

/// Where a GPU's read-modify-writes are atomic.
struct AtomicReach {
  std::uint64_t device_heaps = UINT64_MAX;  ///< One bit per PE.
  bool host_heaps = true;

  [[nodiscard]] SYMRA_INLINE bool includes(bool in_device_heap, int pe) const {
    return in_device_heap ? ((device_heaps >> (pe & 63)) & 1) != 0 : host_heaps;
  }
};

/// In a team that spans hosts only `pe` is set.
struct Member {
  std::byte* lanes;
  std::byte* heap;
  int pe;
};

}  // namespace detail

struct View {
  [[nodiscard]] SYMRA_INLINE int pe() const { return own_pe; }
  [[nodiscard]] SYMRA_INLINE int pe_count() const { return instance_size; }

  Window heap;
  Window host_heap;  ///< Empty on the CPU.
  detail::Monitor* monitor;
  int own_pe;
  int instance_size;
  detail::AtomicReach atomics;
  bool has_network;
};

struct TeamView {
  [[nodiscard]] SYMRA_INLINE int rank() const { return own_rank; }
  [[nodiscard]] SYMRA_INLINE int size() const { return member_count; }
  /// Whether all members are on this host, so that loads and stores reach them.
  [[nodiscard]] SYMRA_INLINE bool is_mapped() const { return crossing == nullptr; }
  /// Blocks with an index below this can run collectives of their own.
  [[nodiscard]] SYMRA_INLINE int max_blocks() const { return static_cast<int>(geometry.lanes); }

  /// The instance's number for the PE at `rank`, or -1 if there is no such rank.
  [[nodiscard]] SYMRA_INLINE int pe_of(int rank) const {
    return rank >= 0 && rank < member_count ? members[rank].pe : -1;
  }
  /// The rank of the instance's PE `pe`, or -1 if it is no member.
  [[nodiscard]] SYMRA_INLINE int rank_of(int pe) const {
    for (int rank = 0; rank < member_count; ++rank) {
      if (members[rank].pe == pe) return rank;
    }
    return -1;
  }
  /// The rank in `other` of this team's member `rank`, or -1 if it has none.
  [[nodiscard]] SYMRA_INLINE int translate(int rank, const TeamView& other) const {
    return other.monitor == monitor ? other.rank_of(pe_of(rank)) : -1;
  }

  int own_rank;
  int member_count;
  const detail::Member* members;
  detail::TeamHeader* header;
  detail::Monitor* monitor;
  const std::byte* heap;
  std::size_t heap_stride;
  detail::Geometry geometry;
  Device device;
  Algorithm algorithm;
  bool has_network;
  bool shares_cores;           ///< Some PEs of the instance take turns on a core, so each round is slow.
  detail::Crossing* crossing;  ///< A host object that runs the collectives of a team that spans hosts.
};

}  // namespace symra
