#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <ctime>
#include <filesystem>
#include <fstream>
#include <random>
#include <thread>

#include "process/children.hpp"
#include "symra/launch.hpp"

namespace symra::tests {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMiB = 1 << 20;

std::vector<std::string> shared_memory_names() {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator("/dev/shm")) names.push_back(entry.path());
  std::ranges::sort(names);
  return names;
}

TEST(Litter, KillingAJobAtAnyPointLeavesNone) {
  const auto before = shared_memory_names();
  const std::string id = make_unique_id("lo");
  std::mt19937 random(1);
  for (int attempt = 0; attempt < 50; ++attempt) {
    Children children(3, id);  // Reusing the address shows that the last attempt has let go of it.
    children.start_all([](const Options& options) {
      try {
        for (const Instance instance(options);;) instance.free(instance.allocate_bytes(kMiB));
      } catch (const Error& error) {
        EXPECT_EQ(error.code(), ErrorCode::peer_lost) << error.what();
      }
    });
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 8000));
    for (int pe = 0; pe < 3; ++pe) children.kill((pe + attempt) % 3);
  }
  EXPECT_EQ(shared_memory_names(), before);
  std::ifstream sockets("/proc/net/unix");
  for (std::string line; std::getline(sockets, line);)
    EXPECT_EQ(line.find(id.substr(8, 32)), std::string::npos) << line;
}

TEST(Memory, OnePesShortageIsAnErrorOnAllWithTheBytesNeeded) {
  Children children(3);
  children.start_all([](const Options& options) {
    const rlimit limit{64 * kMiB, 64 * kMiB};
    if (options.job->pe == 1) {
      ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &limit), 0);
    }
    const Instance instance(options);
    expect_error(ErrorCode::out_of_memory, {"104857600 bytes", "ulimit -f", "on PE 1"},
                 [&] { (void)instance.allocate_bytes(100 * kMiB); });
    const auto buffer = instance.allocate<int>(10 * kMiB);
    buffer[buffer.size() - 1] = 1;
    instance.world().allreduce(buffer, buffer, buffer.size());
    EXPECT_EQ(buffer[buffer.size() - 1], 3);
  });
}

void do_nothing(Block /*block*/, View /*view*/) {}

TEST(Threads, ALimitOnThemIsNamed) {
  Children(1).start_all([](const Options& options) {
    without_new_threads([&] {
      expect_error(ErrorCode::limit_exceeded, {"cannot start a thread", "ulimit -u"},
                   [&] { const Instance instance(options); });
    });

    const Instance instance(options);
    Stream stream(instance);
    launch<do_nothing>(stream, {2, 1}, instance);
    without_new_threads([&] {
      expect_error(ErrorCode::limit_exceeded, {"cannot start a thread"},
                   [&] { launch<do_nothing>(stream, {3, 1}, instance); });
    });
    launch<do_nothing>(stream, {3, 1}, instance);
    stream.synchronize();
  });
}

std::size_t resident_pages(void* start, std::size_t bytes) {
  std::vector<unsigned char> pages(bytes / getpagesize());
  EXPECT_EQ(mincore(start, bytes, pages.data()), 0);
  return std::count_if(pages.begin(), pages.end(), [](unsigned char page) { return (page & 1) != 0; });
}

TEST(Memory, LargeBlocksGoBackToTheSystem) {
  Children children(2);
  children.start_all([](const Options& options) {
    const Instance instance(options);
    void* block = instance.allocate_bytes(8 * kMiB);
    auto buffer = instance.allocate<char>(8 * kMiB);
    char* owned = buffer.data();
    for (void* memory : {block, static_cast<void*>(owned)}) std::memset(memory, 1, 8 * kMiB);
    EXPECT_EQ(resident_pages(block, 8 * kMiB), 8 * kMiB / getpagesize());
    buffer = {};
    instance.free(block);
    EXPECT_EQ(resident_pages(block, 8 * kMiB) + resident_pages(owned, 8 * kMiB), 0U);
  });
}

// The benchmarks measure how cheap waiting is. This only tells sleeping from spinning.
TEST(Waiting, ALongWaitSleeps) {
  Children children(3);
  children.start_all([](const Options& options) {
    const Instance instance(options);
    Stream stream(instance);
    const std::clock_t before = std::clock();
    if (instance.pe() == 0) std::this_thread::sleep_for(2s);
    instance.barrier(instance.pe() == 1 ? OnStream(stream) : OnStream());
    stream.synchronize();
    EXPECT_LT(std::clock() - before, CLOCKS_PER_SEC / 4);
  });
}

// At a time slice per barrier, this would outlast the children's alarm.
TEST(Waiting, EightPesOnOneCoreGetThroughTheirBarriers) {
  const int core = sched_getcpu();
  Children children(8);
  children.start_all([&](const Options& options) {
    cpu_set_t one{};
    CPU_SET(core, &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    const Instance instance(options);
    const auto arrivals = instance.allocate<int>(1);
    for (int round = 1; round <= (over_network() ? 500 : 10'000); ++round) {
      instance.fetch_add(arrivals, 1, 0);
      instance.barrier();
      ASSERT_GE(instance.atomic_load(arrivals, 0), 8 * round);
    }
  });
}

}  // namespace
}  // namespace symra::tests
