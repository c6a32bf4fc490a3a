#pragma once

#include <cstdint>

#include "symra/types.hpp"

namespace symra::detail {

enum class Operation : std::uint8_t {
  allreduce,
  reduce,
  reduce_scatter,
  all_gather,
  all_gather_uneven,
  all_to_all,
  all_to_all_uneven,
  broadcast,
  barrier,
  heap_call,
  split,
  write_trace,
  matmul_setup,
  matmul_allreduce,
  all_gather_matmul,
  matmul_reduce_scatter,
  // Not collective: these only name a wait or a fault.
  wait,
  receive_packets,
  // From here on, a PE that has closed the instance still serves them.
  put,
  get,
  signal,
  atomic,
  quiet,
  peer_pointer,
};

SYMRA_HD constexpr bool reduces(Operation operation) { return operation <= Operation::reduce_scatter; }

SYMRA_HD constexpr bool has_root(Operation operation) {
  return operation == Operation::reduce || operation == Operation::broadcast;
}

SYMRA_HD constexpr const char* operation_name(Operation operation) {
  switch (operation) {
    case Operation::allreduce: return "allreduce";
    case Operation::reduce: return "reduce";
    case Operation::reduce_scatter: return "reduce_scatter";
    case Operation::all_gather:
    case Operation::all_gather_uneven: return "all_gather";
    case Operation::all_to_all:
    case Operation::all_to_all_uneven: return "all_to_all";
    case Operation::broadcast: return "broadcast";
    case Operation::barrier: return "barrier";
    case Operation::heap_call: return "a heap call";
    case Operation::split: return "split";
    case Operation::write_trace: return "write_trace";
    case Operation::matmul_setup: return "FusedMatmul";
    case Operation::matmul_allreduce: return "matmul_allreduce";
    case Operation::all_gather_matmul: return "all_gather_matmul";
    case Operation::matmul_reduce_scatter: return "matmul_reduce_scatter";
    case Operation::wait: return "wait";
    case Operation::receive_packets: return "receive_packets";
    case Operation::put: return "put";
    case Operation::get: return "get";
    case Operation::signal: return "signal";
    case Operation::atomic: return "atomic";
    case Operation::quiet: return "quiet";
    case Operation::peer_pointer: break;
  }
  return "peer_pointer";
}

/// A call's arguments in one word. They are packed, not hashed, so a PE can spell out what a peer called.
struct alignas(8) Digest {
  static constexpr std::uint64_t kMaxCount = (std::uint64_t{1} << 38) - 1;

  [[nodiscard]] SYMRA_HD static constexpr Digest of(Operation operation, DataType type = {}, ReduceOp op = {},
                                                    int root = 0, std::uint64_t count = 0) {
    return {count | (static_cast<std::uint64_t>(root) << 41) | (static_cast<std::uint64_t>(op) << 52) |
            (static_cast<std::uint64_t>(type) << 55) | (static_cast<std::uint64_t>(operation) << 59)};
  }

  [[nodiscard]] SYMRA_HD constexpr Digest with_count(std::uint64_t count) const {
    return {(bits & ~kMaxCount) | count};
  }

  /// Members whose kernels would split the call over different numbers of blocks disagree too.
  [[nodiscard]] SYMRA_HD constexpr Digest with_lane_shift(std::uint64_t shift) const {
    return {bits | (shift << 38)};
  }

  [[nodiscard]] constexpr int lanes() const { return 1 << ((bits >> 38) & 0x7); }
  [[nodiscard]] constexpr std::uint64_t count() const { return bits & kMaxCount; }
  [[nodiscard]] constexpr int root() const { return static_cast<int>((bits >> 41) & 0x7ff); }
  [[nodiscard]] constexpr ReduceOp op() const { return static_cast<ReduceOp>((bits >> 52) & 0x7); }
  [[nodiscard]] constexpr DataType type() const { return static_cast<DataType>((bits >> 55) & 0xf); }
  [[nodiscard]] SYMRA_HD constexpr Operation operation() const { return static_cast<Operation>(bits >> 59); }

  std::uint64_t bits;
};

static_assert(kMaxPes <= 0x800, "a root must fit in the digest");

/// One step of FNV-1a, for checksums of counts and of names.
SYMRA_HD constexpr std::uint64_t mix(std::uint64_t hash, std::uint64_t value) {
  hash = (hash ^ value) * 0x100'0000'01b3;
  return hash ^ (hash >> 29);
}

inline constexpr std::uint64_t kHashSeed = 0xcbf2'9ce4'8422'2325;

}  // namespace symra::detail
