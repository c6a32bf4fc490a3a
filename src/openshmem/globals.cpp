#include "openshmem/globals.hpp"

#include <link.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <mutex>
#include <vector>

#include "base/posix.hpp"
#include "openshmem/write_pause.hpp"
#include "shmem/remap.hpp"

namespace symra::openshmem {

SharedGlobals shared_globals;

namespace {

using shmem::Pages;
using ProgramHeader = ElfW(Phdr);

struct Segment {
  AddressRange pages;
  bool writable;

  [[nodiscard]] std::byte* data() const { return reinterpret_cast<std::byte*>(pages.first); }
};

/// The loaded executable, cut at its first page that stays writable.
struct Executable {
  AddressRange constants;
  AddressRange variables;
  std::vector<Segment> segments;  ///< Those of `variables`. The large code models put constants among them.
};

Executable find_executable() {
  dl_phdr_info program{};
  const auto keep_first = [](dl_phdr_info* object, std::size_t /*bytes*/, void* kept) {
    *static_cast<dl_phdr_info*>(kept) = *object;
    return 1;
  };
  dl_iterate_phdr(keep_first, &program);
  const std::span headers(program.dlpi_phdr, program.dlpi_phnum);
  const std::size_t page = getpagesize();
  const auto start_of = [&](const ProgramHeader& header) {
    return (program.dlpi_addr + header.p_vaddr) / page * page;
  };
  const auto end_of = [&](const ProgramHeader& header) {
    return program.dlpi_addr + header.p_vaddr + header.p_memsz;
  };

  // The loader has made the whole pages of this part read-only.
  const auto relocated = std::ranges::find(headers, PT_GNU_RELRO, &ProgramHeader::p_type);
  const std::uintptr_t end_of_relocated = relocated != headers.end() ? end_of(*relocated) / page * page : 0;

  Executable executable;
  executable.constants.first = start_of(*std::ranges::find(headers, PT_LOAD, &ProgramHeader::p_type));
  for (const ProgramHeader& header : headers) {
    const std::uintptr_t first = std::max(start_of(header), end_of_relocated);
    const std::uintptr_t end = detail::round_up(end_of(header), page);
    const bool writable = (header.p_flags & PF_W) != 0;
    if (header.p_type != PT_LOAD || first >= end || (!writable && executable.segments.empty())) continue;
    if (executable.segments.empty()) executable.variables.first = first;
    executable.segments.push_back({{first, end - first}, writable});
    executable.variables.bytes = end - executable.variables.first;
  }
  executable.constants.bytes = executable.variables.first - executable.constants.first;
  return executable;
}

/// Never destroyed, since exit handlers may finalize or fork.
const Executable& executable() {
  static const auto* found = new Executable(find_executable());
  return *found;
}

/// Where `segment` lies in a copy of all the variables.
std::byte* place_in(std::byte* copy, const Segment& segment) {
  return copy + (segment.pages.first - executable().variables.first);
}

/// The target starts out zero, and pages that would stay so are left untouched. This is not memcpy, which a
/// sanitizer would stop at the gaps between variables.
__attribute__((no_sanitize("address", "thread"))) void copy_segment(std::byte* copy, const Segment& segment) {
  const auto* source = reinterpret_cast<const std::uint64_t*>(segment.data());
  auto* target = reinterpret_cast<std::uint64_t*>(place_in(copy, segment));
  for (std::size_t i = 0; i < segment.pages.bytes / sizeof *source; ++i) {
    if (source[i] != 0) target[i] = source[i];
  }
}

void replace_segment(std::byte* copy, const Segment& segment, Pages pages) {
  if (!shmem::remap(place_in(copy, segment), segment.data(), segment.pages.bytes, pages)) {
    // The old pages may be gone, and then not even an exit handler could run.
    std::perror("symra: error: cannot remap the program's global variables");
    _exit(EXIT_FAILURE);
  }
}

void move_variables(std::byte* copy, Pages pages) {
  for (const Segment& segment : executable().segments) {
    if (segment.writable) {
      const WritePause pause({segment.data(), segment.pages.bytes});
      copy_segment(copy, segment);
      replace_segment(copy, segment, pages);
    } else if (pages == Pages::shared) {
      copy_segment(copy, segment);
    }
  }
}

void advise_variables(int advice) {
  for (const Segment& segment : executable().segments) {
    if (segment.writable) madvise(segment.data(), segment.pages.bytes, advice);
  }
}

/// Makes MPI and UCX forget that they have registered the variables' pages with a network card: they watch
/// for this advice. It loses no data as long as the pages are shared.
void drop_registrations() { advise_variables(MADV_DONTNEED); }

/// Null if there is no room.
std::byte* map_private_copy() {
  void* copy =
      mmap(nullptr, executable().variables.bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return copy == MAP_FAILED ? nullptr : static_cast<std::byte*>(copy);
}

/// Unmaps what replace_segment() has left of a private copy. Its holes may have new owners by now.
void unmap_remains(std::byte* copy) {
  std::byte* next = copy;
  for (const Segment& segment : executable().segments) {
    if (!segment.writable) continue;
    if (place_in(copy, segment) > next) munmap(next, place_in(copy, segment) - next);
    next = place_in(copy, segment) + segment.pages.bytes;
  }
}

// A forked child would go on sharing its parent's variables. It cannot copy them itself, because the parent
// runs on meanwhile, so the parent makes the copy beforehand.

std::mutex remapping;
std::byte* copy_for_child;

void before_fork() {
  remapping.lock();
  copy_for_child = shared_globals.variables.bytes != 0 ? map_private_copy() : nullptr;
  if (copy_for_child == nullptr) return;
  for (const Segment& segment : executable().segments) {
    if (segment.writable) copy_segment(copy_for_child, segment);
  }
}

void after_fork_in_parent() {
  if (copy_for_child != nullptr) munmap(copy_for_child, executable().variables.bytes);
  remapping.unlock();
}

void after_fork_in_child() {
  if (std::exchange(shared_globals, {}).variables.bytes != 0) {
    // Without a copy this fails, and ends the child before it can do harm.
    for (const Segment& segment : executable().segments) {
      if (segment.writable) replace_segment(copy_for_child, segment, Pages::moved);
    }
    unmap_remains(copy_for_child);
  }
  remapping.unlock();
}

/// Registered at load time, so that the program's own handlers run before the copy and after the swap.
[[maybe_unused]] const int fork_handlers =
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);

bool all_have_same_layout(const Instance& instance) {
  const std::size_t constants = executable().constants.bytes;
  const std::size_t variables = executable().variables.bytes;
  std::size_t extremes[] = {constants, ~constants, variables, ~variables};
  instance.world().allreduce(extremes, extremes, std::size(extremes), ReduceOp::max);
  return extremes[0] == ~extremes[1] && extremes[2] == ~extremes[3];
}

}  // namespace

void share_globals(const Instance& instance) {
  if (!all_have_same_layout(instance)) return;
  const AddressRange variables = executable().variables;
  auto* block = static_cast<std::byte*>(instance.allocate_bytes(
      variables.bytes, {.alignment = static_cast<std::size_t>(getpagesize()), .zeroed = true}));
  const std::lock_guard lock(remapping);
  move_variables(block, Pages::shared);
  drop_registrations();
  advise_variables(MADV_DODUMP);  // The heap is left out of core dumps.
  Window window = instance.view().heap;
  window.first += block - window.local;
  window.local = reinterpret_cast<std::byte*>(variables.first);
  window.extent = variables.bytes;
  shared_globals = {executable().constants, variables, detail::address_of(block) - variables.first, window};
}

void unshare_globals() {
  const std::lock_guard lock(remapping);
  if (shared_globals.variables.bytes == 0) return;
  std::byte* copy = map_private_copy();
  if (copy == nullptr) detail::fail_errno("get memory for the program's global variables");
  drop_registrations();
  move_variables(copy, Pages::moved);
  unmap_remains(copy);
  shared_globals = {};
}

}  // namespace symra::openshmem
