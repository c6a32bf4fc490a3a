// OpenSHMEM's type-generic names: generic selections in C11, and overloads in C++.
#pragma once

#include "openshmem.h"

#if defined(__cplusplus) && __cplusplus >= 201103L

// These are templates so that a function of the same name and parameters, the program's own included, wins.
#define SYMRA_SHMEM_OVERLOAD(R, NAME, OP, BYTES, PARAMETERS, ARGUMENTS) \
  template <class = void>                                               \
  R shmem##OP PARAMETERS {                                              \
    return shmem##NAME ARGUMENTS;                                       \
  }
#define SYMRA_SHMEM_OVERLOAD_TWINS(R, NAME, OP, BYTES, PARAMETERS, ARGUMENTS)                      \
  SYMRA_SHMEM_OVERLOAD(R, NAME, OP, BYTES, PARAMETERS, ARGUMENTS)                                  \
  SYMRA_SHMEM_OVERLOAD(R, _ctx##NAME, OP, BYTES, (shmem_ctx_t ctx, SYMRA_SHMEM_SPREAD PARAMETERS), \
                       (ctx, SYMRA_SHMEM_SPREAD ARGUMENTS))

extern "C++" {
SYMRA_SHMEM_CALLS(SYMRA_SHMEM_OVERLOAD, SYMRA_SHMEM_OVERLOAD_TWINS, SYMRA_SHMEM_DROP)
SYMRA_SHMEM_OVERLOAD(int, _team_sync, _sync, 0, (shmem_team_t team), (team))
}

#elif defined(__STDC_VERSION__) && __STDC_VERSION__ >= 201112L

// Chosen for a type that the call does not take. It has no parameters, so the call does not compile.
void symra_shmem_no_such_type(void);

// clang-format off
#define SYMRA_SHMEM_FIRST(first, ...) (first)
#define SYMRA_SHMEM_SECOND(first, second, ...) (second)
#define SYMRA_SHMEM_CASE(T, N, OP) T*: shmem##N##OP, const T*: shmem##N##OP,
#define SYMRA_SHMEM_CTX_CASE(T, N, OP) T*: shmem_ctx##N##OP, const T*: shmem_ctx##N##OP,
#define SYMRA_SHMEM_SELECT(POINTER, TYPES, CASE, OP) \
  _Generic(POINTER, TYPES(CASE, SYMRA_SHMEM_NOTHING, OP) default: symra_shmem_no_such_type)
#define SYMRA_SHMEM_BY_FIRST(TYPES, OP, ...) \
  SYMRA_SHMEM_SELECT(SYMRA_SHMEM_FIRST(__VA_ARGS__, 0), TYPES, SYMRA_SHMEM_CASE, OP)(__VA_ARGS__)
#define SYMRA_SHMEM_BY_SECOND(TYPES, OP, ...) \
  SYMRA_SHMEM_SELECT(SYMRA_SHMEM_SECOND(__VA_ARGS__, 0), TYPES, SYMRA_SHMEM_CASE, OP)(__VA_ARGS__)
#define SYMRA_SHMEM_IF_FIRST_IS(T, THEN, OTHERWISE, ...) \
  _Generic(SYMRA_SHMEM_FIRST(__VA_ARGS__, 0), T: THEN, default: OTHERWISE)(__VA_ARGS__)
#define SYMRA_SHMEM_AFTER_CTX(TYPES, OP, ...)                                                  \
  SYMRA_SHMEM_IF_FIRST_IS(shmem_ctx_t,                                                         \
      SYMRA_SHMEM_SELECT(SYMRA_SHMEM_SECOND(__VA_ARGS__, 0), TYPES, SYMRA_SHMEM_CTX_CASE, OP), \
      SYMRA_SHMEM_SELECT(SYMRA_SHMEM_FIRST(__VA_ARGS__, 0), TYPES, SYMRA_SHMEM_CASE, OP), __VA_ARGS__)

