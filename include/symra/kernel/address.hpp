// From a heap address to a peer's copy of it. In a kernel a bad address or PE fails the instance: the call
// does nothing, and the next synchronisation throws.
#pragma once

#include "symra/kernel/detail/remote.hpp"

namespace symra {
namespace detail {

/// A view knows how far the heap reached when it was made, so a miss asks the host before it is a fault.
SYMRA_COLD inline void* locate_afresh(Monitor* monitor, Operation operation, const void* address,
                                      std::size_t bytes, int pe) {
  if (load_relaxed(&monitor->broken) != 0) return nullptr;
  const bool remote = is_remote(monitor, pe);
  void* found = find_on_host(*monitor->status, address, bytes, remote ? monitor->status->pe : pe);
  if (found == nullptr && bytes != 0) {
    report(monitor, FaultKind::bad_access, Digest::of(operation), pe, address_of(address), bytes);
  } else if (remote && operation == Operation::peer_pointer) {
    report(monitor, FaultKind::not_mapped, Digest::of(operation), pe);
  }
  return remote ? nullptr : found;
}

/// Null if `pe` is on another host, or after a fault.
template <class T>
SYMRA_INLINE T* locate(const View& view, Operation operation, T* address, std::size_t bytes, int pe) {
  if (T* remote = view.heap.find(address, bytes, pe)) return remote;
  if (T* remote = kOnGpu ? view.host_heap.find(address, bytes, pe) : nullptr) return remote;
  return static_cast<T*>(locate_afresh(view.monitor, operation, address, bytes, pe));
}

/// As locate(), for `count` values that are each accessed indivisibly.
template <class T>
SYMRA_INLINE T* locate_words(const View& view, Operation operation, T* address, std::size_t count, int pe) {
  if (is_aligned(address, sizeof(T))) return locate(view, operation, address, bytes_of<T>(count), pe);
  report(view.monitor, FaultKind::misaligned, Digest::of(operation), pe, address_of(address), sizeof(T));
  return nullptr;
}

/// As locate_words(), for one word that is to be read and changed in one step.
template <class T>
SYMRA_INLINE T* locate_atom(const View& view, Operation operation, T* address, int pe) {
  T* remote = locate_words(view, operation, address, 1, pe);
  if (!kOnGpu || remote == nullptr || view.atomics.includes(view.heap.reserves(address), pe)) return remote;
  report(view.monitor, FaultKind::no_atomics, Digest::of(operation), pe);
  return nullptr;
}

}  // namespace detail

/// Whether `pe` is on this host, so that loads and stores reach it.
[[nodiscard]] SYMRA_INLINE bool is_mapped(const View& view, int pe) {
  return pe >= 0 && pe < view.pe_count() && !(view.has_network && detail::is_remote(view.monitor, pe));
}

/// A mapped PE's copy of a heap address, for plain loads and stores. Null after a fault.
template <class T>
[[nodiscard]] SYMRA_INLINE T* peer_pointer(const View& view, T* address, int pe) {
  return detail::locate(view, detail::Operation::peer_pointer, address, 1, pe);
}

}  // namespace symra
