// The collectives written as plainly as possible, and a check of the library against them.
#pragma once

#include <cstdint>
#include <ostream>
#include <vector>

#include "symra/symra.hpp"

namespace symra::tests {

using Bytes = std::vector<std::uint8_t>;

/// Combines the operands element by element, in order. With `hosts`, which name each operand's, those of one
/// host are combined first.
Bytes reference_reduce(const std::vector<Bytes>& operands, DataType type, ReduceOp op,
                       std::vector<int> hosts = {});

/// Names each member's host. Collective.
std::vector<int> hosts_of(const Instance& instance, const Team& team);

/// Random elements. Floats are finite and have mixed magnitudes, so the order of a sum shows in its bits.
Bytes random_elements(std::size_t count, DataType type, std::uint64_t seed);

enum class Kind : std::uint8_t {
  allreduce,
  reduce,
  reduce_scatter,
  all_gather,
  all_gather_uneven,
  all_to_all,
  all_to_all_uneven,
  broadcast,
};

inline constexpr int kKinds = 8;

enum class Placement : std::uint8_t {
  symmetric,
  ordinary,
  input_only,  ///< Only the input is symmetric.
  output_only,
  mixed,    ///< The last member's buffers are ordinary.
  shifted,  ///< Symmetric, but one element off alignment and at different offsets on different members.
  in_place,
  in_place_ordinary,
};

inline constexpr int kPlacements = 8;

struct Case {
  Kind kind = Kind::allreduce;
  std::size_t count = 0;
  Placement placement = Placement::symmetric;
  DataType type = DataType::f32;
  ReduceOp op = ReduceOp::sum;
  std::uint64_t seed = 0;  ///< Also picks the root and unequal counts.
};

std::ostream& operator<<(std::ostream& out, const Case& test);

/// Room for any case whose buffers take up to `bytes` each. Making one is collective over the instance.
class Checker {
 public:
  Checker(const Instance& instance, std::size_t bytes);

  /// Runs one collective and checks its output, its input and the bytes around them.
  void run(const Team& team, const Case& test, Stream* stream = nullptr) const;

 private:
  const Instance& instance_;
  std::vector<int> hosts_;  ///< By PE.
  std::size_t half_;
  Buffer<std::uint8_t> symmetric_;
  Buffer<std::uint8_t> ordinary_;
};

}  // namespace symra::tests
