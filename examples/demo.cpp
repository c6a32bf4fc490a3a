// A short tour: PEs pass data round a ring, draw tickets from one counter, and average their gradients.
// Every result is checked, and the times are PE 0's.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <symra/symra.hpp>
#include <vector>

namespace {

using symra::Instance;

/// A different small whole number for each PE, round and element, so that sums of them are exact.
float sample(int pe, int round, std::size_t index) {
  return static_cast<float>(1 + ((index * 7 + pe * 131L + round * 17L) % 1021));
}

template <class Call>
double microseconds(Call call) {
  const auto start = std::chrono::steady_clock::now();
  call();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

/// Prints one line if every PE's check passed, and fails the job otherwise.
void conclude(const Instance& symra, const char* what, std::size_t bytes, bool correct,
              std::vector<double> times) {
  if (!correct) symra.abort(std::string("wrong result in ") + what);
  symra.barrier();
  if (symra.pe() != 0) return;
  std::ranges::sort(times);
  const double median = times[times.size() / 2];
  std::printf("  %-34s %8s %10.2f us %8.2f GB/s   correct\n", what, symra::format_bytes(bytes).c_str(),
              median, static_cast<double>(bytes) / median / 1000);
}

void pass_round_the_ring(const Instance& symra, std::size_t count) {
  const int next = (symra.pe() + 1) % symra.pe_count();
  const int previous = (symra.pe() + symra.pe_count() - 1) % symra.pe_count();
  const auto inbox = symra.allocate<float>(count);
  const auto arrived = symra.allocate<int>(1);
  std::vector<float> values(count);
  std::vector<double> times;
  bool correct = true;
  for (int round = 1; round <= 200; ++round) {
    for (std::size_t i = 0; i < count; ++i) values[i] = sample(symra.pe(), round, i);
    symra.barrier();
    times.push_back(microseconds([&] {
      symra.put_signal(inbox, values, count, arrived, round, symra::SignalOp::set, next);
      symra.wait_until(arrived, symra::Compare::ge, round, previous);
    }));
    symra.copy(values, inbox, count);
    for (std::size_t i = 0; i < count; ++i) correct &= values[i] == sample(previous, round, i);
  }
  conclude(symra, "put with signal to the next PE", count * sizeof(float), correct, times);
}

void draw_tickets(const Instance& symra) {
  constexpr int kEach = 1000;
  const auto counter = symra.allocate<std::int64_t>(1);
  std::int64_t sum = 0;
  const double time = microseconds([&] {
    for (int i = 0; i < kEach; ++i) sum += symra.fetch_add(counter, 1, 0);
  });
  symra.world().allreduce(&sum, &sum, 1);
  const std::int64_t tickets = std::int64_t{kEach} * symra.pe_count();
  conclude(symra, "fetch-add on PE 0's counter", sizeof sum, sum == tickets * (tickets - 1) / 2,
           {time / kEach});
}

void sum_gradients(const Instance& symra, std::size_t count, int rounds) {
  const auto gradient = symra.allocate<float>(count);
  const auto total = symra.allocate<float>(count);
  std::vector<float> values(count);
  std::vector<double> times;
  bool correct = true;
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < count; ++i) values[i] = sample(symra.pe(), round, i);
    symra.copy(gradient, values, count);
    symra.barrier();
    times.push_back(microseconds([&] { symra.world().allreduce(total, gradient, count); }));
    symra.copy(values, total, count);
    for (std::size_t i = 0; i < count; ++i) {
      for (int pe = 0; pe < symra.pe_count(); ++pe) values[i] -= sample(pe, round, i);
      correct &= values[i] == 0;
    }
  }
  conclude(symra, "allreduce (f32 sum)", count * sizeof(float), correct, times);
}

}  // namespace

int main() try {
  const Instance symra;
  if (symra.pe() == 0) {
    std::printf("Symra %s, %d PEs on %s. Median times:\n", symra::version().c_str(), symra.pe_count(),
                symra.device() == symra::Device::cpu ? "the CPU" : "CUDA");
  }
  for (const std::size_t count : {2, 65'536}) pass_round_the_ring(symra, count);
  draw_tickets(symra);
  for (const std::size_t count : {2, 256, 4096, 65'536}) sum_gradients(symra, count, 200);
  sum_gradients(symra, 1 << 20, 20);
} catch (const symra::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
