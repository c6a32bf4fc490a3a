// The families of calls that OpenSHMEM and ACLSHMEM have in common.
//
// A family describes each of its calls once, as
//
//   F(result, _name, _generic_name, bytes per element, (parameters), (arguments))
//
// and different Fs turn that into its declaration, its profiling name, its C++ overload and its definition.
#pragma once

#include "types.h"

// A call through the linker's stub would add a tenth to the time of a scalar put.
#if defined(__GNUC__) && !defined(__clang__) && !defined(__CUDACC__)
#define SYMRA_SHMEM_DIRECT __attribute__((__noplt__))
#else
#define SYMRA_SHMEM_DIRECT
#endif

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
// clang-format off
#define SYMRA_SHMEM_COPY(F, T, BYTES, NAME, OP) \
  F(void, NAME, OP, BYTES, (T* dest, const T* source, size_t nelems, int pe), (dest, source, nelems, pe))
#define SYMRA_SHMEM_STRIDED_COPY(F, T, BYTES, NAME, OP)                                                     \
  F(void, NAME, OP, BYTES, (T* dest, const T* source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems, int pe), \
    (dest, source, dst, sst, nelems, pe))
// WORD is what the signal's address points to, and VALUE the type of its value.
#define SYMRA_SHMEM_SIGNALLING_COPY(F, T, BYTES, NAME, OP, WORD, VALUE)                             \
  F(void, NAME, OP, BYTES,                                                                          \
    (T* dest, const T* source, size_t nelems, WORD* sig_addr, VALUE sig_value, int sig_op, int pe), \
    (dest, source, nelems, sig_addr, sig_value, sig_op, pe))

// N is a type's name, as in _int_put, and S a width, as in _put32. One of the two is empty.
#define SYMRA_SHMEM_CONTIGUOUS(F, T, BYTES, N, S)           \
  SYMRA_SHMEM_COPY(F, T, BYTES, N##_put##S, _put)           \
  SYMRA_SHMEM_COPY(F, T, BYTES, N##_get##S, _get)           \
  SYMRA_SHMEM_COPY(F, T, BYTES, N##_put##S##_nbi, _put_nbi) \
  SYMRA_SHMEM_COPY(F, T, BYTES, N##_get##S##_nbi, _get_nbi)
#define SYMRA_SHMEM_STRIDED(F, T, BYTES, N, S)              \
  SYMRA_SHMEM_STRIDED_COPY(F, T, BYTES, N##_iput##S, _iput) \
  SYMRA_SHMEM_STRIDED_COPY(F, T, BYTES, N##_iget##S, _iget)
#define SYMRA_SHMEM_SIGNALLING(F, T, BYTES, N, S, WORD, VALUE)                            \
  SYMRA_SHMEM_SIGNALLING_COPY(F, T, BYTES, N##_put##S##_signal, _put_signal, WORD, VALUE) \
  SYMRA_SHMEM_SIGNALLING_COPY(F, T, BYTES, N##_put##S##_signal_nbi, _put_signal_nbi, WORD, VALUE)

#define SYMRA_SHMEM_SCALARS(T, N, F)                                           \
  F(void, N##_p, _p, sizeof(T), (T* dest, T value, int pe), (dest, value, pe)) \
  F(T, N##_g, _g, sizeof(T), (const T* source, int pe), (source, pe))

#define SYMRA_SHMEM_WAIT(T, N, F) \
  F(void, N##_wait, _wait, sizeof(T), (T* ivar, T cmp_value), (ivar, cmp_value))
#define SYMRA_SHMEM_WAIT_UNTIL(T, N, F) \
  F(void, N##_wait_until, _wait_until, sizeof(T), (T* ivar, int cmp, T cmp_value), (ivar, cmp, cmp_value))
#define SYMRA_SHMEM_TEST(T, N, F) \
  F(int, N##_test, _test, sizeof(T), (T* ivar, int cmp, T cmp_value), (ivar, cmp, cmp_value))

#define SYMRA_SHMEM_OVER_ARRAY(F, R, T, N, OP)                                                   \
  F(R, N##OP, OP, sizeof(T), (T* ivars, size_t nelems, const int* status, int cmp, T cmp_value), \
    (ivars, nelems, status, cmp, cmp_value))                                                     \
  F(R, N##OP##_vector, OP##_vector, sizeof(T),                                                   \
    (T* ivars, size_t nelems, const int* status, int cmp, const T* cmp_values),                  \
    (ivars, nelems, status, cmp, cmp_values))
#define SYMRA_SHMEM_OVER_ARRAY_WITH_INDICES(F, T, N, OP)                                         \
  F(size_t, N##OP, OP, sizeof(T),                                                                \
    (T* ivars, size_t nelems, size_t* indices, const int* status, int cmp, T cmp_value),         \
    (ivars, nelems, indices, status, cmp, cmp_value))                                            \
  F(size_t, N##OP##_vector, OP##_vector, sizeof(T),                                              \
    (T* ivars, size_t nelems, size_t* indices, const int* status, int cmp, const T* cmp_values), \
    (ivars, nelems, indices, status, cmp, cmp_values))

#define SYMRA_SHMEM_WAIT_ALL(T, N, F) SYMRA_SHMEM_OVER_ARRAY(F, void, T, N, _wait_until_all)
#define SYMRA_SHMEM_SEARCHES(T, N, F)                            \
  SYMRA_SHMEM_OVER_ARRAY(F, size_t, T, N, _wait_until_any)       \
  SYMRA_SHMEM_OVER_ARRAY_WITH_INDICES(F, T, N, _wait_until_some) \
  SYMRA_SHMEM_OVER_ARRAY(F, int, T, N, _test_all)                \
  SYMRA_SHMEM_OVER_ARRAY(F, size_t, T, N, _test_any)             \
  SYMRA_SHMEM_OVER_ARRAY_WITH_INDICES(F, T, N, _test_some)
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)
