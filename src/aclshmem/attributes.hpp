// What a program's aclshmemx_init_attr_t asks for. These throw if it cannot be had.
#pragma once

#include "detail/aclshmem.h"
#include "symra/options.hpp"

namespace symra::aclshmem {

/// ACLSHMEM_DATA_OP_* bits.
unsigned engines_of(const aclshmemx_init_attr_t& attr);

/// `flag` is an aclshmemx_bootstrap_t. A port that is taken from the range is written back to `attr`.
Options options_of(int flag, aclshmemx_init_attr_t& attr);

}  // namespace symra::aclshmem
