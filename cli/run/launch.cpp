// A job is a chain of processes, so that whichever one is killed, another is left to clean up:
//
//   launcher          the process that the user sees; relays signals down and output up
//     job-keeper      leads a new session and owns the MPS daemon; sweeps up after a killed supervisor
//       job-supervisor    runs the job, and kills it when the launcher is gone
//         PEs
//
// The new session keeps a signal to the launcher's process group from reaching the PEs a second time, or from
// killing those that must clean up. It also lets PE 0 read the terminal without being in the foreground.
#include "run/launch.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <future>
#include <optional>

#include "base/fail.hpp"
#include "base/posix.hpp"
#include "run/children.hpp"
#include "run/mps.hpp"
#include "run/output.hpp"
#include "run/supervisor.hpp"
#include "symra/info.hpp"
#include "symra/options.hpp"

namespace symra::cli {
namespace {

using namespace std::chrono_literals;
using detail::check_errno;
using detail::FileDescriptor;

constexpr auto kInterruptedOutputGrace = 2s;

/// The signals that the launcher takes synchronously. SIGPIPE is among them so that writes fail instead.
sigset_t handled_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGTSTP, SIGCHLD, SIGPIPE}) {
    sigaddset(&signals, signal);
  }
  return signals;
}

/// Readies this process for launching, and returns what it changed.
Inheritance prepare_process() {
  // Otherwise a pipe could take the number of a closed standard stream.
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
    if (fcntl(stream, F_GETFD) < 0) check_errno(open("/dev/null", O_RDWR), "open /dev/null");
  }
  Inheritance before{};
  // Four descriptors for each PE can exceed the usual soft limit.
  getrlimit(RLIMIT_NOFILE, &before.open_files);
  const rlimit raised{before.open_files.rlim_max, before.open_files.rlim_max};
  setrlimit(RLIMIT_NOFILE, &raised);

  std::signal(SIGCHLD, SIG_DFL);  // if it were ignored, exit statuses would be lost
  const sigset_t signals = handled_signals();
  pthread_sigmask(SIG_BLOCK, &signals, &before.signal_mask);
  return before;
}

/// The exit status of one of the launcher's own processes, which is killed only from outside.
int exit_status_of(std::string_view role, Ending ending) {
  if (ending.killed()) report(fmt::format("the job's {} {}", role, ending.describe()));
  return ending.exit_status();
}

int keep_job(JobPlan plan, const FileDescriptor& orders) {
  setsid();
  become_subreaper("job-keeper");
  std::optional<MpsDaemon> mps;
  if (plan.options.mps) mps.emplace(plan.options.pe_count);
  const pid_t supervisor = fork_child([&] { return supervise(std::move(plan), orders); });
  plan.streams.clear();
  const int exit_status = exit_status_of("supervisor", wait_for(supervisor));
  mps.reset();
  end_descendants();
  return exit_status;
}

/// The launcher's hold on a job. The job is killed when this goes, however that happens.
class RunningJob {
 public:
  /// What the keeper and the supervisor have to say goes to `messages`.
  RunningJob(JobPlan plan, FileDescriptor messages) {
    int ends[2];
    check_errno(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), "create a socket pair");
    orders_ = FileDescriptor(ends[0]);
    const FileDescriptor far_end(ends[1]);
    keeper_ = fork_child([&] {
      orders_ = {};
      dup2(messages.get(), STDERR_FILENO);
      return keep_job(std::move(plan), far_end);
    });
  }

  void send(Order order) const { ::send(orders_.get(), &order, sizeof order, MSG_NOSIGNAL | MSG_DONTWAIT); }

  /// Forwards signals until the job is over, and returns its exit status.
  int wait() {
    const sigset_t signals = handled_signals();
    Ending ending{};
    while (waitpid(keeper_, &ending.wait_status, WNOHANG) == 0) {
      if (const int signal = sigwaitinfo(&signals, nullptr); signal > 0) handle(signal);
    }
    // If the keeper was killed, the supervisor still runs. Have it kill the job, and wait until it has.
    shutdown(orders_.get(), SHUT_WR);
    Order unused = 0;
    recv(orders_.get(), &unused, sizeof unused, 0);
    return exit_status_of("keeper", ending);
  }

  /// Whether a signal has asked the job to end.
  [[nodiscard]] bool interrupted() const { return interrupted_; }

 private:
  void handle(int signal) {
    if (signal == SIGCHLD || signal == SIGPIPE) return;
    send(signal);
    if (signal == SIGTSTP) {
      suspend();
      send(SIGCONT);
    } else if (signal != SIGUSR1 && signal != SIGUSR2) {
      interrupted_ = true;
    }
  }

  /// Does what Ctrl-Z would have done, and returns on `fg` or `bg`.
  static void suspend() {
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    std::raise(SIGTSTP);
    pthread_sigmask(SIG_UNBLOCK, &stop, nullptr);
    pthread_sigmask(SIG_BLOCK, &stop, nullptr);
  }

  FileDescriptor orders_;
  pid_t keeper_ = 0;
  bool interrupted_ = false;
};

void check(const LaunchOptions& options) {
  if (options.pe_count < 1 || options.pe_count > kMaxPes) {
    detail::fail(ErrorCode::invalid_setting, "a job has from 1 to {} PEs, not {}", kMaxPes, options.pe_count);
  }
  if (options.command.empty()) detail::fail(ErrorCode::invalid_setting, "a job needs a program to run");
  check_settings();
}

std::vector<PeStreams> connect_pes(OutputRelay& relay, const LaunchOptions& options) {
  std::vector<PeStreams> streams;
  for (int pe = 0; pe < options.pe_count; ++pe) {
    const std::string tag = options.tag_output ? fmt::format("[{}] ", pe) : "";
    streams.push_back({relay.add_source(STDOUT_FILENO, tag), relay.add_source(STDERR_FILENO, tag)});
  }
  return streams;
}

}  // namespace

int launch_job(const LaunchOptions& options) {
  for (const auto& [name, value] : options.environment) setenv(name.c_str(), value.c_str(), 1);
  check(options);
  const Inheritance inheritance = prepare_process();

  OutputRelay relay;
  JobPlan plan{options, make_unique_id("lo"), inheritance, connect_pes(relay, options)};
  RunningJob job(std::move(plan), relay.add_source(STDERR_FILENO, ""));

  // Output has a thread of its own, so that a reader that stalls does not hold up signals.
  std::future<int> output =
      std::async(std::launch::async, [&] { return relay.run([&] { job.send(kEndJob); }); });
  const int job_status = job.wait();
  relay.finish();
  pthread_sigmask(SIG_SETMASK, &inheritance.signal_mask, nullptr);
  if (job_status != 0 && job.interrupted() &&
      output.wait_for(kInterruptedOutputGrace) != std::future_status::ready) {
    std::_Exit(job_status);
  }
  const int output_status = output.get();
  return job_status != 0 ? job_status : output_status;
}

}  // namespace symra::cli
