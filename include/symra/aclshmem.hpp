// Leads from the handles of an ACLSHMEM program to the C++ API, so that it can launch Symra's kernels:
//
//   symra::launch<kernel>(aclshmem::stream(stream), shape, aclshmem::instance(id), arguments...);
//
// These throw an Error for a handle that is not live. Link symra::shmem, or build with oshc++.
#pragma once

#include <cstdint>

#include "symra/instance.hpp"

namespace symra::aclshmem {

SYMRA_API const Instance& instance(std::uint64_t instance_id = 0);
/// `handle` is an aclshmem_team_t.
SYMRA_API const Team& team(int handle, std::uint64_t instance_id = 0);
/// `handle` is an aclrtStream.
SYMRA_API Stream& stream(void* handle);

}  // namespace symra::aclshmem
