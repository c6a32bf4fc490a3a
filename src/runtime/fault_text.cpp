#include "runtime/fault_text.hpp"

#include <fmt/format.h>

#include <map>
#include <vector>

#include "symra/kernel/detail/wait.hpp"
#include "symra/names.hpp"

namespace symra::detail {
namespace {

std::string describe_awaited(int pe) { return pe >= 0 ? fmt::format(" for PE {}", pe) : ""; }

std::string describe_mismatch(int pe, Digest call, int other_pe, Digest other_call) {
  if (describe(call) == describe(other_call)) {
    return fmt::format("PE {} runs {} on {} blocks, but PE {} on {}", pe, describe(call), call.lanes(),
                       other_pe, other_call.lanes());
  }
  return fmt::format("PE {} is in {}, but PE {} is in {}", pe, describe(call), other_pe,
                     describe(other_call));
}

std::string describe_activity(const PeerBlock& peer) {
  constexpr std::uint64_t kSilenceNs = 400'000'000;
  const PeerState state = load_acquire(&peer.state);
  if (state == PeerState::died) return "dead";
  if (state == PeerState::alive && load_relaxed(&peer.heartbeat_ns) + kSilenceNs < host_clock_ns()) {
    return "not arrived (the process is stopped, or out of reach)";
  }
  const WaitRecord& wait = peer.longest_wait;
  if (load_acquire(&wait.waited_ms) == 0) {
    return state == PeerState::left ? "closed" : "not arrived (outside any Symra wait)";
  }
  return fmt::format("waiting in {}{}", describe(load_relaxed(&wait.call)),
                     describe_awaited(load_relaxed(&wait.from)));
}

}  // namespace

std::string describe(Digest call) {
  const Operation operation = call.operation();
  const char* name = operation_name(operation);
  const std::string_view type = name_of(call.type());
  if (operation >= Operation::matmul_allreduce && operation <= Operation::matmul_reduce_scatter) {
    return fmt::format("{}({}, with sizes and a plan whose checksum is {:x})", name, type, call.count());
  }
  if (operation >= Operation::barrier) return name;
  if (operation == Operation::all_gather_uneven) {
    return fmt::format("{}(unequal parts of {} whose counts have checksum {:x})", name, type, call.count());
  }
  if (operation == Operation::all_to_all_uneven) {
    return fmt::format("{}(unequal parts, {} x {} for this pair)", name, call.count(), type);
  }
  return fmt::format("{}({} x {}{}{})", name, call.count(), type,
                     reduces(operation) ? fmt::format(", {}", name_of(call.op())) : "",
                     has_root(operation) ? fmt::format(", root {}", call.root()) : "");
}

std::string describe(CallProblem problem) {
  switch (problem) {
    case CallProblem::bad_type: return "the data type is not a DataType";
    case CallProblem::bad_op:
      return "the operation does not apply to the type; bitwise operations need integers";
    case CallProblem::bad_root: return "the root is out of range for the team";
    case CallProblem::too_long: return "a count is above the limit of 2^38 - 1 elements";
    case CallProblem::own_part_differs:
      return "the counts that this PE sends to itself and receives from itself differ";
    case CallProblem::null_buffer: return "a buffer is null";
    case CallProblem::misaligned: return "a buffer is not aligned for its type";
    case CallProblem::overlap: return "input and output overlap, but not in the way that in-place calls must";
    case CallProblem::out_of_reach:
      return "across hosts, a buffer in shared memory or on a thread's stack holds at most 16 KiB";
    case CallProblem::none: break;
  }
  return "no problem";
}

std::string describe_bad_access(const Status& status, std::uintptr_t address, std::size_t bytes, int pe) {
  if (pe < 0 || pe >= status.pe_count)
    return fmt::format("PE {} is out of range: the instance has {} PEs", pe, status.pe_count);
  if (bytes == SIZE_MAX) return "the size overflows";
  for (const Window& heap : status.heaps) {
    const std::size_t offset = address - address_of(heap.local);
    const std::size_t extent = load_relaxed(&heap.extent);
    if (offset >= heap.stride) continue;
    if (offset < extent && bytes <= extent - offset) {
      return fmt::format("{} bytes at heap offset {} include memory that is not allocated", bytes, offset);
    }
    return fmt::format("{} bytes at heap offset {} run past the end of the heap, at {}", bytes, offset,
                       extent);
  }
  return fmt::format("address {:#x} is outside the symmetric heap", address);
}

std::string describe_overrun(Lengths lengths, Lengths used) {
  return used.written > lengths.written
             ? fmt::format("it would write {} elements to an array of {}", used.written, lengths.written)
             : fmt::format("it would read {} elements from an array of {}", used.read, lengths.read);
}

std::string describe_missing_atomics(int pe) {
  return fmt::format(
      "this GPU has no atomics on that memory of PE {}: they need NVLink to a GPU that this process can see, "
      "and in the host heap all PEs on one GPU",
      pe);
}

std::string describe_unmapped(int pe) {
  return fmt::format("PE {} is reached only over the network, so no pointer leads to its memory", pe);
}

std::string describe_waits(PeerBlocks peers) {
  std::map<std::string, std::vector<std::size_t>, std::greater<>> pes_by_activity;
  for (std::size_t pe = 0; pe < peers.size(); ++pe)
    pes_by_activity[describe_activity(*peers[pe])].push_back(pe);
  std::vector<std::string> parts;
  parts.reserve(pes_by_activity.size());
  for (const auto& [activity, pes] : pes_by_activity) {
    parts.push_back(fmt::format("PE{} {}: {}", pes.size() > 1 ? "s" : "", fmt::join(pes, ", "), activity));
  }
  return fmt::to_string(fmt::join(parts, "; "));
}

Error explain_failure(PeerBlocks peers, int finder) {
  const PeerBlock& block = *peers[finder];
  const Fault& fault = block.status.faults[load_acquire(&block.status.failure) - Status::kOwnFault];
  const std::string call = describe(fault.call);
  const std::string waited = fmt::format("PE {} waited in {}", finder, call);
  const auto refused = [&](const std::string& why) {
    return Error(
        ErrorCode::invalid_argument,
        fmt::format("{} in a kernel of PE {}: {}", operation_name(fault.call.operation()), finder, why));
  };
  switch (fault.kind) {
    case FaultKind::peer_died:
      if (load_relaxed(&peers[fault.peer]->fell_silent)) {
        return {ErrorCode::peer_lost,
                fmt::format("PE {} stopped answering while {}: its host or link is down, or it is stopped "
                            "(SYMRA_LINK_TIMEOUT says how long to wait)",
                            fault.peer, waited)};
      }
      return {
          ErrorCode::peer_lost,
          fmt::format("PE {} died, or exited without closing the instance, while {}", fault.peer, waited)};
    case FaultKind::peer_left:
      return {ErrorCode::peer_lost, fmt::format("PE {} closed the instance while {}", fault.peer, waited)};
    case FaultKind::all_left:
      return {ErrorCode::peer_lost,
              fmt::format("{} closed the instance while {}",
                          peers.size() == 2 ? fmt::format("PE {}", 1 - finder) : "every other PE", waited)};
    case FaultKind::timeout:
      return {ErrorCode::timeout,
              fmt::format("timed out after {:.1f} s while {}{}. {}", static_cast<double>(fault.detail) / 1000,
                          waited, describe_awaited(fault.peer), describe_waits(peers))};
    case FaultKind::stream_dropped:
      return {ErrorCode::aborted,
              fmt::format("a stream was destroyed while {}{}", waited, describe_awaited(fault.peer))};
    case FaultKind::mismatch:
      return {ErrorCode::mismatch,
              "PEs disagree on the call: " +
                  describe_mismatch(finder, fault.call, fault.peer, Digest{fault.detail})};
    case FaultKind::team_busy:
      return {
          ErrorCode::invalid_argument,
          fmt::format("PE {} began {} while another thread or kernel was in a collective of the same team",
                      finder, call)};
    case FaultKind::too_many_blocks:
      return refused(fmt::format("only the first {} blocks can run collectives of their own", fault.detail));
    case FaultKind::bad_call: return refused(describe(static_cast<CallProblem>(fault.detail)));
    case FaultKind::bad_access:
      return refused(describe_bad_access(block.status, fault.detail, fault.bytes, fault.peer));
    case FaultKind::misaligned:
      return refused(fmt::format("address {:#x} is not aligned to {} bytes", fault.detail, fault.bytes));
    case FaultKind::no_atomics: return refused(describe_missing_atomics(fault.peer));
    case FaultKind::not_mapped: return refused(describe_unmapped(fault.peer));
    case FaultKind::no_link:
      return refused(fmt::format("the {} link does not reach PE {} from a kernel",
                                 name_of(static_cast<Link>(fault.detail)), fault.peer));
    case FaultKind::told: return {static_cast<ErrorCode>(fault.detail), block.reason};
    case FaultKind::aborted:
      return {ErrorCode::aborted, fmt::format("PE {} aborted the instance: {}", finder, block.reason)};
    case FaultKind::closed:
    case FaultKind::known:
    case FaultKind::none: break;
  }
  return {ErrorCode::ended, "the instance has been closed"};
}

}  // namespace symra::detail
