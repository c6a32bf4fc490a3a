// Random programs of allocations, splits, puts and collectives, against a sequential model of all PEs.
#include <rapidcheck.h>

#include <algorithm>
#include <random>
#include <thread>

#include "support/harness.hpp"
#include "support/reference.hpp"

namespace symra::tests {
namespace {

constexpr std::size_t kLongest = 3000;

/// Every PE makes the same draws, so each can follow what all of them should hold.
class Interpreter {
 public:
  explicit Interpreter(const Instance& instance)
      : instance_(instance),
        pes_(instance.pe_count()),
        checker_(instance, 8 * kLongest * pes_),
        stream_(instance),
        delays_(instance.pe()) {
    splits_.push_back({instance.world(), {sequence(pes_, 0)}});
  }

  void run(std::uint32_t step) {
    draws_.seed(step);
    if (delays_() % 8 == 0) std::this_thread::sleep_for(std::chrono::microseconds(delays_() % 300));
    switch (draw(arrays_.empty() ? 4 : 9)) {
      case 0: allocate(); break;
      case 1: split(); break;
      case 2: checked_collective(); break;
      case 3: drop_team(); break;
      case 4: drop_array(); break;
      case 5:
      case 6: put(); break;
      default: allreduce();
    }
  }

  void verify() const {
    for (const Array& array : arrays_) verify(array);
  }

 private:
  struct Array {
    Buffer<std::uint32_t> memory;
    std::vector<std::vector<std::uint32_t>> model;  ///< By PE.
  };

  /// This PE's team from one split, and the PEs of all the teams that it made.
  struct Split {
    Team team;
    std::vector<std::vector<int>> groups;
  };

  std::size_t draw(std::size_t bound) { return draws_() % bound; }
  template <class T>
  T& pick(std::vector<T>& items) {
    return items[draw(items.size())];
  }
  void verify(const Array& array) const {
    EXPECT_EQ(download(instance_, array.memory), array.model[instance_.pe()]);
  }

  void allocate() {
    const std::size_t count = 1 + draw(draw(4) == 0 ? 100'000 : 50);
    const HeapKind heap = draw(4) == 0 ? HeapKind::host : HeapKind::device;
    arrays_.push_back({instance_.allocate<std::uint32_t>(count, heap),
                       std::vector(pes_, std::vector<std::uint32_t>(count))});
  }

  /// PEs let go of it at different times.
  void drop_array() {
    std::swap(pick(arrays_), arrays_.back());
    verify(arrays_.back());
    if (delays_() % 2 == 0) lingering_ = std::move(arrays_.back().memory);
    arrays_.pop_back();
  }

  void split() {
    const Split& parent = pick(splits_);
    std::vector<int> colours(pes_);
    std::vector<int> keys(pes_);
    for (int& colour : colours) colour = static_cast<int>(draw(5) + 1) / 2 - 1;
    for (int& key : keys) key = static_cast<int>(draw(3));
    Split child{parent.team ? parent.team.split(colours[instance_.pe()], keys[instance_.pe()]) : Team(), {}};
    for (const std::vector<int>& group : parent.groups) {
      for (const int colour : {0, 1}) {
        std::vector<int>& members = child.groups.emplace_back(group);
        std::erase_if(members, [&](int pe) { return colours[pe] != colour; });
        std::ranges::stable_sort(members, [&](int a, int b) { return keys[a] < keys[b]; });
      }
    }
    for (const std::vector<int>& group : child.groups) {
      const auto own = std::ranges::find(group, instance_.pe());
      if (own != group.end()) {
        EXPECT_EQ(child.team.rank(), own - group.begin());
      }
    }
    splits_.push_back(std::move(child));
  }

  void drop_team() {
    if (splits_.size() > 1)
      splits_.erase(splits_.begin() + 1 + static_cast<std::ptrdiff_t>(draw(splits_.size() - 1)));
  }

  void put() {
    Array& array = pick(arrays_);
    const std::size_t first = draw(array.memory.size());
    const std::size_t count = draw(array.memory.size() - first + 1);
    const std::size_t distance = draw(pes_);
    instance_.barrier();
    for (int pe = 0; pe < pes_; ++pe) {
      const auto values = sequence<std::uint32_t>(count, draws_());
      const int target = static_cast<int>((pe + distance) % pes_);
      std::ranges::copy(values, array.model[target].begin() + static_cast<std::ptrdiff_t>(first));
      if (pe == instance_.pe()) instance_.put(array.memory + first, values, count, target);
    }
    instance_.barrier();
  }

  void allreduce() {
    Array& array = pick(arrays_);
    const Split& split = pick(splits_);
    const std::size_t count = draw(array.memory.size() + 1);
    for (const std::vector<int>& group : split.groups) {
      for (std::size_t i = 0; i < count; ++i) {
        std::uint32_t sum = 0;
        for (const int pe : group) sum += array.model[pe][i];
        for (const int pe : group) array.model[pe][i] = sum;
      }
    }
    if (split.team) split.team.allreduce(array.memory, array.memory, count);
  }

  void checked_collective() {
    const Split& split = pick(splits_);
    const Case test{Kind(draw(kKinds)),
                    draw(draw(2) == 0 ? 20 : kLongest),
                    Placement(draw(kPlacements)),
                    DataType(draw(12)),
                    ReduceOp(draw(5)),
                    draw(1000)};
    if (split.team) checker_.run(split.team, test, delays_() % 2 == 0 ? &stream_ : nullptr);
  }

  const Instance& instance_;
  int pes_;
  Checker checker_;
  Stream stream_;
  std::minstd_rand delays_;
  std::mt19937 draws_;
  std::vector<Array> arrays_;
  std::vector<Split> splits_;
  Buffer<std::uint32_t> lingering_;
};

// Shrinking would have each process try programs of its own, so a failure is reported as drawn.
TEST(RandomPrograms, MatchTheSequentialModel) {
  const auto programs =
      rc::gen::container<std::vector<std::uint32_t>>(120, rc::gen::arbitrary<std::uint32_t>());
  for (int seed = 0; seed < rounds(60) && !HasFailure(); ++seed) {
    SCOPED_TRACE(::testing::Message() << "seed " << seed);
    const std::vector<std::uint32_t> program = programs(rc::Random(seed), rc::kNominalSize).value();
    const auto body = [&](Instance& instance) {
      Interpreter interpreter(instance);
      for (const std::uint32_t step : program) interpreter.run(step);
      interpreter.verify();
    };
    on_pes(2 + (seed % 5), body, {.algorithm = Algorithm(seed % 2 == 0 ? 0 : seed / 2 % 6)});
  }
}

}  // namespace
}  // namespace symra::tests
