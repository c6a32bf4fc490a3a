// Heat spreads on a torus whose rows are shared among the PEs. At each step a PE puts its edge rows into
// its neighbours' halos, each with a signal, so it waits for those two only and never at a barrier.
#include <algorithm>
#include <cstdio>
#include <symra/symra.hpp>
#include <utility>
#include <vector>

namespace {

constexpr std::size_t kWidth = 64;
constexpr std::size_t kRows = 16;  // per PE
constexpr int kSteps = 100;

constexpr int kTop = 0;
constexpr int kBottom = 1;

// Where the rows of a PE's plate start.
constexpr std::size_t kTopHalo = 0;
constexpr std::size_t kFirstRow = kWidth;
constexpr std::size_t kLastRow = kRows * kWidth;
constexpr std::size_t kBottomHalo = kLastRow + kWidth;

void fill(double* plate, std::size_t rows, std::size_t first_cell) {
  for (std::size_t i = 0; i < rows * kWidth; ++i)
    plate[kFirstRow + i] = static_cast<double>((first_cell + i) * 37 % 101);
}

void diffuse(double* next, const double* plate, std::size_t rows) {
  for (std::size_t row = kFirstRow; row <= rows * kWidth; row += kWidth) {
    for (std::size_t x = 0; x < kWidth; ++x) {
      const double sides = plate[row + (x + 1) % kWidth] + plate[row + (x + kWidth - 1) % kWidth];
      next[row + x] = (plate[row + x] + sides + plate[row - kWidth + x] + plate[row + kWidth + x]) / 5;
    }
  }
}

/// The whole torus after kSteps, computed by one PE.
std::vector<double> solve_alone(std::size_t rows) {
  std::vector<double> plate((rows + 2) * kWidth);
  std::vector<double> next(plate.size());
  fill(plate.data(), rows, 0);
  for (int step = 1; step <= kSteps; ++step) {
    std::copy_n(&plate[rows * kWidth], kWidth, plate.data());
    std::copy_n(&plate[kFirstRow], kWidth, &plate[(rows + 1) * kWidth]);
    diffuse(next.data(), plate.data(), rows);
    std::swap(plate, next);
  }
  return plate;
}

}  // namespace

int main() {
  const symra::Instance instance({.device = symra::Device::cpu});
  const int above = (instance.pe() + instance.pe_count() - 1) % instance.pe_count();
  const int below = (instance.pe() + 1) % instance.pe_count();

  auto plate = instance.allocate<double>((kRows + 2) * kWidth);
  auto next = instance.allocate<double>(plate.size());
  const auto arrived = instance.allocate<int>(2);  // for each halo, the step that it is from

  const std::size_t first_cell = instance.pe() * kRows * kWidth;
  fill(plate, kRows, first_cell);

  // A neighbour is at most one step ahead, and then writes to the other plate.
  for (int step = 1; step <= kSteps; ++step) {
    instance.put_signal(&plate[kTopHalo], &plate[kLastRow], kWidth, &arrived[kTop], step,
                        symra::SignalOp::set, below);
    instance.put_signal(&plate[kBottomHalo], &plate[kFirstRow], kWidth, &arrived[kBottom], step,
                        symra::SignalOp::set, above);
    instance.wait_until(&arrived[kTop], symra::Compare::ge, step, above);
    instance.wait_until(&arrived[kBottom], symra::Compare::ge, step, below);
    diffuse(next, plate, kRows);
    std::swap(plate, next);
  }

  const std::vector<double> expected = solve_alone(kRows * instance.pe_count());
  const bool right = std::equal(&plate[kFirstRow], &plate[kBottomHalo], &expected[kFirstRow + first_cell]);
  std::printf("PE %d: %s\n", instance.pe(), right ? "equal to the serial result" : "WRONG");
  return right ? 0 : 1;
}
