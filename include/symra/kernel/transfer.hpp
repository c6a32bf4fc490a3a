// Puts and gets inside kernels. The local side may be any memory that the kernel can reach, scratch included.
//
// A blocking call synchronises its group before and after. An _nbi call does neither: the threads may run
// ahead of each other until quiet(). A Grid cannot synchronise, so its calls are like _nbi ones.
#pragma once

#include "symra/kernel/address.hpp"
#include "symra/kernel/detail/copy.hpp"

namespace symra {
namespace detail {

template <GroupOrGrid G, class Body>
SYMRA_INLINE void between_syncs(const G& group, Body body) {
  if constexpr (Group<G>) group.sync();
  body();
  if constexpr (Group<G>) group.sync();
}

/// What a transfer does when locate() has missed. The network needs only one thread's attention.
template <GroupOrGrid G>
SYMRA_INLINE void transfer_unmapped(const G& group, const View& view, Operation name, void* target,
                                    const void* source, Shape2d bytes, int pe) {
  if (group.rank() == 0) transfer_remotely(view.monitor, name, target, source, bytes, pe);
}

SYMRA_INLINE bool is_usual_link(const View& view, Link link, int pe) {
  return pe == view.pe() || link == (is_mapped(view, pe) ? Link::mapped : Link::network);
}

/// A transfer with a neighbour over the network. It is complete on return, so mapped ones cannot overtake it.
SYMRA_COLD inline void transfer_by_link(Monitor* monitor, Link link, Operation name, void* target,
                                        const void* source, std::size_t bytes, int pe) {
  const void* found = locate_afresh(monitor, name, name == Operation::get ? source : target, bytes, pe);
  if (bytes == 0) return;
  if (link != Link::network || !monitor->status->has_network_inside_host)
    return report(monitor, FaultKind::no_link, Digest::of(name), pe, static_cast<unsigned>(link));
  if (found == nullptr) return;
  access_remotely(
      monitor, {.name = name, .target = target, .source = source, .bytes = one_row(bytes), .remote_pe = pe});
  quiet_remotely(monitor);
}

}  // namespace detail

template <GroupOrGrid G, Copyable T>
SYMRA_INLINE void put_nbi(const G& group, const View& view, T* target, const T* source, std::size_t count,
                          int pe) {
  const std::size_t bytes = detail::bytes_of<T>(count);
  if (T* remote = detail::locate(view, detail::Operation::put, target, bytes, pe)) {
    detail::copy(group, remote, source, bytes);
  } else {
    detail::transfer_unmapped(group, view, detail::Operation::put, target, source, detail::one_row(bytes),
                              pe);
  }
}

template <GroupOrGrid G, Copyable T>
SYMRA_INLINE void get_nbi(const G& group, const View& view, T* target, const T* source, std::size_t count,
                          int pe) {
  const std::size_t bytes = detail::bytes_of<T>(count);
  if (const T* remote = detail::locate(view, detail::Operation::get, source, bytes, pe)) {
    detail::copy(group, target, remote, bytes);
  } else {
    detail::transfer_unmapped(group, view, detail::Operation::get, target, source, detail::one_row(bytes),
                              pe);
  }
}

// The same, over a named link. A kernel has the mapped one and the network; streams have the copy link too.

template <GroupOrGrid G, Copyable T>
SYMRA_INLINE void put_nbi(const G& group, const View& view, T* target, const T* source, std::size_t count,
                          int pe, Link link) {
  if (detail::is_usual_link(view, link, pe)) return put_nbi(group, view, target, source, count, pe);
  if (group.rank() == 0)
    detail::transfer_by_link(view.monitor, link, detail::Operation::put, target, source,
                             detail::bytes_of<T>(count), pe);
}

template <GroupOrGrid G, Copyable T>
SYMRA_INLINE void get_nbi(const G& group, const View& view, T* target, const T* source, std::size_t count,
                          int pe, Link link) {
  if (detail::is_usual_link(view, link, pe)) return get_nbi(group, view, target, source, count, pe);
  if (group.rank() == 0)
    detail::transfer_by_link(view.monitor, link, detail::Operation::get, target, source,
                             detail::bytes_of<T>(count), pe);
}

template <GroupOrGrid G, Copyable T>
SYMRA_INLINE void put_2d_nbi(const G& group, const View& view, T* target, const T* source, Shape2d shape,
                             int pe) {
  const Shape2d bytes = detail::in_bytes<T>(shape);
  const std::size_t reach = detail::footprint(bytes.rows, bytes.columns, bytes.target_pitch);
  if (T* remote = detail::locate(view, detail::Operation::put, target, reach, pe)) {
    detail::copy_2d(group, remote, source, bytes);
  } else {
    detail::transfer_unmapped(group, view, detail::Operation::put, target, source, bytes, pe);
  }
}

template <GroupOrGrid G, Copyable T>
SYMRA_INLINE void get_2d_nbi(const G& group, const View& view, T* target, const T* source, Shape2d shape,
                             int pe) {
  const Shape2d bytes = detail::in_bytes<T>(shape);
  const std::size_t reach = detail::footprint(bytes.rows, bytes.columns, bytes.source_pitch);
  if (const T* remote = detail::locate(view, detail::Operation::get, source, reach, pe)) {
    detail::copy_2d(group, target, remote, bytes);
  } else {
    detail::transfer_unmapped(group, view, detail::Operation::get, target, source, bytes, pe);
  }
}

template <GroupOrGrid G, Copyable T>
SYMRA_INLINE void put(const G& group, const View& view, T* target, const T* source, std::size_t count,
                      int pe) {
  detail::between_syncs(group, [&] { put_nbi(group, view, target, source, count, pe); });
}

template <GroupOrGrid G, Copyable T>
SYMRA_INLINE void get(const G& group, const View& view, T* target, const T* source, std::size_t count,
                      int pe) {
  detail::between_syncs(group, [&] { get_nbi(group, view, target, source, count, pe); });
}

template <GroupOrGrid G, Copyable T>
SYMRA_INLINE void put_2d(const G& group, const View& view, T* target, const T* source, Shape2d shape,
                         int pe) {
  detail::between_syncs(group, [&] { put_2d_nbi(group, view, target, source, shape, pe); });
}

template <GroupOrGrid G, Copyable T>
SYMRA_INLINE void get_2d(const G& group, const View& view, T* target, const T* source, Shape2d shape,
                         int pe) {
  detail::between_syncs(group, [&] { get_2d_nbi(group, view, target, source, shape, pe); });
}

template <GroupOrGrid G, Copyable T>
SYMRA_INLINE void put_strided(const G& group, const View& view, T* target, const T* source,
                              std::size_t target_stride, std::size_t source_stride, std::size_t count,
                              int pe) {
  put_2d(group, view, target, source, {count, 1, target_stride, source_stride}, pe);
}

template <GroupOrGrid G, Copyable T>
SYMRA_INLINE void get_strided(const G& group, const View& view, T* target, const T* source,
                              std::size_t target_stride, std::size_t source_stride, std::size_t count,
                              int pe) {
  get_2d(group, view, target, source, {count, 1, target_stride, source_stride}, pe);
}

/// By the calling thread alone.
template <Scalar T>
SYMRA_INLINE void put_value(const View& view, T* target, Value<T> value, int pe) {
  if (T* remote = detail::locate_words(view, detail::Operation::put, target, 1, pe)) {
    detail::store_relaxed(remote, value);
  } else {
    detail::transfer_remotely(view.monitor, detail::Operation::put, nullptr, nullptr, {}, pe,
                              {detail::WordAction::store, sizeof(T), target, detail::to_bits(value)});
  }
}

/// By the calling thread alone.
template <Scalar T>
[[nodiscard]] SYMRA_INLINE T get_value(const View& view, const T* source, int pe) {
  const T* remote = detail::locate_words(view, detail::Operation::get, source, 1, pe);
  if (remote != nullptr) return detail::load_relaxed(remote);
  return detail::from_bits<T>(
      detail::fetch_remotely(view.monitor, AtomicOp::load, source, sizeof(T), 0, 0, pe));
}

/// A blocking copy within this PE, such as into or out of scratch.
template <GroupOrGrid G, Copyable T>
SYMRA_INLINE void copy(const G& group, T* target, const T* source, std::size_t count) {
  detail::between_syncs(group, [&] { detail::copy(group, target, source, count * sizeof(T)); });
}

/// The group's earlier puts reach each PE before its later ones do.
template <Group G>
SYMRA_INLINE void fence(const G& group) {
  group.sync();
  detail::fence_release();
}

/// Completes the group's earlier puts and gets.
template <Group G>
SYMRA_INLINE void quiet(const G& group, const View& view) {
  detail::fence_full();
  group.sync();
  if (view.has_network) [[unlikely]] {
    if (group.is_leader()) detail::quiet_remotely(view.monitor);
    group.sync();
  }
}

}  // namespace symra
