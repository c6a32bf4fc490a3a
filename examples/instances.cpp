// Five instances over four processes, with overlapping members and lifetimes. Each all-gathers 16 to 8 Mi
// integers. Usage: symra run -n 4 example_instances [TIMES.csv]
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <numeric>
#include <optional>
#include <symra/symra.hpp>
#include <vector>

namespace {

const std::vector<int> member_lists[] = {{0, 1, 2, 3}, {0, 3}, {1, 3}, {2, 3}, {1, 2}};
constexpr int kInstances = 5;
constexpr std::size_t kCounts[] = {16, 256, 4096, 65'536, 1 << 20, 8 << 20};
constexpr int kSizes = std::size(kCounts);

/// Microseconds per call.
double time_all_gather(const symra::Instance& instance, std::size_t count) {
  constexpr int kCalls = 5;
  std::vector<int> expected(count * instance.pe_count());
  std::iota(expected.begin(), expected.end(), 1);
  const auto input = instance.allocate<int>(count);
  const auto output = instance.allocate<int>(expected.size());
  instance.copy(input, &expected[count * instance.pe()], count);

  instance.world().all_gather(output, input, count);  // warms up
  const auto start = std::chrono::steady_clock::now();
  for (int call = 0; call < kCalls; ++call) instance.world().all_gather(output, input, count);
  const std::chrono::duration<double, std::micro> elapsed = std::chrono::steady_clock::now() - start;

  std::vector<int> found(expected.size());
  instance.copy(found, output, found.size());
  if (found != expected) instance.abort("the all-gather's result is wrong");
  instance.barrier();
  return elapsed.count() / kCalls;
}

}  // namespace

int main(int argc, char** argv) {
  const int process = symra::current_job().pe;
  std::optional<symra::Instance> instances[kInstances];
  double times[kInstances * kSizes] = {};

  // Only members take part in making an instance. Each lives until the one after it has done its work.
  for (int id = 0; id < kInstances; ++id) {
    const std::vector<int>& members = member_lists[id];
    if (std::count(members.begin(), members.end(), process) > 0) {
      instances[id].emplace(symra::Options{.members = members});
      for (int size = 0; size < kSizes; ++size)
        times[(id * kSizes) + size] = time_all_gather(*instances[id], kCounts[size]);
    }
    if (id > 1) instances[id - 1].reset();
  }

  instances[0]->world().reduce(times, times, std::size(times), symra::ReduceOp::max, 0);
  if (process != 0) return 0;
  const char* path = argc > 1 ? argv[1] : "instances.csv";
  std::ofstream file(path);
  file << "instance,pes,elements_per_pe,slowest_pe_us\n";
  for (int row = 0; row < kInstances * kSizes; ++row) {
    file << row / kSizes << ',' << member_lists[row / kSizes].size() << ',' << kCounts[row % kSizes] << ','
         << times[row] << '\n';
  }
  file.close();
  std::printf(file ? "All results are correct. The times are in %s.\n" : "Cannot write %s.\n", path);
  return file ? 0 : 1;
}
