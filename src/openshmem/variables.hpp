// The specification's environment variables.
#pragma once

namespace symra::openshmem {

/// Throws if one of them has a value that cannot be used.
void apply_variables();

/// Prints what SHMEM_VERSION and SHMEM_INFO ask for.
void print_requested_information();

}  // namespace symra::openshmem
