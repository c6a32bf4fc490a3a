#include "shmem/job_exit.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <optional>

#include "base/text.hpp"
#include "shmem/call.hpp"

namespace symra::shmem {
namespace {

constexpr std::string_view kExitReason = "global exit with status ";
constexpr int kNotExiting = -1;

/// The first thread to set this decides how the process ends.
std::atomic<int> exit_status = kNotExiting;

bool claim_exit(int status) {
  int before = kNotExiting;
  return exit_status.compare_exchange_strong(before, status & 0xff);
}

/// Flushes the streams but runs no exit handlers, which would destroy what other threads are using.
[[noreturn]] void exit_abruptly() {
  flockfile(stdout);
  fcloseall();  // Unlike fflush, this does not wait for a thread that is blocked in reading.
  _exit(exit_status);
}

[[noreturn]] void announce_and_exit(std::span<const Instance* const> instances, int status) {
  if (!claim_exit(status)) exit_abruptly();
  for (const Instance* instance : instances) instance->abort(fmt::format("{}{}", kExitReason, status));
  std::exit(status);
}

std::optional<int> ordered_status(const std::exception& error) {
  const std::string_view text = error.what();
  const std::size_t reason = text.find(kExitReason);
  if (code_of(error) != ErrorCode::aborted || reason == std::string_view::npos) return std::nullopt;
  const auto status = detail::parse_quantity<int>(text.substr(reason + kExitReason.size()));
  return status ? status->number : EXIT_FAILURE;
}

}  // namespace

void exit_job(std::span<const Instance* const> instances, int status) {
  // Programs often have all PEs exit, and only one say why. That one may still be in the last collective.
  constexpr std::chrono::milliseconds kGrace{100};
  if (!instances.empty()) std::this_thread::sleep_for(kGrace);
  announce_and_exit(instances, status);
}

void fail_job(const Instance* instance) {
  announce_and_exit({&instance, instance != nullptr ? 1U : 0U}, EXIT_FAILURE);
}

void obey_exit(const std::exception& error) {
  if (is_exiting()) exit_abruptly();
  if (const std::optional<int> status = ordered_status(error)) announce_and_exit({}, *status);
}

bool is_exiting() { return exit_status != kNotExiting; }

ExitWatch::ExitWatch(const Instance& instance) : thread_(&ExitWatch::watch, this, std::cref(instance)) {}

void ExitWatch::stop() {
  {
    const std::lock_guard lock(mutex_);
    if (std::exchange(stopping_, true)) return;
  }
  stop_asked_.notify_one();
  thread_.join();
}

void ExitWatch::watch(const Instance& instance) {
  constexpr std::chrono::milliseconds kInterval{50};
  sigset_t all_signals;
  sigfillset(&all_signals);
  pthread_sigmask(SIG_BLOCK, &all_signals, nullptr);
  pthread_setname_np(pthread_self(), "symra-exit");
  try {
    std::unique_lock lock(mutex_);
    while (!stop_asked_.wait_for(lock, kInterval, [&] { return stopping_; })) instance.check();
  } catch (const Error& error) {
    // Any other failure is for the program's own next call to report.
    const std::optional<int> status = ordered_status(error);
    if (status && claim_exit(*status)) exit_abruptly();
  }
}

}  // namespace symra::shmem
