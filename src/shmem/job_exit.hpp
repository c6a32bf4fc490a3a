// How one PE ends the whole job, whatever the others are doing and whoever started them. It aborts the
// instance with a reason that holds the exit status, and every PE that finds that reason exits with it.
#pragma once

#include <exception>
#include <span>
#include <stop_token>
#include <thread>

#include "symra/instance.hpp"

namespace symra::shmem {

/// For a global exit that the program asks for. The peers get a moment to print what they were about to.
[[noreturn]] void exit_job(std::span<const Instance* const> instances, int status);
/// For an error that has been printed.
[[noreturn]] void fail_job(const Instance* instance);

/// Does not return if `error` came of a global exit.
void obey_exit(const std::exception& error);

/// Whether a global exit is running this process's exit handlers.
bool is_exiting();

/// Carries out a peer's global exit while this PE is outside the library.
class ExitWatch {
 public:
  explicit ExitWatch(const Instance& instance);
  ExitWatch(const ExitWatch&) = delete;
  ExitWatch& operator=(const ExitWatch&) = delete;
  ~ExitWatch() { stop(); }

  /// Must come before the instance is closed.
  void stop() {
    if (stop_.request_stop()) thread_.join();
  }

 private:
  std::stop_source stop_;
  std::thread thread_;
};

}  // namespace symra::shmem
