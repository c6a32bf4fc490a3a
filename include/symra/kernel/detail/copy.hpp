// Copies by a group of threads. They neither synchronise nor order anything.
#pragma once

#include <cstring>

#include "symra/kernel/detail/host_copy.hpp"
#include "symra/kernel/group.hpp"

namespace symra::detail {

struct alignas(16) Vector {
  std::uint32_t words[4];
};

/// Keeps several loads in flight per thread, which is what a GPU's bandwidth depends on.
template <class Unit, GroupOrGrid G>
SYMRA_INLINE void copy_units(const G& group, void* target, const void* source, std::size_t count) {
  constexpr int kInFlight = 4;
  auto* to = static_cast<Unit*>(target);
  const auto* from = static_cast<const Unit*>(source);
  const std::size_t step = group.size();
  std::size_t i = group.rank();
  SYMRA_NO_UNROLL
  for (; i + ((kInFlight - 1) * step) < count; i += kInFlight * step) {
    Unit units[kInFlight];
    SYMRA_UNROLL
    for (int j = 0; j < kInFlight; ++j) units[j] = from[i + (j * step)];
    SYMRA_UNROLL
    for (int j = 0; j < kInFlight; ++j) to[i + (j * step)] = units[j];
  }
  SYMRA_NO_UNROLL
  for (; i < count; i += step) to[i] = from[i];
}

/// Copies in units of `Unit` wherever the target is aligned for it, and the ends byte by byte.
template <class Unit, GroupOrGrid G>
SYMRA_INLINE void copy_in(const G& group, std::byte* target, const std::byte* source, std::size_t bytes) {
  const std::size_t head = smaller((0 - address_of(target)) % sizeof(Unit), bytes);
  const std::size_t body = (bytes - head) / sizeof(Unit) * sizeof(Unit);
  copy_units<Unit>(group, target + head, source + head, body / sizeof(Unit));
  SYMRA_NO_UNROLL
  for (const std::size_t i : group.indices(bytes - body)) {
    const std::size_t at = i < head ? i : i + body;
    target[at] = source[at];
  }
}

template <GroupOrGrid G>
SYMRA_INLINE void copy(const G& group, void* target, const void* source, std::size_t bytes) {
  auto* to = static_cast<std::byte*>(target);
  const auto* from = static_cast<const std::byte*>(source);
  if constexpr (kOnGpu) {
    const std::uintptr_t skew = address_of(to) - address_of(from);
    if (bytes <= 8 * group.size() && (address_of(to) | address_of(from) | bytes) % 8 == 0) {
      // A word per thread at most: what counts is latency, and so the number of instructions.
      const std::size_t i = group.rank();
      if (8 * i < bytes)
        static_cast<std::uint64_t*>(target)[i] = static_cast<const std::uint64_t*>(source)[i];
    } else if (skew % 16 == 0) {
      copy_in<Vector>(group, to, from, bytes);
    } else if (skew % 4 == 0) {
      copy_in<std::uint32_t>(group, to, from, bytes);
    } else {
      copy_units<std::byte>(group, to, from, bytes);
    }
  } else {
    const Span mine = Group<G> ? Span{0, bytes} : Span{0, bytes}.share(group.rank(), group.size());
    if (mine.bytes != 0) copy_on_host(to + mine.offset, from + mine.offset, mine.bytes);
  }
}

template <class Unit, GroupOrGrid G>
SYMRA_INLINE void copy_2d_in(const G& group, std::byte* target, const std::byte* source,
                             const Shape2d& bytes) {
  if constexpr (kOnGpu) {
    const std::size_t columns = bytes.columns / sizeof(Unit);
    for (const std::size_t i : group.indices(bytes.rows * columns)) {
      const std::size_t row = columns == 1 ? i : i / columns;
      const std::size_t column = (i - (row * columns)) * sizeof(Unit);
      *reinterpret_cast<Unit*>(target + (row * bytes.target_pitch) + column) =
          *reinterpret_cast<const Unit*>(source + (row * bytes.source_pitch) + column);
    }
  } else {
    const Shape2d shape = bytes;  // A copy, which the stores cannot alias.
    for (const std::size_t row : group.indices(shape.rows))
      memcpy(target + (row * shape.target_pitch), source + (row * shape.source_pitch), sizeof(Unit));
  }
}

template <GroupOrGrid G>
SYMRA_HD void copy_2d(const G& group, void* target, const void* source, const Shape2d& bytes) {
  auto* to = static_cast<std::byte*>(target);
  const auto* from = static_cast<const std::byte*>(source);
  if (bytes.rows == 1 || (bytes.columns == bytes.target_pitch && bytes.columns == bytes.source_pitch)) {
    copy(group, to, from, bytes.rows * bytes.columns);
    return;
  }
  // A GPU moves the widest unit that divides everything; a CPU moves whole rows, inline if they are short.
  const std::size_t all =
      address_of(to) | address_of(from) | bytes.columns | bytes.target_pitch | bytes.source_pitch;
  switch (kOnGpu ? smaller(all & (0 - all), 16) : bytes.columns) {
    case 1: copy_2d_in<std::uint8_t>(group, to, from, bytes); break;
    case 2: copy_2d_in<std::uint16_t>(group, to, from, bytes); break;
    case 4: copy_2d_in<std::uint32_t>(group, to, from, bytes); break;
    case 8: copy_2d_in<std::uint64_t>(group, to, from, bytes); break;
    case 16: copy_2d_in<Vector>(group, to, from, bytes); break;
    default:
      for (const std::size_t row : group.indices(bytes.rows)) {
        copy_on_host(to + (row * bytes.target_pitch), from + (row * bytes.source_pitch), bytes.columns);
      }
  }
}

inline constexpr std::size_t kLineBytes = 64;

/// On the CPU, starts to fetch cache lines, with `kToWrite` as their only owner.
template <bool kToWrite>
SYMRA_INLINE void prefetch([[maybe_unused]] const void* start, [[maybe_unused]] std::size_t bytes) {
#ifndef __CUDA_ARCH__
  for (std::size_t at = 0; at < bytes; at += kLineBytes) {
    const char* line = static_cast<const char*>(start) + at;
#ifdef __x86_64__
    if constexpr (kToWrite) {
      asm volatile("prefetchw (%0)" ::"r"(line));  // which compilers do not emit for baseline x86-64
      continue;
    }
#endif
    __builtin_prefetch(line, kToWrite ? 1 : 0);
  }
#endif
}

/// Word `index` of a buffer of `bytes`, at any alignment, padded with zeros past the end.
SYMRA_INLINE std::uint64_t load_word(const std::byte* buffer, std::size_t bytes, std::size_t index) {
  const std::byte* at = buffer + (8 * index);
  const std::size_t length = smaller(bytes - (8 * index), 8);
  std::uint64_t word = 0;
  if constexpr (kOnGpu) {
    if (length == 8 && is_aligned(at, 8)) return *reinterpret_cast<const std::uint64_t*>(at);
    SYMRA_NO_UNROLL
    for (unsigned i = 0; i < length; ++i) word |= static_cast<std::uint64_t>(at[i]) << (8 * i);
  } else {
    memcpy(&word, at, length);
  }
  return word;
}

SYMRA_INLINE void store_word(std::byte* buffer, std::size_t bytes, std::size_t index, std::uint64_t word) {
  std::byte* at = buffer + (8 * index);
  const std::size_t length = smaller(bytes - (8 * index), 8);
  if constexpr (!kOnGpu) {
    memcpy(at, &word, length);
  } else if (length == 8 && is_aligned(at, 8)) {
    *reinterpret_cast<std::uint64_t*>(at) = word;
  } else {
    SYMRA_NO_UNROLL
    for (unsigned i = 0; i < length; ++i) at[i] = static_cast<std::byte>(word >> (8 * i));
  }
}

}  // namespace symra::detail
