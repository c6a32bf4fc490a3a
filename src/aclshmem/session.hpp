// ACLSHMEM's instances, the one that is current, and its rules for errors.
#pragma once

#include <map>
#include <memory>

#include "aclshmem/heaps.hpp"
#include "detail/aclshmem.h"
#include "shmem/call.hpp"
#include "shmem/job_exit.hpp"
#include "shmem/team_table.hpp"

namespace symra::aclshmem {

using detail::fail;
using shmem::required;

/// An instance, with what ACLSHMEM adds to it.
struct Session {
  Session(std::uint64_t id, const Options& options, std::size_t heap_size, unsigned engine_mask);

  aclshmem_instance_ctx context;
  Instance instance;
  shmem::TeamTable teams;
  Heaps heaps;
  shmem::ExitWatch exit_watch;
  unsigned engines;  ///< ACLSHMEM_DATA_OP_* bits.
};

/// By id. The calls that change it, or which one is current, must not overlap with any other.
std::map<std::uint64_t, std::unique_ptr<Session>>& sessions();

struct Current {
  std::uint64_t id;
  Session* session;  ///< Null if that instance does not exist.
  Window heap;       ///< Empty unless this thread can load and store it.
};
extern __attribute__((visibility("hidden"))) Current current;

void make_current(std::uint64_t id);
/// Must follow every change to the current instance's heaps.
void publish_heap();

/// These throw if there is none.
Session& session_of(std::uint64_t id);
inline Session& session() { return current.session != nullptr ? *current.session : session_of(current.id); }

/// Logs the error and returns its aclshmem_error_code_t.
int report_error(const std::exception& error, const char* name);

struct Call : shmem::CallSite {
  /// There is no quiet on the host, and programs count on their calls running in order.
  static constexpr bool kDefers = false;

  static const Instance& instance() { return session().instance; }
  template <class T>
  [[nodiscard]] __attribute__((always_inline)) T* find(T* address, std::size_t length, int pe) const {
    return current.heap.find(address, length, pe);
  }
  static int mapped_pe() { return static_cast<int>(current.heap.first_pe); }
  static int instance_pe(int pe) { return pe; }
  /// The link of the first engine that the program asked for, where that is not the usual one.
  static std::optional<Link> link_to(int pe);
  template <class T>
  static T* in_heap(T* address) {
    return address;
  }
  static bool is_constant(const void* /*address*/, std::size_t /*bytes*/) { return false; }
  void report(const std::exception& error) const;
};

/// Runs the body of a C function. The result is the body's own or else ACLSHMEM_SUCCESS, or an error's code.
template <class Body>
int code_from(const char* name, Body body) {
  try {
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return ACLSHMEM_SUCCESS;
    } else {
      return body();
    }
  } catch (const std::exception& error) {
    return report_error(error, name);
  }
}

}  // namespace symra::aclshmem
