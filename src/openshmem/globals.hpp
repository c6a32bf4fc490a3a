// Makes the executable's global and static variables symmetric. Their pages are replaced by those of a heap
// block, so each variable has a second address, in the heap, through which the C++ API reaches it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "symra/instance.hpp"

namespace symra::openshmem {

struct AddressRange {
  std::uintptr_t first = 0;
  std::size_t bytes = 0;

  [[nodiscard]] std::uintptr_t end() const { return first + bytes; }
  [[nodiscard]] bool contains(const void* address) const {
    return detail::address_of(address) - first < bytes;
  }
};

/// Empty while the variables are private.
struct SharedGlobals {
  AddressRange constants;  ///< The executable below its variables.
  AddressRange variables;
  std::uintptr_t distance_to_heap = 0;
  Window window;  ///< From a variable's own address to its copy on a mapped PE.

  template <class T>
  [[nodiscard]] T* in_heap(T* address) const {
    if (!variables.contains(address)) [[likely]]
      return address;
    return reinterpret_cast<T*>(detail::address_of(address) + distance_to_heap);
  }
  [[nodiscard]] bool is_constant(const void* address, std::size_t bytes) const {
    return constants.contains(address) && bytes <= constants.end() - detail::address_of(address);
  }
};

extern __attribute__((visibility("hidden"))) SharedGlobals shared_globals;

/// Collective. If the PEs run different executables, their variables stay private.
void share_globals(const Instance& instance);
/// Gives the variables private pages again, with the values that they have now.
void unshare_globals();

}  // namespace symra::openshmem
