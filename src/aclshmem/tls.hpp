#pragma once

#include "symra/options.hpp"

namespace symra::aclshmem {

/// What the program has asked for with the two TLS calls. Throws if a file that it named cannot be read.
Tls requested_tls();

}  // namespace symra::aclshmem
