// Captures kernels, a copy and two all-gathers once, and replays them:
//   c = a + b;  a = c;  out = all_gather(a) + all_gather(b)
// From a = b = x, replay j gives (j + 3) times the gathered x. Nothing needs advancing between replays.
#include <cstdio>
#include <symra/kernel.hpp>
#include <vector>

namespace {

SYMRA_HD void add(symra::Block block, int* sum, const int* left, const int* right, std::size_t count) {
  for (const std::size_t i : block.grid().indices(count)) sum[i] = left[i] + right[i];
}

bool replays_correctly(const symra::Instance& symra, std::size_t count) {
  const std::size_t total = count * symra.pe_count();
  const auto a = symra.allocate<int>(count);
  const auto b = symra.allocate<int>(count);
  const auto c = symra.allocate<int>(count);
  const auto all_a = symra.allocate<int>(total);
  const auto all_b = symra.allocate<int>(total);
  const auto out = symra.allocate<int>(total);
  std::vector<int> x(total);
  for (std::size_t i = 0; i < total; ++i) x[i] = 1 + static_cast<int>(i % 99'991);
  symra.copy(a, &x[count * symra.pe()], count);
  symra.copy(b, a, count);

  symra::Stream stream(symra);
  const symra::Graph graph = stream.capture([&] {
    symra::launch<add>(stream, {.blocks = 4}, c, a, b, count);
    stream.copy(a, c, count);
    symra.world().all_gather(all_a, a, count, stream);
    symra.world().all_gather(all_b, b, count, stream);
    symra::launch<add>(stream, {.blocks = 4}, out, all_a, all_b, total);
  });

  bool correct = true;
  std::vector<int> found(total);
  for (int replay = 0; replay < 10; ++replay) {
    stream.replay(graph);
    stream.copy(found, out, total);
    stream.synchronize();
    for (std::size_t i = 0; i < total; ++i) correct &= found[i] == (replay + 3) * x[i];
  }
  if (symra.pe() == 0) std::printf("10 replays on %zu elements: %s\n", count, correct ? "correct" : "WRONG");
  return correct;
}

}  // namespace

int main() {
  const symra::Instance symra;
  return replays_correctly(symra, 1 << 18) && replays_correctly(symra, 1 << 19) ? 0 : 1;
}
