#pragma once

namespace symra::aclshmem {

/// The PE that SHMEM_CYCLE_PROF_PE names, or -1.
int profiled_pe();

}  // namespace symra::aclshmem
