// Memory that processes share by descriptor. It has no name, so it goes when its last user does.
#pragma once

#include <cstddef>

#include "base/posix.hpp"
#include "symra/kernel/detail/sizes.hpp"

namespace symra::detail {

/// A multiple of the page size on every supported system.
inline constexpr std::size_t kHostGranule = 64 * std::size_t{1024};

class MemoryFile {
 public:
  explicit MemoryFile(const char* label);
  explicit MemoryFile(FileDescriptor file) : file_(std::move(file)) {}

  [[nodiscard]] FileDescriptor duplicate() const;
  [[nodiscard]] const FileDescriptor& descriptor() const { return file_; }
  /// The same in every process that holds the file.
  [[nodiscard]] std::uint64_t identity() const;

  /// Gives the span its pages, and grows the file to hold it.
  void commit(Span span) const;
  /// Returns the span's pages to the system. It reads as zeros afterwards.
  void release(Span span) const noexcept;

 private:
  FileDescriptor file_;
};

/// Addresses, with no memory behind them until a file is mapped there.
class Reservation {
 public:
  Reservation(std::size_t bytes, std::size_t alignment);
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation();

  [[nodiscard]] std::byte* data() const { return data_; }
  /// The file may be shorter than the span, and grow later.
  void map(Span span, const FileDescriptor& file, std::size_t file_offset = 0) const;

 private:
  std::size_t reserved_bytes_;
  void* reserved_;
  std::byte* data_;
};

}  // namespace symra::detail
