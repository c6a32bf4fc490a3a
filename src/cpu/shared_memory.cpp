#include "cpu/shared_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <cerrno>

#include "base/fail.hpp"
#include "symra/names.hpp"

namespace symra::detail {

MemoryFile::MemoryFile(const char* label)
    : file_(check_errno(memfd_create(label, MFD_CLOEXEC), "create shared memory")) {}

FileDescriptor MemoryFile::duplicate() const {
  return FileDescriptor(check_errno(fcntl(file_.get(), F_DUPFD_CLOEXEC, 0), "duplicate a descriptor"));
}

std::uint64_t MemoryFile::identity() const {
  struct stat status{};
  check_errno(fstat(file_.get(), &status), "identify shared memory");
  return status.st_ino;
}

void MemoryFile::commit(Span span) const {
  // Growing past this limit would raise SIGXFSZ instead of failing.
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && span.offset + span.bytes > limit.rlim_cur) {
    fail(ErrorCode::out_of_memory,
         "{} bytes of shared memory are needed, but the file size limit (ulimit -f) is {} bytes",
         span.offset + span.bytes, limit.rlim_cur);
  }
  // A signal undoes the step that it interrupts, so steps are short enough to fit between a profiler's ticks.
  constexpr std::size_t kStep = 1 << 20;
  for (std::size_t done = 0; done < span.bytes;) {
    const Span step = span.part(done, kStep);
    if (fallocate(file_.get(), 0, static_cast<off_t>(step.offset), static_cast<off_t>(step.bytes)) == 0) {
      done += step.bytes;
    } else if (errno != EINTR) {
      fail_errno(fmt::format("commit {} bytes of shared memory", span.bytes));
    }
  }
}

void MemoryFile::release(Span span) const noexcept {
  fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(span.offset),
            static_cast<off_t>(span.bytes));
}

Reservation::Reservation(std::size_t bytes, std::size_t alignment)
    : reserved_bytes_(saturating_sum(bytes, alignment)),
      reserved_(
          mmap(nullptr, reserved_bytes_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) {
  if (reserved_ == MAP_FAILED) {
    fail(
        ErrorCode::limit_exceeded,
        "cannot reserve {} of address space: hold fewer instances, lower SYMRA_HEAP_LIMIT or raise ulimit -v",
        format_bytes(reserved_bytes_));
  }
  data_ = static_cast<std::byte*>(reserved_) +
          (round_up(address_of(reserved_), alignment) - address_of(reserved_));
}

Reservation::~Reservation() { munmap(reserved_, reserved_bytes_); }

void Reservation::map(Span span, const FileDescriptor& file, std::size_t file_offset) const {
  std::byte* at = data_ + span.offset;
  if (mmap(at, span.bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | MAP_NORESERVE, file.get(),
           static_cast<off_t>(file_offset)) == MAP_FAILED) {
    fail_errno("map a peer's memory");
  }
  madvise(at, span.bytes, MADV_DONTDUMP);  // or a core dump would walk every reserved page
}

}  // namespace symra::detail
