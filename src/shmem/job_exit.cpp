#include "shmem/job_exit.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <optional>

#include "base/posix.hpp"
#include "base/text.hpp"
#include "base/thread.hpp"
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

void watch_for_exit(const std::stop_token& stop, const Instance& instance) {
  constexpr std::chrono::milliseconds kInterval{50};
  detail::become_service_thread("symra-exit");
  std::mutex unshared;
  std::condition_variable_any stop_asked;
  std::unique_lock lock(unshared);
  try {
    while (!stop_asked.wait_for(lock, stop, kInterval, [&] { return stop.stop_requested(); }))
      instance.check();
  } catch (const Error& error) {
    // Any other failure is for the program's own next call to report.
    const std::optional<int> status = ordered_status(error);
    if (status && claim_exit(*status)) exit_abruptly();
  }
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

ExitWatch::ExitWatch(const Instance& instance)
    : thread_(detail::start_thread(watch_for_exit, stop_.get_token(), std::cref(instance))) {}

}  // namespace symra::shmem
