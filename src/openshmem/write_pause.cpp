// The pages are made read-only, and a handler for SIGSEGV holds each writer until the pause is over.
//
// A writer's signal may arrive long after the pause that caused it, so the handler stays. It lets each thread
// retry once per pause, and steps aside for the earlier handler when a fault proves to be real.
#include "openshmem/write_pause.hpp"

#include <sched.h>
#include <sys/mman.h>

#include <atomic>

namespace symra::openshmem {
namespace {

/// Goes up at the start and at the end of each pause, so it is odd during one.
std::atomic<unsigned> pause_edges;
__attribute__((tls_model("initial-exec"))) thread_local unsigned edges_at_last_retry;
struct sigaction earlier_action;

void hold_writer(int signal, siginfo_t* fault, void* /*context*/) {
  if (fault->si_code == SEGV_ACCERR && edges_at_last_retry != pause_edges) {
    while ((edges_at_last_retry = pause_edges) % 2 != 0) sched_yield();
    return;
  }
  sigaction(signal, &earlier_action, nullptr);
  const bool was_sent = fault->si_code <= 0;
  if (was_sent) raise(signal);  // A real fault happens again by itself.
}

void install_handler() {
  struct sigaction action{};
  sigaction(SIGSEGV, nullptr, &action);
  if (action.sa_sigaction == hold_writer) return;
  action.sa_sigaction = hold_writer;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigfillset(&action.sa_mask);
  sigaction(SIGSEGV, &action, &earlier_action);
}

}  // namespace

WritePause::WritePause(std::span<std::byte> pages) {
  install_handler();
  // This thread's own signal handlers could write to the pages, and would wait for ever.
  sigset_t all_signals;
  sigfillset(&all_signals);
  pthread_sigmask(SIG_BLOCK, &all_signals, &signal_mask_);
  ++pause_edges;
  mprotect(pages.data(), pages.size(), PROT_READ);
}

WritePause::~WritePause() {
  ++pause_edges;
  pthread_sigmask(SIG_SETMASK, &signal_mask_, nullptr);
}

}  // namespace symra::openshmem
