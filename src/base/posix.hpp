#pragma once

#include <string_view>
#include <utility>

namespace symra::detail {

/// Throws for errno. `action` completes "cannot ...".
[[noreturn]] void fail_errno(std::string_view action);

template <class Result>
Result check_errno(Result result, std::string_view action) {
  if (result < 0) fail_errno(action);
  return result;
}

/// Names the calling thread, and leaves the process's signals to the program's own threads.
void become_service_thread(const char* name);

class FileDescriptor {
 public:
  FileDescriptor() = default;
  explicit FileDescriptor(int fd) : fd_(fd) {}
  FileDescriptor(FileDescriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~FileDescriptor();

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

}  // namespace symra::detail
