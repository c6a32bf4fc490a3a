// The ACLSHMEM 1.1 host API: its constants, types and calls.
#pragma once

#include "../acl/acl.h"
#include "families.h"

// NOLINTBEGIN(modernize-*,readability-identifier-naming,performance-enum-size): C, with the original names
#if defined(__cplusplus) && __cplusplus >= 201103L
#define SYMRA_SHMEM_DEFAULT(...) = __VA_ARGS__
#else
#define SYMRA_SHMEM_DEFAULT(...)
#endif

#define ACLSHMEM_MAJOR_VERSION 1
#define ACLSHMEM_MINOR_VERSION 1
#define ACLSHMEM_MAX_NAME_LEN 256
#define ACLSHMEM_MAX_IP_PORT_LEN 64
#define ACLSHMEM_EXTRA_SIZE (6UL << 20)
#define ACLSHMEM_CYCLE_PROF_MAX_BLOCK 64
#define ACLSHMEM_CYCLE_PROF_FRAME_CNT 1024
#ifndef DEFAULT_TIMEOUT
#define DEFAULT_TIMEOUT 120
#endif

typedef enum {
  ACLSHMEM_SUCCESS = 0,
  ACLSHMEM_INVALID_PARAM = -1,
  ACLSHMEM_INVALID_VALUE = -2,
  ACLSHMEM_SMEM_ERROR = -3,
  ACLSHMEM_INNER_ERROR = -4,
  ACLSHMEM_NOT_INITED = -5,
  ACLSHMEM_BOOTSTRAP_ERROR = -6,
  ACLSHMEM_TIMEOUT_ERROR = -7,
  ACLSHMEM_MALLOC_FAILED = -8,
  ACLSHMEM_DL_FUNC_FAILED = -9,
  ACLSHMEM_INNER_TIMEOUT = -10,
  ACLSHMEM_UNDER_API_UNLOAD = -11,
  ACLSHMEM_NOT_SUPPORTED = -100
} aclshmem_error_code_t;

typedef enum {
  ACLSHMEMX_INIT_WITH_DEFAULT = 1,
  ACLSHMEMX_INIT_WITH_MPI = 2,
  ACLSHMEMX_INIT_WITH_UNIQUEID = 8
} aclshmemx_bootstrap_t;

typedef enum {
  ACLSHMEM_STATUS_NOT_INITIALIZED = 0,
  ACLSHMEM_STATUS_SHM_CREATED = 1,
  ACLSHMEM_STATUS_IS_INITIALIZED = 2,
  ACLSHMEM_STATUS_INVALID = INT32_MAX
} aclshmemx_init_status_t;

typedef enum {
  ACLSHMEM_DATA_OP_MTE = 1,
  ACLSHMEM_DATA_OP_SDMA = 2,
  ACLSHMEM_DATA_OP_ROCE = 4,
  ACLSHMEM_DATA_OP_UDMA = 8
} data_op_engine_type_t;

typedef enum { ACLSHMEM_SIGNAL_SET, ACLSHMEM_SIGNAL_ADD } aclshmem_signal_op_type_t;

typedef enum {
  ACLSHMEM_CMP_EQ,
  ACLSHMEM_CMP_NE,
  ACLSHMEM_CMP_GT,
  ACLSHMEM_CMP_GE,
  ACLSHMEM_CMP_LT,
  ACLSHMEM_CMP_LE
} aclshmem_cmp_op_type_t;

typedef enum { HOST_SIDE, DEVICE_SIDE } aclshmem_mem_type_t;

typedef int aclshmem_team_t;
enum { ACLSHMEM_TEAM_INVALID = -1, ACLSHMEM_TEAM_WORLD = 0 };

typedef struct {
  int num_contexts;
} aclshmem_team_config_t;

typedef struct {
  aclshmem_team_t team_id;
} aclshmem_handle_t;

typedef struct aclshmem_init_optional_attr_t {
  int version SYMRA_SHMEM_DEFAULT(0);
  data_op_engine_type_t data_op_engine_type SYMRA_SHMEM_DEFAULT(ACLSHMEM_DATA_OP_MTE);
  uint32_t shm_init_timeout SYMRA_SHMEM_DEFAULT(120);
  uint32_t shm_create_timeout SYMRA_SHMEM_DEFAULT(120);
  uint32_t control_operation_timeout SYMRA_SHMEM_DEFAULT(120);
  int32_t sockFd SYMRA_SHMEM_DEFAULT(-1);
} aclshmem_init_optional_attr_t;

typedef struct aclshmemx_init_attr_t {
  int my_pe SYMRA_SHMEM_DEFAULT(0);
  int n_pes SYMRA_SHMEM_DEFAULT(0);
  char ip_port[ACLSHMEM_MAX_IP_PORT_LEN] SYMRA_SHMEM_DEFAULT({});
  uint64_t local_mem_size SYMRA_SHMEM_DEFAULT(0);
  aclshmem_init_optional_attr_t option_attr SYMRA_SHMEM_DEFAULT({});
  void* comm_args SYMRA_SHMEM_DEFAULT(nullptr);
  uint64_t instance_id SYMRA_SHMEM_DEFAULT(0);
} aclshmemx_init_attr_t;

