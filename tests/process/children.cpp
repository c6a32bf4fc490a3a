#include "process/children.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

namespace symra::tests {

void without_new_threads(const std::function<void()>& body) {
  if (geteuid() == 0) {
    ASSERT_EQ(setuid(65'534), 0);  // The limit does not bind root.
  }
  rlimit limit{};
  ASSERT_EQ(getrlimit(RLIMIT_NPROC, &limit), 0);
  const rlimit none{0, limit.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NPROC, &none), 0);
  body();
  ASSERT_EQ(setrlimit(RLIMIT_NPROC, &limit), 0);
}

SharedCounter::SharedCounter()
    : value_(static_cast<std::atomic<int>*>(
          mmap(nullptr, sizeof *value_, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0))) {}

SharedCounter::~SharedCounter() { munmap(value_, sizeof *value_); }

void SharedCounter::await(int count) const {
  for (int tick = 0; *value_ < count; ++tick) {
    ASSERT_LT(tick, 60'000) << "only " << *value_ << " of " << count << " arrived";
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

Children::~Children() {
  for (int child = 0; child < std::ssize(processes_); ++child) await(child);
}

void Children::await(int child) {
  int status = 0;
  if (processes_.at(child) != 0) waitpid(std::exchange(processes_[child], 0), &status, 0);
  EXPECT_EQ(status, 0) << "child " << child;
}

int Children::start(int pe, const std::function<void(Options)>& body) {
  std::fflush(nullptr);
  const pid_t process = fork();
  if (process == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    alarm(120);  // Deaths must be noticed with no deadline set, so this is the only one.
    try {
      body({.job = Job{pe, count_, address_}});
    } catch (const std::exception& error) {
      ADD_FAILURE() << error.what();
    }
    std::exit(::testing::Test::HasFailure() ? 1 : 0);  // which lets a closed instance serve its peers
  }
  EXPECT_GT(process, 0);
  processes_.push_back(std::max(process, 0));
  return static_cast<int>(processes_.size()) - 1;
}

void Children::start_all(const std::function<void(Options)>& body) {
  for (int pe = 0; pe < count_; ++pe) start(pe, body);
}

void Children::signal(int child, int number) const {
  if (processes_.at(child) != 0) ::kill(processes_[child], number);
}

void Children::kill(int child) {
  signal(child, SIGKILL);
  if (processes_[child] != 0) waitpid(std::exchange(processes_[child], 0), nullptr, 0);
}

}  // namespace symra::tests