// NOLINTBEGIN(readability-identifier-naming): the specification's names
#define shmem_put(...) SYMRA_SHMEM_AFTER_CTX(SYMRA_SHMEM_RMA_TYPES, _put, __VA_ARGS__)
#define shmem_get(...) SYMRA_SHMEM_AFTER_CTX(SYMRA_SHMEM_RMA_TYPES, _get, __VA_ARGS__)
#define shmem_put_nbi(...) SYMRA_SHMEM_AFTER_CTX(SYMRA_SHMEM_RMA_TYPES, _put_nbi, __VA_ARGS__)
#define shmem_get_nbi(...) SYMRA_SHMEM_AFTER_CTX(SYMRA_SHMEM_RMA_TYPES, _get_nbi, __VA_ARGS__)
#define shmem_p(...) SYMRA_SHMEM_AFTER_CTX(SYMRA_SHMEM_RMA_TYPES, _p, __VA_ARGS__)
#define shmem_g(...) SYMRA_SHMEM_AFTER_CTX(SYMRA_SHMEM_RMA_TYPES, _g, __VA_ARGS__)
#define shmem_iput(...) SYMRA_SHMEM_AFTER_CTX(SYMRA_SHMEM_RMA_TYPES, _iput, __VA_ARGS__)
#define shmem_iget(...) SYMRA_SHMEM_AFTER_CTX(SYMRA_SHMEM_RMA_TYPES, _iget, __VA_ARGS__)
#define shmem_ibput(...) SYMRA_SHMEM_AFTER_CTX(SYMRA_SHMEM_RMA_TYPES, _ibput, __VA_ARGS__)
#define shmem_ibget(...) SYMRA_SHMEM_AFTER_CTX(SYMRA_SHMEM_RMA_TYPES, _ibget, __VA_ARGS__)
#define shmem_put_signal(...) SYMRA_SHMEM_AFTER_CTX(SYMRA_SHMEM_RMA_TYPES, _put_signal, __VA_ARGS__)
#define shmem_put_signal_nbi(...) SYMRA_SHMEM_AFTER_CTX(SYMRA_SHMEM_RMA_TYPES, _put_signal_nbi, __VA_ARGS__)

#define shmem_atomic_add(...) SYMRA_SHMEM_AFTER_CTX(SYMRA_SHMEM_AMO_TYPES, _atomic_add, __VA_ARGS__)
#define shmem_atomic_fetch_add(...) \
  SYMRA_SHMEM_AFTER_CTX(SYMRA_SHMEM_AMO_TYPES, _atomic_fetch_add, __VA_ARGS__)
#define shmem_atomic_fetch_add_nbi(...) \
  SYMRA_SHMEM_AFTER_CTX(SYMRA_SHMEM_AMO_TYPES, _atomic_fetch_add_nbi, __VA_ARGS__)
#define shmem_atomic_inc(...) SYMRA_SHMEM_AFTER_CTX(SYMRA_SHMEM_AMO_TYPES, _atomic_inc, __VA_ARGS__)
#define shmem_atomic_fetch_inc(...) \
  SYMRA_SHMEM_AFTER_CTX(SYMRA_SHMEM_AMO_TYPES, _atomic_fetch_inc, __VA_ARGS__)
#define shmem_atomic_fetch_inc_nbi(...) \
  SYMRA_SHMEM_AFTER_CTX(SYMRA_SHMEM_AMO_TYPES, _atomic_fetch_inc_nbi, __VA_ARGS__)
#define shmem_atomic_compare_swap(...) \
  SYMRA_SHMEM_AFTER_CTX(SYMRA_SHMEM_AMO_TYPES, _atomic_compare_swap, __VA_ARGS__)
#define shmem_atomic_compare_swap_nbi(...) \
  SYMRA_SHMEM_AFTER_CTX(SYMRA_SHMEM_AMO_TYPES, _atomic_compare_swap_nbi, __VA_ARGS__)
#define shmem_atomic_set(...) SYMRA_SHMEM_AFTER_CTX(SYMRA_SHMEM_EXTENDED_AMO_TYPES, _atomic_set, __VA_ARGS__)
#define shmem_atomic_swap(...) \
  SYMRA_SHMEM_AFTER_CTX(SYMRA_SHMEM_EXTENDED_AMO_TYPES, _atomic_swap, __VA_ARGS__)
#define shmem_atomic_swap_nbi(...) \
  SYMRA_SHMEM_AFTER_CTX(SYMRA_SHMEM_EXTENDED_AMO_TYPES, _atomic_swap_nbi, __VA_ARGS__)
#define shmem_atomic_fetch(...) \
  SYMRA_SHMEM_AFTER_CTX(SYMRA_SHMEM_EXTENDED_AMO_TYPES, _atomic_fetch, __VA_ARGS__)
#define shmem_atomic_fetch_nbi(...) \
  SYMRA_SHMEM_AFTER_CTX(SYMRA_SHMEM_EXTENDED_AMO_TYPES, _atomic_fetch_nbi, __VA_ARGS__)
#define shmem_atomic_and(...) SYMRA_SHMEM_AFTER_CTX(SYMRA_SHMEM_BITWISE_AMO_TYPES, _atomic_and, __VA_ARGS__)
#define shmem_atomic_fetch_and(...) \
  SYMRA_SHMEM_AFTER_CTX(SYMRA_SHMEM_BITWISE_AMO_TYPES, _atomic_fetch_and, __VA_ARGS__)
