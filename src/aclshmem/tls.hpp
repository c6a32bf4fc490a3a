#pragma once

#include "symra/options.hpp"

namespace symra::aclshmem {

/// What the program has asked for with ACLSHMEM's two TLS calls. Throws if a file that it named cannot be
/// read.
Tls requested_tls();

}  // namespace symra::aclshmem
