// The pages are made read-only, and a handler for SIGSEGV has each faulting thread try again. A write then
// succeeds once the pages are replaced, and a real fault reaches the program's own handler once that is back.
#include "openshmem/write_pause.hpp"

#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <optional>
#include <string>
#include <thread>

#include "base/text.hpp"

namespace symra::openshmem {
namespace {

void retry_later(int signal, siginfo_t* origin, void* /*context*/) {
  const bool was_sent = origin->si_code <= 0;
  if (was_sent) raise(signal);  // A fault happens again by itself.
  sched_yield();
}

/// The clock ticks for which a thread has run. Empty unless it is runnable, or held by a tracer.
std::optional<long> ticks_if_runnable(const std::filesystem::path& thread) {
  constexpr int kState = 1;  // Counted from the end of the thread's name, which may hold any characters.
  constexpr int kUserTime = 12;
  constexpr int kSystemTime = 13;
  std::string line;
  std::getline(std::ifstream(thread / "stat"), line, '\0');
  const auto fields = detail::split(std::string_view(line).substr(line.rfind(')') + 1), ' ');
  if (fields.size() <= kSystemTime || (fields[kState] != "R" && fields[kState] != "t")) return std::nullopt;
  return std::stol(std::string(fields[kUserTime])) + std::stol(std::string(fields[kSystemTime]));
}

/// A thread may be preempted between its fault and the choice of a handler. It stays runnable until then, so
/// it is past that point once it has slept, or has run for longer than the ticks' rounding could feign.
void await_pending_faults() {
  constexpr long kEnoughTicks = 3;
  std::map<std::filesystem::path, long> runnable;
  std::error_code no_proc;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task", no_proc)) {
    if (thread.path().filename() == std::to_string(gettid())) continue;
    if (const std::optional<long> ticks = ticks_if_runnable(thread)) runnable[thread] = *ticks + kEnoughTicks;
  }
  for (const auto& [thread, enough] : runnable) {
    while (ticks_if_runnable(thread).value_or(enough) < enough)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace

WritePause::WritePause(std::span<std::byte> pages) {
  struct sigaction action{};
  action.sa_sigaction = retry_later;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigfillset(&action.sa_mask);
  // This thread's own signal handlers could write to the pages, and would wait for ever.
  pthread_sigmask(SIG_BLOCK, &action.sa_mask, &signal_mask_);
  sigaction(SIGSEGV, &action, &earlier_action_);
  mprotect(pages.data(), pages.size(), PROT_READ);
}

WritePause::~WritePause() {
  await_pending_faults();
  sigaction(SIGSEGV, &earlier_action_, nullptr);
  pthread_sigmask(SIG_SETMASK, &signal_mask_, nullptr);
}

}  // namespace symra::openshmem
