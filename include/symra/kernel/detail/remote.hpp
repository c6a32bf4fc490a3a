// What kernels and streams do for PEs that are not mapped. One thread makes each of these calls, and they do
// nothing once the instance has failed. A CPU calls the network link; a GPU asks the proxy to.
#pragma once

#include "symra/kernel/detail/copy.hpp"
#include "symra/kernel/detail/proxy_ring.hpp"
#include "symra/kernel/region.hpp"

namespace symra::detail {

SYMRA_API std::uint64_t perform_over_network(Network& network, const Access& access) noexcept;
/// False if the instance has failed.
SYMRA_API bool run_across_hosts(Crossing& crossing, const Call& call, Digest digest, int lane) noexcept;

/// By one thread, at any alignment. It is compact rather than fast.
SYMRA_COLD inline void copy_cargo(void* target, const void* source, Shape2d bytes) {
  for (std::size_t row = 0; row < bytes.rows; ++row) {
    copy(Thread(0), static_cast<std::byte*>(target) + (row * bytes.target_pitch),
         static_cast<const std::byte*>(source) + (row * bytes.source_pitch), bytes.columns);
  }
}

/// With `as_cargo`, the transfer fits in a slot.
SYMRA_COLD inline std::uint64_t ask_for_access(Monitor* monitor, const Access& access, bool as_cargo) {
  const Shape2d bytes = access.bytes;
  const bool gets = access.name == Operation::get;
  const auto write = [&](ProxySlot& slot) {
    slot.access = access;
    if (!as_cargo) return;
    slot.access.local_on_host = true;
    if (gets) {
      slot.access.target = slot.cargo;
      slot.access.bytes.target_pitch = bytes.columns;
    } else {
      slot.access.source = slot.cargo;
      slot.access.bytes.source_pitch = bytes.columns;
      copy_cargo(slot.cargo, access.source, packed_target(bytes));
    }
  };
  return ask_proxy(monitor, ProxySlot::Request::access, write, [&](const ProxySlot& slot) {
    if (as_cargo && gets && !slot.failed) copy_cargo(access.target, slot.cargo, packed_source(bytes));
  });
}

/// Returns when the local side of the access is complete.
SYMRA_COLD inline std::uint64_t access_remotely(Monitor* monitor, const Access& access) {
  if (load_relaxed(&monitor->broken) != 0) return 0;
#ifndef __CUDA_ARCH__
  if (monitor->proxy == nullptr) return perform_over_network(*monitor->network, access);
#endif
  const std::size_t bytes = access.bytes.rows * access.bytes.columns;
  if (bytes == 0 || access.local_on_host || !travels_as_cargo(access.local(), bytes))
    return ask_for_access(monitor, access, false);
  for_each_tile(access, ProxySlot::kCargoBytes,
                [&](const Access& tile) { ask_for_access(monitor, tile, true); });
  return 0;
}

/// A miss in locate() that is no fault means that this holds.
SYMRA_INLINE bool is_remote(const Monitor* monitor, int pe) {
  return pe >= 0 && pe < monitor->status->pe_count && monitor->status->places[pe] == Status::kElsewhere;
}

SYMRA_COLD inline void transfer_remotely(Monitor* monitor, Operation name, void* target, const void* source,
                                         Shape2d bytes, int pe, WordUpdate then = {}) {
  if (!is_remote(monitor, pe)) return;
  access_remotely(monitor, {.name = name,
                            .target = target,
                            .source = source,
                            .bytes = bytes.rows != 0 && bytes.columns != 0 ? bytes : Shape2d{},
                            .update = then,
                            .remote_pe = pe});
}

SYMRA_COLD inline std::uint64_t fetch_remotely(Monitor* monitor, AtomicOp op, const void* word,
                                               std::size_t size, std::uint64_t operand,
                                               std::uint64_t expected, int pe) {
  if (!is_remote(monitor, pe)) return 0;
  Access access = Access::fetch(op, word, size, operand, expected);
  access.remote_pe = pe;
  return access_remotely(monitor, access);
}

SYMRA_COLD inline void send_packet_remotely(Monitor* monitor, Packet* inbox, Packet packet, int pe) {
  if (!is_remote(monitor, pe)) return;
  access_remotely(monitor, {.kind = Access::Kind::packet,
                            .update = {{}, sizeof packet, inbox, packet.data},
                            .expected = packet.round,
                            .remote_pe = pe});
}

/// Completes this PE's network operations. Those to `next_pe` may be left out, since what it gets next cannot
/// overtake them.
SYMRA_COLD inline void quiet_remotely(Monitor* monitor, int next_pe = kMapped) {
  access_remotely(monitor, {.kind = Access::Kind::flush, .name = Operation::quiet, .remote_pe = next_pe});
}

/// A collective may last for hours, so it holds no slot: its asker keeps coming back.
SYMRA_COLD inline bool cross_through_proxy(Monitor* monitor, Crossing* crossing, Call call, Digest digest,
                                           int lane, int rank, int size) {
  const Inspection sizes = inspect(call, rank, size);
  const bool carries_input = travels_as_cargo(call.input, sizes.input_bytes);
  const bool carries_output = travels_as_cargo(call.output, sizes.output_bytes);
  if (larger(carries_input ? sizes.input_bytes : 0, carries_output ? sizes.output_bytes : 0) >
      ProxySlot::kCargoBytes) {
    report(monitor, FaultKind::bad_call, digest, kAnyPe, static_cast<unsigned>(CallProblem::out_of_reach));
    return false;
  }
  const auto describe = [&](ProxySlot& slot) {
    slot.collective = {crossing,           call,          digest,        lane, sizes.input_bytes,
                       sizes.output_bytes, carries_input, carries_output};
    for (int peer = 0; peer < size; ++peer) {
      if (call.receive_counts != nullptr) slot.receive_counts[peer] = call.receive_counts[peer];
      if (call.send_counts != nullptr) slot.send_counts[peer] = call.send_counts[peer];
    }
    if (carries_input) copy_cargo(slot.cargo, call.input, one_row(sizes.input_bytes));
  };
  const std::uint64_t name =
      ask_proxy(monitor, ProxySlot::Request::begin_collective, describe, [](const ProxySlot&) {});
  const auto identify = [&](ProxySlot& slot) { slot.result = name; };
  const auto take_output = [&](const ProxySlot& slot) {
    if (slot.result != 0 && !slot.failed && carries_output)
      copy_cargo(call.output, slot.cargo, one_row(sizes.output_bytes));
  };
  while (name != 0 && ask_proxy(monitor, ProxySlot::Request::collect, identify, take_output) == 0) {
  }
  return load_relaxed(&monitor->broken) == 0;
}

/// The network's part in a collective: all of it if the team spans hosts, and else a barrier's promise to
/// complete earlier puts. False if the instance has failed.
SYMRA_INLINE bool join_remotely(const TeamView& team, const Call& call, Digest digest, int lane) {
  Monitor* monitor = team.monitor;
  if (call.operation == Operation::barrier) quiet_remotely(monitor);
  if (load_relaxed(&monitor->broken) != 0) return false;
  if (team.is_mapped()) return true;
  const Region region(Thread(lane), team, operation_name(call.operation));
#ifndef __CUDA_ARCH__
  if (monitor->proxy == nullptr) return run_across_hosts(*team.crossing, call, digest, lane);
#endif
  return cross_through_proxy(monitor, team.crossing, call, digest, lane, team.rank(), team.size());
}

}  // namespace symra::detail
