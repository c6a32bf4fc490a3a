// The few calls of the Ascend runtime that ACLSHMEM programs need, on the back end in SYMRA_DEVICE.
#pragma once

#include "../detail/types.h"

// NOLINTBEGIN(modernize-*,readability-identifier-naming,performance-enum-size): C, with the original names
typedef int aclError;
#define ACL_SUCCESS 0
#define ACL_ERROR_NONE 0
#define ACL_ERROR_INVALID_PARAM 100000
#define ACL_ERROR_BAD_ALLOC 200000
#define ACL_ERROR_FEATURE_UNSUPPORTED 200006
#define ACL_ERROR_FAILURE 500001

/// Null is the device's default stream.
typedef void* aclrtStream;

typedef enum {
  ACL_MEM_MALLOC_HUGE_FIRST,
  ACL_MEM_MALLOC_HUGE_ONLY,
  ACL_MEM_MALLOC_NORMAL_ONLY
} aclrtMemMallocPolicy;

typedef enum {
  ACL_MEMCPY_HOST_TO_HOST,
  ACL_MEMCPY_HOST_TO_DEVICE,
  ACL_MEMCPY_DEVICE_TO_HOST,
  ACL_MEMCPY_DEVICE_TO_DEVICE
} aclrtMemcpyKind;

#define ACL_RT_MEM_LINK_IDX_0 0U
#define ACL_RT_MEM_LINK_IDX_1 1U

#pragma GCC visibility push(default)
#ifdef __cplusplus
extern "C" {
#endif

aclError aclInit(const char* config_path);
aclError aclFinalize(void);
aclError aclrtSetDevice(int32_t device);
aclError aclrtResetDevice(int32_t device);

aclError aclrtCreateStream(aclrtStream* stream);
aclError aclrtDestroyStream(aclrtStream stream);
aclError aclrtSynchronizeStream(aclrtStream stream);

aclError aclrtMalloc(void** memory, size_t bytes, aclrtMemMallocPolicy policy);
aclError aclrtFree(void* memory);
aclError aclrtMallocHost(void** memory, size_t bytes);
aclError aclrtFreeHost(void* memory);
aclError aclrtMemcpy(void* dest, size_t dest_bytes, const void* source, size_t bytes, aclrtMemcpyKind kind);
aclError aclrtMemcpyAsync(void* dest, size_t dest_bytes, const void* source, size_t bytes,
                          aclrtMemcpyKind kind, aclrtStream stream);
aclError aclrtMemset(void* dest, size_t dest_bytes, int32_t value, size_t bytes);

// A second view of a heap: reserve addresses, and map onto them what aclshmem_ptr() gave.
aclError aclrtReserveMemAddress(void** address, size_t bytes, size_t alignment, void* wanted, uint64_t flags);
aclError aclrtMemMapSelectedLink(void* address, size_t bytes, void* heap, uint32_t link);
aclError aclrtUnmapMem(void* address);
aclError aclrtReleaseMemAddress(void* address);

#ifdef __cplusplus
}
#endif
#pragma GCC visibility pop
// NOLINTEND(modernize-*,readability-identifier-naming,performance-enum-size)
