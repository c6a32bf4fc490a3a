#include "base/posix.hpp"

#include <pthread.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <system_error>

#include "base/fail.hpp"

namespace symra::detail {

void fail_errno(std::string_view action) {
  const int number = errno;
  ErrorCode code = ErrorCode::system;
  if (number == ENOMEM || number == ENOSPC) code = ErrorCode::out_of_memory;
  if (number == EMFILE || number == ENFILE) code = ErrorCode::limit_exceeded;
  fail(code, "cannot {}: {}", action, std::generic_category().message(number));
}

void become_service_thread(const char* name) {
  sigset_t all_signals;
  sigfillset(&all_signals);
  pthread_sigmask(SIG_BLOCK, &all_signals, nullptr);
  pthread_setname_np(pthread_self(), name);
}

FileDescriptor::~FileDescriptor() {
  if (fd_ >= 0) close(fd_);
}

}  // namespace symra::detail