#define shmem_atomic_fetch_and_nbi(...) \
  SYMRA_SHMEM_AFTER_CTX(SYMRA_SHMEM_BITWISE_AMO_TYPES, _atomic_fetch_and_nbi, __VA_ARGS__)
#define shmem_atomic_or(...) SYMRA_SHMEM_AFTER_CTX(SYMRA_SHMEM_BITWISE_AMO_TYPES, _atomic_or, __VA_ARGS__)
#define shmem_atomic_fetch_or(...) \
  SYMRA_SHMEM_AFTER_CTX(SYMRA_SHMEM_BITWISE_AMO_TYPES, _atomic_fetch_or, __VA_ARGS__)
#define shmem_atomic_fetch_or_nbi(...) \
  SYMRA_SHMEM_AFTER_CTX(SYMRA_SHMEM_BITWISE_AMO_TYPES, _atomic_fetch_or_nbi, __VA_ARGS__)
#define shmem_atomic_xor(...) SYMRA_SHMEM_AFTER_CTX(SYMRA_SHMEM_BITWISE_AMO_TYPES, _atomic_xor, __VA_ARGS__)
#define shmem_atomic_fetch_xor(...) \
  SYMRA_SHMEM_AFTER_CTX(SYMRA_SHMEM_BITWISE_AMO_TYPES, _atomic_fetch_xor, __VA_ARGS__)
#define shmem_atomic_fetch_xor_nbi(...) \
  SYMRA_SHMEM_AFTER_CTX(SYMRA_SHMEM_BITWISE_AMO_TYPES, _atomic_fetch_xor_nbi, __VA_ARGS__)
#define shmem_add(...) SYMRA_SHMEM_BY_FIRST(SYMRA_SHMEM_AMO_TYPES, _add, __VA_ARGS__)
#define shmem_fadd(...) SYMRA_SHMEM_BY_FIRST(SYMRA_SHMEM_AMO_TYPES, _fadd, __VA_ARGS__)
#define shmem_inc(...) SYMRA_SHMEM_BY_FIRST(SYMRA_SHMEM_AMO_TYPES, _inc, __VA_ARGS__)
#define shmem_finc(...) SYMRA_SHMEM_BY_FIRST(SYMRA_SHMEM_AMO_TYPES, _finc, __VA_ARGS__)
#define shmem_cswap(...) SYMRA_SHMEM_BY_FIRST(SYMRA_SHMEM_AMO_TYPES, _cswap, __VA_ARGS__)
#define shmem_set(...) SYMRA_SHMEM_BY_FIRST(SYMRA_SHMEM_EXTENDED_AMO_TYPES, _set, __VA_ARGS__)
#define shmem_swap(...) SYMRA_SHMEM_BY_FIRST(SYMRA_SHMEM_EXTENDED_AMO_TYPES, _swap, __VA_ARGS__)
#define shmem_fetch(...) SYMRA_SHMEM_BY_FIRST(SYMRA_SHMEM_EXTENDED_AMO_TYPES, _fetch, __VA_ARGS__)
#define shmem_signal_set(...) \
  SYMRA_SHMEM_IF_FIRST_IS(shmem_ctx_t, shmem_ctx_signal_set, shmem_signal_set, __VA_ARGS__)
#define shmem_signal_add(...) \
  SYMRA_SHMEM_IF_FIRST_IS(shmem_ctx_t, shmem_ctx_signal_add, shmem_signal_add, __VA_ARGS__)

#define shmem_wait_until(...) SYMRA_SHMEM_BY_FIRST(SYMRA_SHMEM_WAIT_TYPES, _wait_until, __VA_ARGS__)
#define shmem_test(...) SYMRA_SHMEM_BY_FIRST(SYMRA_SHMEM_WAIT_TYPES, _test, __VA_ARGS__)
#define shmem_wait_until_all(...) SYMRA_SHMEM_BY_FIRST(SYMRA_SHMEM_WAIT_TYPES, _wait_until_all, __VA_ARGS__)
#define shmem_wait_until_all_vector(...) \
  SYMRA_SHMEM_BY_FIRST(SYMRA_SHMEM_WAIT_TYPES, _wait_until_all_vector, __VA_ARGS__)