typedef struct aclshmemx_uniqueid_t {
  int32_t version;
  int my_pe;
  int n_pes;
  char internal[124];
} aclshmemx_uniqueid_t;
#define ACLSHMEM_UNIQUEID_INITIALIZER {0, 0, 0, {0}}

typedef struct {
  uint64_t id;
} aclshmem_instance_ctx;

typedef struct {
  int64_t ccount[ACLSHMEM_CYCLE_PROF_FRAME_CNT];
  int64_t cycles[ACLSHMEM_CYCLE_PROF_FRAME_CNT];  ///< 50 to a microsecond.
} aclshmem_prof_block_t;

typedef struct {
  int32_t pe_id;
  aclshmem_prof_block_t block_prof[ACLSHMEM_CYCLE_PROF_MAX_BLOCK];
} aclshmem_prof_pe_t;

/// Decrypts a passphrase. `plain_bytes` comes in as the room and goes out as the length.
#ifdef __cplusplus
typedef int (*aclshmem_decrypt_handler)(const char* cipher, size_t cipher_bytes, char* plain,
                                        size_t& plain_bytes);
#else
typedef int (*aclshmem_decrypt_handler)(const char* cipher, size_t cipher_bytes, char* plain,
                                        size_t* plain_bytes);
#endif

#pragma GCC visibility push(default)
#ifdef __cplusplus
extern "C" {
#endif

int aclshmemx_init_attr(int flag, aclshmemx_init_attr_t* attr);
int aclshmemx_init_status(void);
int aclshmemx_get_uniqueid(aclshmemx_uniqueid_t* uid);
int aclshmemx_set_attr_uniqueid_args(int my_pe, int n_pes, int64_t local_mem_size, aclshmemx_uniqueid_t* uid,
                                     aclshmemx_init_attr_t* attr);
int aclshmem_finalize(void);
int aclshmemx_finalize(uint64_t instance_id);
__attribute__((__noreturn__)) void aclshmem_global_exit(int status);
void aclshmem_info_get_version(int* major, int* minor);
void aclshmem_info_get_name(char* name);
int aclshmem_my_pe(void);
int aclshmem_n_pes(void);
int aclshmemx_instance_ctx_set(uint64_t instance_id);
aclshmem_instance_ctx* aclshmemx_instance_ctx_get(void);

void* aclshmem_malloc(size_t size);
void* aclshmem_calloc(size_t count, size_t size);
void* aclshmem_align(size_t alignment, size_t size);
void aclshmem_free(void* ptr);
void* aclshmemx_malloc(size_t size, aclshmem_mem_type_t kind SYMRA_SHMEM_DEFAULT(DEVICE_SIDE));
void* aclshmemx_calloc(size_t count, size_t size, aclshmem_mem_type_t kind SYMRA_SHMEM_DEFAULT(DEVICE_SIDE));
void* aclshmemx_align(size_t alignment, size_t size,
                      aclshmem_mem_type_t kind SYMRA_SHMEM_DEFAULT(DEVICE_SIDE));
void aclshmemx_free(void* ptr, aclshmem_mem_type_t kind SYMRA_SHMEM_DEFAULT(DEVICE_SIDE));
void* aclshmemx_get_heap_base(aclshmem_mem_type_t kind SYMRA_SHMEM_DEFAULT(DEVICE_SIDE));
void* aclshmem_ptr(const void* ptr, int pe);

void aclshmem_barrier(aclshmem_team_t team);
void aclshmem_barrier_all(void);
void aclshmem_sync(aclshmem_team_t team);
void aclshmem_sync_all(void);

int aclshmem_team_split_strided(aclshmem_team_t parent_team, int start, int stride, int size,
                                aclshmem_team_t* new_team);
int aclshmem_team_split_2d(aclshmem_team_t parent_team, int xrange, aclshmem_team_t* x_team,
                           aclshmem_team_t* y_team);
int aclshmem_team_get_config(aclshmem_team_t team, aclshmem_team_config_t* config);
int aclshmem_team_translate_pe(aclshmem_team_t src_team, int src_pe, aclshmem_team_t dest_team);
int aclshmem_team_my_pe(aclshmem_team_t team);
int aclshmem_team_n_pes(aclshmem_team_t team);
void aclshmem_team_destroy(aclshmem_team_t team);

// A signal is an int32_t.
void aclshmem_signal_wait_until(void* sig_addr, int cmp, int32_t cmp_value);

void aclshmemx_putmem_on_stream(void* dest, const void* source, size_t bytes, int pe, aclrtStream stream);
void aclshmemx_getmem_on_stream(void* dest, const void* source, size_t bytes, int pe, aclrtStream stream);
void aclshmemx_signal_op_on_stream(void* sig_addr, int32_t sig_value, int sig_op, int pe, aclrtStream stream);
void aclshmemx_signal_wait_until_on_stream(void* sig_addr, int cmp, int32_t cmp_value, aclrtStream stream);
void aclshmemx_barrier_on_stream(aclshmem_team_t team, aclrtStream stream);
void aclshmemx_barrier_all_on_stream(aclrtStream stream);
void aclshmemx_quiet_on_stream(aclrtStream stream);
void aclshmemx_handle_wait(aclshmem_handle_t handle, aclrtStream stream);

// Kernels choose their scratch memory at each launch, so these change nothing.
int aclshmemx_set_mte_config(uint64_t offset, uint32_t ub_size, uint32_t sync_id);
int aclshmemx_set_sdma_config(uint64_t offset, uint32_t ub_size, uint32_t sync_id);
int aclshmemx_set_rdma_config(uint64_t offset, uint32_t ub_size, uint32_t sync_id);
int aclshmemx_set_udma_config(uint64_t offset, uint32_t ub_size, uint32_t sync_id);
uint64_t util_get_ffts_config(void);

int aclshmemx_set_conf_store_tls(int enable, const char* info, uint32_t info_bytes);
int aclshmemx_set_config_store_tls_key(const char* key, uint32_t key_bytes, const char* password,
                                       uint32_t password_bytes, aclshmem_decrypt_handler decrypt);

int aclshmemx_set_log_level(int level);
int aclshmemx_set_extern_logger(void (*logger)(int level, const char* message));

/// `*profile` is valid until the next call.
int aclshmemx_get_prof(aclshmem_prof_pe_t** profile, int verbose);
int aclshmemx_show_prof(void);

// Transfers, waits and tests, for each of their types. A result goes to a pointer after the other arguments.
// clang-format off
#define SYMRA_ACLSHMEM_TRANSFERS(F, T, BYTES, N, S)                                \
  SYMRA_SHMEM_CONTIGUOUS(F, T, BYTES, N, S) SYMRA_SHMEM_STRIDED(F, T, BYTES, N, S) \
  SYMRA_SHMEM_SIGNALLING(F, T, BYTES, N, S, void, int32_t)
#define SYMRA_ACLSHMEM_TYPED_TRANSFERS(T, N, F) \
  SYMRA_ACLSHMEM_TRANSFERS(F, T, sizeof(T), N, ) SYMRA_SHMEM_SCALARS(T, N, F)
#define SYMRA_ACLSHMEM_SIZED_TRANSFERS(BITS, F) SYMRA_ACLSHMEM_TRANSFERS(F, void, (BITS) / 8, , BITS)
#define SYMRA_ACLSHMEM_CALLS(F, WITH_RESULT)                  \
  SYMRA_ACLSHMEM_RMA_TYPES(SYMRA_ACLSHMEM_TYPED_TRANSFERS, F) \
  SYMRA_SHMEM_WIDTHS(SYMRA_ACLSHMEM_SIZED_TRANSFERS, F)       \
  SYMRA_SHMEM_CONTIGUOUS(F, void, 1, , mem)                   \
  SYMRA_SHMEM_SIGNALLING(F, void, 1, x, mem, void, int32_t)   \
  SYMRA_ACLSHMEM_WAIT_TYPES(SYMRA_SHMEM_WAIT, F)              \
  SYMRA_ACLSHMEM_WAIT_TYPES(SYMRA_SHMEM_WAIT_UNTIL, F)        \
  SYMRA_ACLSHMEM_WAIT_TYPES(SYMRA_SHMEM_WAIT_ALL, F)          \
  SYMRA_ACLSHMEM_WAIT_TYPES(SYMRA_SHMEM_TEST, WITH_RESULT)    \
  SYMRA_ACLSHMEM_WAIT_TYPES(SYMRA_SHMEM_SEARCHES, WITH_RESULT)
// clang-format on

#define SYMRA_ACLSHMEM_DECLARE(R, NAME, OP, BYTES, PARAMETERS, ARGUMENTS) \
  SYMRA_SHMEM_DIRECT R aclshmem##NAME PARAMETERS;
#define SYMRA_ACLSHMEM_DECLARE_WITH_RESULT(R, NAME, OP, BYTES, PARAMETERS, ARGUMENTS) \
  void aclshmem##NAME(SYMRA_SHMEM_SPREAD PARAMETERS,                                  \
                      R* result);  // NOLINT(bugprone-macro-parentheses): a type
SYMRA_ACLSHMEM_CALLS(SYMRA_ACLSHMEM_DECLARE, SYMRA_ACLSHMEM_DECLARE_WITH_RESULT)

#ifdef __cplusplus
}

// Earlier forms that programs still use.
extern "C++" {
inline int aclshmem_finalize(uint64_t instance_id) { return aclshmemx_finalize(instance_id); }
inline int aclshmemx_show_prof(aclshmem_prof_pe_t** profile, bool verbose) {
  return aclshmemx_get_prof(profile, verbose ? 1 : 0);
}
}
#endif
#pragma GCC visibility pop
// NOLINTEND(modernize-*,readability-identifier-naming,performance-enum-size)
