// A histogram whose bins are shared among the PEs. One kernel counts each sample on the PE that owns its bin,
// and then gathers all bins on every PE. The same file runs on the CPU and on CUDA.
#include <cstdio>
#include <symra/kernel.hpp>
#include <vector>

namespace {

constexpr int kBins = 8;                // per PE
constexpr std::size_t kSamples = 1000;  // per PE

SYMRA_HD void count(symra::Block block, symra::View view, symra::TeamView team, int* all_bins, int* bins,
                    const int* samples) {
  const symra::Grid grid = block.grid();
  for (const std::size_t i : grid.indices(kSamples)) {
    const int owner = samples[i] / kBins;
    fetch_add(view, &bins[samples[i] % kBins], 1, owner);
  }
  if (!barrier(grid, team)) return;  // Now every PE has counted.
  (void)all_gather(grid, team, all_bins, bins, kBins);
}

std::vector<int> draw_samples(int pe, int bin_count) {
  std::vector<int> samples(kSamples);
  for (std::size_t i = 0; i < kSamples; ++i) samples[i] = static_cast<int>((i * i / 7 + pe) % bin_count);
  return samples;
}

}  // namespace

int main() {
  const symra::Instance instance;
  const int bin_count = kBins * instance.pe_count();
  const std::vector<int> drawn = draw_samples(instance.pe(), bin_count);
  std::vector<int> found(bin_count);

  const auto bins = instance.allocate<int>(kBins);  // peers add to it, so it is in the heap
  const auto all_bins = instance.allocate_local<int>(bin_count);
  const auto samples = instance.allocate_local<int>(kSamples);

  symra::Stream stream(instance);
  stream.copy(samples, drawn, kSamples);
  symra::launch<count>(stream, {.blocks = 2}, instance, instance.world(), all_bins, bins, samples);
  stream.copy(found, all_bins, found.size());
  stream.synchronize();

  std::vector<int> expected(bin_count);
  for (int pe = 0; pe < instance.pe_count(); ++pe) {
    for (const int sample : draw_samples(pe, bin_count)) ++expected[sample];
  }
  std::printf("PE %d: %d bins, %s\n", instance.pe(), bin_count, found == expected ? "correct" : "WRONG");
  return found == expected ? 0 : 1;
}
