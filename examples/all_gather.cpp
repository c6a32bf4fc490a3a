// An all-gather written with the kernel API, for any PE count and inputs of any length.
//
// The input is cut into chunks, which kLanes lanes take in turn. A lane publishes each chunk in a ring of
// staging slots, and the same lane of every PE pulls it from there. All counters count chunks since the start
// and live in the heap, so a graph can replay the kernel.
#include <cstdio>
#include <numeric>
#include <symra/kernel.hpp>
#include <vector>

namespace {

using symra::Block;
using symra::Compare;
using symra::SignalOp;
using symra::View;

constexpr int kLanes = 8;
constexpr int kSlots = 4;
constexpr std::size_t kChunk = 65'536;             // elements
constexpr std::size_t kOneShot = kLanes * kChunk;  // 2 MiB

struct Lane {
  std::uint64_t published[symra::kMaxPes];  // by each PE, for this one to pull
  std::uint64_t pulled[symra::kMaxPes];     // by each PE, from this one
  alignas(128) int slots[kSlots][kChunk];
};

/// A slot is reused only when every PE has pulled the chunk that was in it.
SYMRA_HD bool publish(const Block& block, const View& view, Lane& lane, const int* chunk,
                      std::size_t length) {
  const std::uint64_t number = lane.published[view.pe()];
  const symra::Conditions<std::uint64_t> drained{lane.pulled, static_cast<std::size_t>(view.pe_count()),
                                                 Compare::gt, number - kSlots};
  if (number >= kSlots && !wait_all(block, view, drained)) return false;
  copy(block, lane.slots[number % kSlots], chunk, length);
  for (const std::size_t pe : block.indices(view.pe_count())) {
    signal(block.thread(), view, &lane.published[view.pe()], number + 1, SignalOp::set, static_cast<int>(pe));
  }
  block.sync();
  return true;
}

SYMRA_HD bool pull(const Block& block, const View& view, Lane& lane, int* chunk, std::size_t length,
                   std::size_t count) {
  const std::uint64_t number = lane.pulled[view.pe()];
  for (int step = 0; step < view.pe_count(); ++step) {
    const int pe = (view.pe() + step) % view.pe_count();
    if (!wait_until(block, view, &lane.published[pe], Compare::gt, number, pe)) return false;
    get(block, view, chunk + (pe * count), lane.slots[number % kSlots], length, pe);
    signal(block, view, &lane.pulled[view.pe()], number + 1, SignalOp::set, pe);
  }
  block.sync();
  return true;
}

/// With kLanes blocks, each publishes and then pulls. With twice as many, half publish while half pull.
SYMRA_HD void all_gather(Block block, View view, Lane* lanes, int* output, const int* input,
                         std::size_t count) {
  const bool publishes = block.index() < kLanes;
  const bool pulls = block.index() >= block.count() - kLanes;
  const symra::Region region(block, view, publishes ? "publish" : "pull");
  const int index = block.index() % kLanes;
  const std::size_t chunk = count < kOneShot ? (count + kLanes - 1) / kLanes : kChunk;
  for (std::size_t first = index * chunk; first < count; first += kLanes * chunk) {
    const std::size_t length = count - first < chunk ? count - first : chunk;
    if (publishes && !publish(block, view, lanes[index], input + first, length)) return;
    if (pulls && !pull(block, view, lanes[index], output + first, length, count)) return;
  }
}

}  // namespace

int main() {
  const symra::Instance symra;
  const auto lanes = symra.allocate<Lane>(kLanes);
  symra::Stream stream(symra);
  bool correct = true;
  // The last input is larger than the staging, which holds kSlots * kOneShot.
  for (const std::size_t count :
       {std::size_t{1}, std::size_t{1001}, kOneShot - 1, kOneShot, (5 * kOneShot) + 3}) {
    std::vector<int> expected(count * symra.pe_count());
    std::iota(expected.begin(), expected.end(), static_cast<int>(count));
    std::vector<int> found(expected.size());
    const auto input = symra.allocate_local<int>(count);
    const auto output = symra.allocate_local<int>(found.size());

    stream.copy(input, &expected[count * symra.pe()], count);
    symra::launch<all_gather>(stream, {.blocks = count < kOneShot ? kLanes : 2 * kLanes}, symra, lanes,
                              output, input, count);
    stream.copy(found, output, found.size());
    stream.synchronize();

    correct &= found == expected;
    if (symra.pe() == 0)
      std::printf("%zu elements per PE: %s\n", count, found == expected ? "correct" : "WRONG");
  }
  symra.barrier();  // Peers may still be pulling.
  return correct ? 0 : 1;
}
