// What the two halves of acl/acl.h share.
#pragma once

#include "aclshmem/session.hpp"

namespace symra::aclshmem {

/// An instance of this process alone, on the device that aclrtSetDevice chose. Streams and ordinary memory
/// come from it, since programs make them before their own instances and keep them afterwards.
const Instance& current_device();

/// Runs the body of a runtime call.
template <class Body>
aclError runtime_code_from(const char* name, Body body) {
  switch (code_from(name, body)) {
    case ACLSHMEM_SUCCESS: return ACL_SUCCESS;
    case ACLSHMEM_INVALID_PARAM:
    case ACLSHMEM_INVALID_VALUE: return ACL_ERROR_INVALID_PARAM;
    case ACLSHMEM_MALLOC_FAILED: return ACL_ERROR_BAD_ALLOC;
    case ACLSHMEM_NOT_SUPPORTED: return ACL_ERROR_FEATURE_UNSUPPORTED;
    default: return ACL_ERROR_FAILURE;
  }
}

}  // namespace symra::aclshmem