#define shmem_wait_until_any(...) SYMRA_SHMEM_BY_FIRST(SYMRA_SHMEM_WAIT_TYPES, _wait_until_any, __VA_ARGS__)
#define shmem_wait_until_any_vector(...) \
  SYMRA_SHMEM_BY_FIRST(SYMRA_SHMEM_WAIT_TYPES, _wait_until_any_vector, __VA_ARGS__)
#define shmem_wait_until_some(...) SYMRA_SHMEM_BY_FIRST(SYMRA_SHMEM_WAIT_TYPES, _wait_until_some, __VA_ARGS__)
#define shmem_wait_until_some_vector(...) \
  SYMRA_SHMEM_BY_FIRST(SYMRA_SHMEM_WAIT_TYPES, _wait_until_some_vector, __VA_ARGS__)
#define shmem_test_all(...) SYMRA_SHMEM_BY_FIRST(SYMRA_SHMEM_WAIT_TYPES, _test_all, __VA_ARGS__)
#define shmem_test_all_vector(...) SYMRA_SHMEM_BY_FIRST(SYMRA_SHMEM_WAIT_TYPES, _test_all_vector, __VA_ARGS__)
#define shmem_test_any(...) SYMRA_SHMEM_BY_FIRST(SYMRA_SHMEM_WAIT_TYPES, _test_any, __VA_ARGS__)
#define shmem_test_any_vector(...) SYMRA_SHMEM_BY_FIRST(SYMRA_SHMEM_WAIT_TYPES, _test_any_vector, __VA_ARGS__)
#define shmem_test_some(...) SYMRA_SHMEM_BY_FIRST(SYMRA_SHMEM_WAIT_TYPES, _test_some, __VA_ARGS__)
#define shmem_test_some_vector(...) \
  SYMRA_SHMEM_BY_FIRST(SYMRA_SHMEM_WAIT_TYPES, _test_some_vector, __VA_ARGS__)

#define shmem_sync(...) SYMRA_SHMEM_IF_FIRST_IS(shmem_team_t, shmem_team_sync, shmem_sync, __VA_ARGS__)
#define shmem_broadcast(...) SYMRA_SHMEM_BY_SECOND(SYMRA_SHMEM_RMA_TYPES, _broadcast, __VA_ARGS__)
#define shmem_collect(...) SYMRA_SHMEM_BY_SECOND(SYMRA_SHMEM_RMA_TYPES, _collect, __VA_ARGS__)
#define shmem_fcollect(...) SYMRA_SHMEM_BY_SECOND(SYMRA_SHMEM_RMA_TYPES, _fcollect, __VA_ARGS__)
#define shmem_alltoall(...) SYMRA_SHMEM_BY_SECOND(SYMRA_SHMEM_RMA_TYPES, _alltoall, __VA_ARGS__)
#define shmem_alltoalls(...) SYMRA_SHMEM_BY_SECOND(SYMRA_SHMEM_RMA_TYPES, _alltoalls, __VA_ARGS__)
#define shmem_max_reduce(...) SYMRA_SHMEM_BY_SECOND(SYMRA_SHMEM_RMA_TYPES, _max_reduce, __VA_ARGS__)
#define shmem_min_reduce(...) SYMRA_SHMEM_BY_SECOND(SYMRA_SHMEM_RMA_TYPES, _min_reduce, __VA_ARGS__)
#define shmem_sum_reduce(...) SYMRA_SHMEM_BY_SECOND(SYMRA_SHMEM_SUM_TYPES, _sum_reduce, __VA_ARGS__)
#define shmem_prod_reduce(...) SYMRA_SHMEM_BY_SECOND(SYMRA_SHMEM_SUM_TYPES, _prod_reduce, __VA_ARGS__)
#define shmem_sum_inscan(...) SYMRA_SHMEM_BY_SECOND(SYMRA_SHMEM_SUM_TYPES, _sum_inscan, __VA_ARGS__)
#define shmem_sum_exscan(...) SYMRA_SHMEM_BY_SECOND(SYMRA_SHMEM_SUM_TYPES, _sum_exscan, __VA_ARGS__)
#define shmem_and_reduce(...) SYMRA_SHMEM_BY_SECOND(SYMRA_SHMEM_BITWISE_TYPES, _and_reduce, __VA_ARGS__)
#define shmem_or_reduce(...) SYMRA_SHMEM_BY_SECOND(SYMRA_SHMEM_BITWISE_TYPES, _or_reduce, __VA_ARGS__)
#define shmem_xor_reduce(...) SYMRA_SHMEM_BY_SECOND(SYMRA_SHMEM_BITWISE_TYPES, _xor_reduce, __VA_ARGS__)
// NOLINTEND(readability-identifier-naming)
// clang-format on

#endif
