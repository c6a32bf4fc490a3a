// Puts calls, faults and stalls into words.
#pragma once

#include <span>
#include <string>

#include "runtime/health.hpp"
#include "symra/array.hpp"
#include "symra/error.hpp"
#include "symra/kernel/collectives/call.hpp"

namespace symra::detail {

/// Such as "allreduce(1000 x f32, sum)".
std::string describe(Digest call);
std::string describe(CallProblem problem);

/// Why `bytes` at `address` cannot be reached on `pe`, given the status of the PE that tried.
std::string describe_bad_access(const Status& status, std::uintptr_t address, std::size_t bytes, int pe);

/// Which of a call's arrays is too short.
std::string describe_overrun(Lengths lengths, Lengths used);

std::string describe_missing_atomics(int pe);
std::string describe_unmapped(int pe);

/// Which PEs wait in which call, and which do not.
std::string describe_waits(PeerBlocks peers);

/// The error for the fault that `finder` has recorded.
Error explain_failure(PeerBlocks peers, int finder);

}  // namespace symra::detail
