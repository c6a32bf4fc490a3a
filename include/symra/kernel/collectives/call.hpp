// A collective call, and what makes one invalid.
#pragma once

#include "symra/kernel/detail/digest.hpp"
#include "symra/kernel/view.hpp"

namespace symra::detail {

struct Call {
  Operation operation;
  DataType type = DataType::u8;
  ReduceOp op = ReduceOp::sum;
  int root = 0;
  std::size_t count = 0;  ///< Elements per part. With unequal parts, inspect() sets it to the longest.
  void* output = nullptr;
  const void* input = nullptr;
  const std::size_t* receive_counts = nullptr;  ///< Only with unequal parts.
  const std::size_t* send_counts = nullptr;     ///< Only for an all-to-all with unequal parts.

  [[nodiscard]] SYMRA_INLINE std::size_t part_bytes() const { return count * size_of(type); }
};

enum class CallProblem : std::uint8_t {
  none,
  bad_type,
  bad_op,
  bad_root,
  too_long,
  own_part_differs,
  null_buffer,
  misaligned,
  overlap,
  out_of_reach,
};

struct Inspection {
  CallProblem problem;
  Digest digest;
  std::size_t input_bytes;  ///< 0 where this PE's buffer is not used.
  std::size_t output_bytes;
};

/// The totals of a call, in elements.
struct Totals {
  std::size_t input;
  std::size_t output;
  std::size_t before_own;  ///< Where this PE's part starts in a buffer of all the parts.
  std::uint64_t checksum;
  bool sends_what_it_receives;
};

SYMRA_HD inline Totals total_unequal_parts(Call& call, int rank, int size) {
  Totals totals{0, 0, 0, kHashSeed, true};
  for (int peer = 0; peer < size; ++peer) {
    const std::size_t received = call.receive_counts[peer];
    const std::size_t sent = call.send_counts != nullptr ? call.send_counts[peer]
                             : peer == rank              ? received
                                                         : 0;
    if (peer == rank) totals.before_own = totals.output;
    call.count = larger(call.count, larger(received, sent));
    totals.input += sent;
    totals.output += received;
    totals.checksum = mix(totals.checksum, received);
    totals.sends_what_it_receives &= sent == received;
  }
  return totals;
}

SYMRA_INLINE Totals total_equal_parts(const Call& call, int rank, int size) {
  const Operation operation = call.operation;
  const bool splits_input = operation == Operation::reduce_scatter || operation == Operation::all_to_all;
  const bool splits_output = operation == Operation::all_to_all || operation == Operation::all_gather;
  const bool uses_input = operation != Operation::broadcast || rank == call.root;
  const bool uses_output = operation != Operation::reduce || rank == call.root;
  return {uses_input ? call.count * (splits_input ? size : 1) : 0,
          uses_output ? call.count * (splits_output ? size : 1) : 0, call.count * rank, call.count, true};
}

SYMRA_INLINE Totals total_parts(Call& call, int rank, int size) {
  return call.receive_counts != nullptr ? total_unequal_parts(call, rank, size)
                                        : total_equal_parts(call, rank, size);
}

/// Whether overlapping buffers are arranged in one of the ways that the operation supports.
SYMRA_INLINE bool is_in_place(const Call& call, const Totals& totals) {
  const std::uintptr_t input = address_of(call.input);
  const std::uintptr_t output = address_of(call.output);
  const std::size_t own_offset = totals.before_own * size_of(call.type);
  switch (call.operation) {
    case Operation::all_gather:
    case Operation::all_gather_uneven: return input == output + own_offset;
    case Operation::reduce_scatter: return output == input || output == input + own_offset;
    default: return output == input && totals.sends_what_it_receives;
  }
}

SYMRA_INLINE CallProblem find_problem(const Call& call, const Totals& totals, int rank, int size) {
  if (call.type > DataType::f64) return CallProblem::bad_type;
  if (call.op > (is_integer(call.type) ? ReduceOp::bit_xor : ReduceOp::average)) return CallProblem::bad_op;
  if (call.root < 0 || call.root >= size) return CallProblem::bad_root;
  if (call.count > Digest::kMaxCount) return CallProblem::too_long;
  if (call.send_counts != nullptr && call.send_counts[rank] != call.receive_counts[rank]) {
    return CallProblem::own_part_differs;
  }
  const std::size_t element = size_of(call.type);
  const std::uintptr_t input = totals.input != 0 ? address_of(call.input) : element;
  const std::uintptr_t output = totals.output != 0 ? address_of(call.output) : element;
  if (input == 0 || output == 0) return CallProblem::null_buffer;
  if (reduces(call.operation) && ((input | output) & (element - 1)) != 0) return CallProblem::misaligned;
  const bool overlaps =
      input < output + (totals.output * element) && output < input + (totals.input * element);
  return overlaps && !is_in_place(call, totals) ? CallProblem::overlap : CallProblem::none;
}

/// Checks what this PE can check alone, and works out the sizes and the digest.
SYMRA_INLINE Inspection inspect(Call& call, int rank, int size) {
  const Totals totals = total_parts(call, rank, size);
  const CallProblem problem = find_problem(call, totals, rank, size);
  if (problem != CallProblem::none) [[unlikely]]
    return {problem, Digest::of(call.operation), 0, 0};
  return {problem,
          Digest::of(call.operation, call.type, call.op, call.root, totals.checksum & Digest::kMaxCount),
          totals.input * size_of(call.type), totals.output * size_of(call.type)};
}

}  // namespace symra::detail
