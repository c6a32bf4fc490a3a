// What kernels and streams do for PEs that are not mapped. One thread makes each of these calls, and they do
// nothing once the instance has failed. A CPU calls the network link; a GPU asks the proxy to.
//
// A GPU kernel needs as many registers as any path in it, taken or not. So this code keeps its state in
// memory, copies a word at a time, and nests few calls.
#pragma once

#include "symra/kernel/detail/copy.hpp"
#include "symra/kernel/detail/proxy_ring.hpp"
#include "symra/kernel/region.hpp"

namespace symra::detail {

SYMRA_API std::uint64_t perform_over_network(Network& network, const Access& access) noexcept;
/// False if the instance has failed.
SYMRA_API bool run_across_hosts(Crossing& crossing, const Call& call, Digest digest, int lane) noexcept;

SYMRA_INLINE void copy_cargo(void* target, const void* source, std::uint32_t bytes) {
  std::uint32_t done = 0;
  if (kOnGpu && (address_of(target) | address_of(source)) % 4 == 0) {
    SYMRA_NO_UNROLL
    for (; done + 4 <= bytes; done += 4)
      static_cast<std::uint32_t*>(target)[done / 4] = static_cast<const std::uint32_t*>(source)[done / 4];
  }
  SYMRA_NO_UNROLL
  for (; done < bytes; ++done)
    static_cast<std::byte*>(target)[done] = static_cast<const std::byte*>(source)[done];
}

/// Copies the rows of a slot's access between the cargo and the local side.
SYMRA_INLINE void move_cargo(ProxySlot& slot) {
  const Access& tile = slot.access;
  const auto columns = static_cast<std::uint32_t>(tile.bytes.columns);
  SYMRA_NO_UNROLL
  for (std::uint32_t row = 0; row < tile.bytes.rows; ++row) {
    std::byte* cargo = slot.cargo + (std::size_t{row} * columns);
    if (tile.name == Operation::get) {
      copy_cargo(static_cast<std::byte*>(tile.target) + (row * tile.bytes.target_pitch), cargo, columns);
    } else {
      copy_cargo(cargo, static_cast<const std::byte*>(tile.source) + (row * tile.bytes.source_pitch),
                 columns);
    }
  }
}

/// With a `tile`, only that part of the transfer, as cargo.
SYMRA_COLD inline std::uint64_t ask_for_access(Monitor* monitor, const Access& access, const Tile* tile) {
  ProxySlot& slot =
      claim_slot(monitor, tile != nullptr ? ProxySlot::Request::cargo : ProxySlot::Request::access);
  copy_cargo(&slot.access, &access, sizeof access);
  if (tile != nullptr) narrow(slot.access, *tile);
  if (tile != nullptr && access.name != Operation::get) move_cargo(slot);
  await_answer(monitor, slot);
  if (tile != nullptr && access.name == Operation::get && !slot.failed) move_cargo(slot);
  return free_slot(slot);
}

/// Returns when the local side of the access is complete.
SYMRA_COLD inline std::uint64_t access_remotely(Monitor* monitor, const Access& access) {
  if (load_relaxed(&monitor->broken) != 0) return 0;
#ifndef __CUDA_ARCH__
  if (monitor->proxy == nullptr) return perform_over_network(*monitor->network, access);
#endif
  const std::size_t bytes = access.bytes.rows * access.bytes.columns;
  if (bytes == 0 || access.local_on_host || !travels_as_cargo(access.local(), bytes))
    return ask_for_access(monitor, access, nullptr);
  for_each_tile(access.bytes, ProxySlot::kCargoBytes,
                [&](const Tile& tile) { ask_for_access(monitor, access, &tile); });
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

/// Fills in the sizes, and which buffers travel as cargo.
SYMRA_COLD inline bool fits_proxy(ProxiedCollective& collective, int rank, int size) {
  const Call& call = collective.call;
  const Totals totals = total_parts(collective.call, rank, size);
  collective.input_bytes = totals.input * size_of(call.type);
  collective.output_bytes = totals.output * size_of(call.type);
  collective.carries_input = travels_as_cargo(call.input, collective.input_bytes);
  collective.carries_output = travels_as_cargo(call.output, collective.output_bytes);
  return (!collective.carries_input || collective.input_bytes <= ProxySlot::kCargoBytes) &&
         (!collective.carries_output || collective.output_bytes <= ProxySlot::kCargoBytes);
}

/// A collective may last for hours, so it holds no slot: its asker keeps coming back.
SYMRA_COLD inline bool cross_through_proxy(Monitor* monitor, ProxiedCollective& collective, int rank,
                                           int size) {
  const Call& call = collective.call;
  if (!fits_proxy(collective, rank, size)) {
    report(monitor, FaultKind::bad_call, collective.digest, kAnyPe,
           static_cast<unsigned>(CallProblem::out_of_reach));
    return false;
  }
  ProxySlot& first = claim_slot(monitor, ProxySlot::Request::begin_collective);
  copy_cargo(&first.collective, &collective, sizeof collective);
  if (call.receive_counts != nullptr)
    copy_cargo(first.receive_counts, call.receive_counts, size * sizeof(std::size_t));
  if (call.send_counts != nullptr)
    copy_cargo(first.send_counts, call.send_counts, size * sizeof(std::size_t));
  if (collective.carries_input) copy_cargo(first.cargo, call.input, collective.input_bytes);
  await_answer(monitor, first);
  for (const std::uint64_t name = free_slot(first);;) {
    ProxySlot& slot = claim_slot(monitor, ProxySlot::Request::collect);
    slot.result = name;
    await_answer(monitor, slot);
    if (slot.result != 0 && !slot.failed && collective.carries_output)
      copy_cargo(call.output, slot.cargo, collective.output_bytes);
    if (free_slot(slot) != 0) return load_relaxed(&monitor->broken) == 0;
  }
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
  ProxiedCollective collective{team.crossing, call, digest, lane};
  return cross_through_proxy(monitor, collective, team.rank(), team.size());
}

}  // namespace symra::detail
