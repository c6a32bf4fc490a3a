// ACLSHMEM's log, which also takes the C++ API's messages.
#pragma once

#include <string>

namespace symra::aclshmem {

/// Applies the SHMEM_LOG_* variables. Throws if one has a value that cannot be used.
void configure_log();

void log_error(const std::string& message);

}  // namespace symra::aclshmem
