// OpenSHMEM's typed and sized calls, in the notation of families.h.
#pragma once

#include "families.h"

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
// clang-format off
#define SYMRA_SHMEM_BLOCK_COPY(F, T, BYTES, NAME, OP)                                               \
  F(void, NAME, OP, BYTES,                                                                          \
    (T* dest, const T* source, ptrdiff_t dst, ptrdiff_t sst, size_t bsize, size_t nblocks, int pe), \
    (dest, source, dst, sst, bsize, nblocks, pe))
#define SYMRA_SHMEM_TRANSFERS(F, T, BYTES, N, S)                \
  SYMRA_SHMEM_CONTIGUOUS(F, T, BYTES, N, S)                     \
  SYMRA_SHMEM_SIGNALLING(F, T, BYTES, N, S, uint64_t, uint64_t) \
  SYMRA_SHMEM_STRIDED(F, T, BYTES, N, S)                        \
  SYMRA_SHMEM_BLOCK_COPY(F, T, BYTES, N##_ibput##S, _ibput)     \
  SYMRA_SHMEM_BLOCK_COPY(F, T, BYTES, N##_ibget##S, _ibget)
#define SYMRA_SHMEM_TYPED_TRANSFERS(T, N, F) \
  SYMRA_SHMEM_TRANSFERS(F, T, sizeof(T), N, ) SYMRA_SHMEM_SCALARS(T, N, F)
#define SYMRA_SHMEM_SIZED_TRANSFERS(BITS, F) SYMRA_SHMEM_TRANSFERS(F, void, (BITS) / 8, , BITS)

#define SYMRA_SHMEM_READ(F, T, N, OP) F(T, N##OP, OP, sizeof(T), (const T* source, int pe), (source, pe))
#define SYMRA_SHMEM_STEP(F, R, T, N, OP) F(R, N##OP, OP, sizeof(T), (T* dest, int pe), (dest, pe))
#define SYMRA_SHMEM_UPDATE(F, R, T, N, OP) \
  F(R, N##OP, OP, sizeof(T), (T* dest, T value, int pe), (dest, value, pe))
#define SYMRA_SHMEM_COMPARE_SWAP(F, T, N, OP) \
  F(T, N##OP, OP, sizeof(T), (T* dest, T cond, T value, int pe), (dest, cond, value, pe))
#define SYMRA_SHMEM_UPDATES(F, T, N, OP, FETCHING_OP)                                               \
  SYMRA_SHMEM_UPDATE(F, void, T, N, OP)                                                             \
  SYMRA_SHMEM_UPDATE(F, T, T, N, FETCHING_OP)                                                       \
  F(void, N##FETCHING_OP##_nbi, FETCHING_OP##_nbi, sizeof(T), (T* fetch, T* dest, T value, int pe), \
    (fetch, dest, value, pe))

#define SYMRA_SHMEM_ATOMICS(T, N, F)                                                               \
  SYMRA_SHMEM_UPDATES(F, T, N, _atomic_add, _atomic_fetch_add)                                     \
  SYMRA_SHMEM_STEP(F, void, T, N, _atomic_inc)                                                     \
  SYMRA_SHMEM_STEP(F, T, T, N, _atomic_fetch_inc)                                                  \
  F(void, N##_atomic_fetch_inc_nbi, _atomic_fetch_inc_nbi, sizeof(T), (T* fetch, T* dest, int pe), \
    (fetch, dest, pe))                                                                             \
  SYMRA_SHMEM_COMPARE_SWAP(F, T, N, _atomic_compare_swap)                                          \
  F(void, N##_atomic_compare_swap_nbi, _atomic_compare_swap_nbi, sizeof(T),                        \
    (T* fetch, T* dest, T cond, T value, int pe), (fetch, dest, cond, value, pe))
#define SYMRA_SHMEM_EXTENDED_ATOMICS(T, N, F)                                                      \
  SYMRA_SHMEM_UPDATES(F, T, N, _atomic_set, _atomic_swap)                                          \
  SYMRA_SHMEM_READ(F, T, N, _atomic_fetch)                                                         \
  F(void, N##_atomic_fetch_nbi, _atomic_fetch_nbi, sizeof(T), (T* fetch, const T* source, int pe), \
    (fetch, source, pe))
#define SYMRA_SHMEM_BITWISE_ATOMICS(T, N, F)                   \
  SYMRA_SHMEM_UPDATES(F, T, N, _atomic_and, _atomic_fetch_and) \
  SYMRA_SHMEM_UPDATES(F, T, N, _atomic_or, _atomic_fetch_or)   \
  SYMRA_SHMEM_UPDATES(F, T, N, _atomic_xor, _atomic_fetch_xor)
#define SYMRA_SHMEM_OLD_ATOMICS(T, N, F)                                        \
  SYMRA_SHMEM_UPDATE(F, void, T, N, _add) SYMRA_SHMEM_UPDATE(F, T, T, N, _fadd) \
  SYMRA_SHMEM_STEP(F, void, T, N, _inc) SYMRA_SHMEM_STEP(F, T, T, N, _finc)     \
  SYMRA_SHMEM_COMPARE_SWAP(F, T, N, _cswap)
#define SYMRA_SHMEM_OLD_EXTENDED_ATOMICS(T, N, F)                               \
  SYMRA_SHMEM_UPDATE(F, void, T, N, _set) SYMRA_SHMEM_UPDATE(F, T, T, N, _swap) \
  SYMRA_SHMEM_READ(F, T, N, _fetch)

#define SYMRA_SHMEM_ON_TEAM(F, T, BYTES, NAME, OP)                                      \
  F(int, NAME, OP, BYTES, (shmem_team_t team, T* dest, const T* source, size_t nelems), \
    (team, dest, source, nelems))
#define SYMRA_SHMEM_MOVES(F, T, BYTES, N, S)                                                    \
  SYMRA_SHMEM_ON_TEAM(F, T, BYTES, N##_collect##S, _collect)                                    \
  SYMRA_SHMEM_ON_TEAM(F, T, BYTES, N##_fcollect##S, _fcollect)                                  \
  SYMRA_SHMEM_ON_TEAM(F, T, BYTES, N##_alltoall##S, _alltoall)                                  \
  F(int, N##_alltoalls##S, _alltoalls, BYTES,                                                   \
    (shmem_team_t team, T* dest, const T* source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems), \
    (team, dest, source, dst, sst, nelems))                                                     \
  F(int, N##_broadcast##S, _broadcast, BYTES,                                                   \
    (shmem_team_t team, T* dest, const T* source, size_t nelems, int pe_root),                  \
    (team, dest, source, nelems, pe_root))
#define SYMRA_SHMEM_TYPED_MOVES(T, N, F) SYMRA_SHMEM_MOVES(F, T, sizeof(T), N, )
#define SYMRA_SHMEM_REDUCE(F, T, N, OP) SYMRA_SHMEM_ON_TEAM(F, T, sizeof(T), N##OP, OP)
#define SYMRA_SHMEM_BITWISE_REDUCTIONS(T, N, F)                                    \
  SYMRA_SHMEM_REDUCE(F, T, N, _and_reduce) SYMRA_SHMEM_REDUCE(F, T, N, _or_reduce) \
  SYMRA_SHMEM_REDUCE(F, T, N, _xor_reduce)
#define SYMRA_SHMEM_EXTREMA(T, N, F) \
  SYMRA_SHMEM_REDUCE(F, T, N, _max_reduce) SYMRA_SHMEM_REDUCE(F, T, N, _min_reduce)
#define SYMRA_SHMEM_SUMS(T, N, F)                                                    \
  SYMRA_SHMEM_REDUCE(F, T, N, _sum_reduce) SYMRA_SHMEM_REDUCE(F, T, N, _prod_reduce) \
  SYMRA_SHMEM_REDUCE(F, T, N, _sum_inscan) SYMRA_SHMEM_REDUCE(F, T, N, _sum_exscan)

#define SYMRA_SHMEM_ON_SET(F, BITS, OP, PARAMETERS, ARGUMENTS)                                       \
  F(void, OP##BITS, OP, (BITS) / 8,                                                                  \
    (void* dest, const void* source, SYMRA_SHMEM_SPREAD PARAMETERS, int pe_start, int log_pe_stride, \
     int pe_size, long* psync),                                                                      \
    (ActiveSet{pe_start, log_pe_stride, pe_size, psync}, dest, source, SYMRA_SHMEM_SPREAD ARGUMENTS))
#define SYMRA_SHMEM_SET_MOVES(BITS, F)                                                                       \
  SYMRA_SHMEM_ON_SET(F, BITS, _collect, (size_t nelems), (nelems))                                           \
  SYMRA_SHMEM_ON_SET(F, BITS, _fcollect, (size_t nelems), (nelems))                                          \
  SYMRA_SHMEM_ON_SET(F, BITS, _alltoall, (size_t nelems), (nelems))                                          \
  SYMRA_SHMEM_ON_SET(F, BITS, _alltoalls, (ptrdiff_t dst, ptrdiff_t sst, size_t nelems), (dst, sst, nelems)) \
  SYMRA_SHMEM_ON_SET(F, BITS, _broadcast, (size_t nelems, int pe_root), (nelems, pe_root))
#define SYMRA_SHMEM_TO_ALL(F, T, N, OP)                                                            \
  F(void, N##OP, OP, sizeof(T),                                                                    \
    (T* dest, const T* source, int nreduce, int pe_start, int log_pe_stride, int pe_size, T* pwrk, \
     long* psync),                                                                                 \
    (ActiveSet{pe_start, log_pe_stride, pe_size, psync}, dest, source, nreduce, pwrk))
#define SYMRA_SHMEM_SET_BITWISE_REDUCTIONS(T, N, F)                                \
  SYMRA_SHMEM_TO_ALL(F, T, N, _and_to_all) SYMRA_SHMEM_TO_ALL(F, T, N, _or_to_all) \
  SYMRA_SHMEM_TO_ALL(F, T, N, _xor_to_all)
#define SYMRA_SHMEM_SET_EXTREMA(T, N, F) \
  SYMRA_SHMEM_TO_ALL(F, T, N, _max_to_all) SYMRA_SHMEM_TO_ALL(F, T, N, _min_to_all)
#define SYMRA_SHMEM_SET_SUMS(T, N, F) \
  SYMRA_SHMEM_TO_ALL(F, T, N, _sum_to_all) SYMRA_SHMEM_TO_ALL(F, T, N, _prod_to_all)

// The lists. G is for calls that also have a form with a context. ALIASES is SYMRA_SHMEM_KEEP, or
// SYMRA_SHMEM_DROP to leave exactly the calls that a generic name chooses among.
#define SYMRA_SHMEM_EACH(TYPES, FAMILY, F, ALIASES) TYPES(FAMILY, ALIASES(FAMILY), F)
#define SYMRA_SHMEM_TRANSFER_CALLS(F, G, ALIASES)                                  \
  SYMRA_SHMEM_EACH(SYMRA_SHMEM_RMA_TYPES, SYMRA_SHMEM_TYPED_TRANSFERS, G, ALIASES) \
  SYMRA_SHMEM_WIDTHS(SYMRA_SHMEM_SIZED_TRANSFERS, ALIASES(G))                      \
  SYMRA_SHMEM_CONTIGUOUS(ALIASES(G), void, 1, , mem)                               \
  SYMRA_SHMEM_SIGNALLING(ALIASES(G), void, 1, , mem, uint64_t, uint64_t)
#define SYMRA_SHMEM_ATOMIC_CALLS(F, G, ALIASES)                                                  \
  SYMRA_SHMEM_EACH(SYMRA_SHMEM_AMO_TYPES, SYMRA_SHMEM_ATOMICS, G, ALIASES)                       \
  SYMRA_SHMEM_EACH(SYMRA_SHMEM_EXTENDED_AMO_TYPES, SYMRA_SHMEM_EXTENDED_ATOMICS, G, ALIASES)     \
  SYMRA_SHMEM_EACH(SYMRA_SHMEM_BITWISE_AMO_TYPES, SYMRA_SHMEM_BITWISE_ATOMICS, G, ALIASES)       \
  SYMRA_SHMEM_EACH(SYMRA_SHMEM_AMO_TYPES, SYMRA_SHMEM_OLD_ATOMICS, F, ALIASES)                   \
  SYMRA_SHMEM_EACH(SYMRA_SHMEM_EXTENDED_AMO_TYPES, SYMRA_SHMEM_OLD_EXTENDED_ATOMICS, F, ALIASES) \
  SYMRA_SHMEM_UPDATE(G, void, uint64_t, , _signal_set)                                           \
  SYMRA_SHMEM_UPDATE(G, void, uint64_t, , _signal_add)
#define SYMRA_SHMEM_WAIT_CALLS(F, G, ALIASES)                                     \
  SYMRA_SHMEM_EACH(SYMRA_SHMEM_WAIT_TYPES, SYMRA_SHMEM_WAIT_UNTIL, F, ALIASES)    \
  SYMRA_SHMEM_EACH(SYMRA_SHMEM_WAIT_TYPES, SYMRA_SHMEM_TEST, F, ALIASES)          \
  SYMRA_SHMEM_EACH(SYMRA_SHMEM_WAIT_TYPES, SYMRA_SHMEM_WAIT_ALL, F, ALIASES)      \
  SYMRA_SHMEM_EACH(SYMRA_SHMEM_WAIT_TYPES, SYMRA_SHMEM_SEARCHES, F, ALIASES)      \
  SYMRA_SHMEM_EACH(SYMRA_SHMEM_WAIT_TYPES, SYMRA_SHMEM_WAIT, ALIASES(F), ALIASES) \
  SYMRA_SHMEM_WAIT(long, , ALIASES(F))                                            \
  SYMRA_SHMEM_WAIT_UNTIL(long, , ALIASES(F))
#define SYMRA_SHMEM_COLLECTIVE_CALLS(F, G, ALIASES)                                       \
  SYMRA_SHMEM_EACH(SYMRA_SHMEM_RMA_TYPES, SYMRA_SHMEM_TYPED_MOVES, F, ALIASES)            \
  SYMRA_SHMEM_EACH(SYMRA_SHMEM_RMA_TYPES, SYMRA_SHMEM_EXTREMA, F, ALIASES)                \
  SYMRA_SHMEM_EACH(SYMRA_SHMEM_SUM_TYPES, SYMRA_SHMEM_SUMS, F, ALIASES)                   \
  SYMRA_SHMEM_EACH(SYMRA_SHMEM_BITWISE_TYPES, SYMRA_SHMEM_BITWISE_REDUCTIONS, F, ALIASES) \
  SYMRA_SHMEM_MOVES(ALIASES(F), void, 1, , mem)                                           \
  SYMRA_SHMEM_SET_MOVES(32, ALIASES(F))                                                   \
  SYMRA_SHMEM_SET_MOVES(64, ALIASES(F))                                                   \
  SYMRA_SHMEM_SET_INTEGERS(SYMRA_SHMEM_SET_BITWISE_REDUCTIONS, ALIASES(F))                \
  SYMRA_SHMEM_SET_NUMBERS(SYMRA_SHMEM_SET_EXTREMA, ALIASES(F))                            \
  SYMRA_SHMEM_SET_NUMBERS(SYMRA_SHMEM_SET_SUMS, ALIASES(F))                               \
  SYMRA_SHMEM_COMPLEX(SYMRA_SHMEM_SET_SUMS, ALIASES(F))
#define SYMRA_SHMEM_CALLS(F, G, ALIASES)                                            \
  SYMRA_SHMEM_TRANSFER_CALLS(F, G, ALIASES) SYMRA_SHMEM_ATOMIC_CALLS(F, G, ALIASES) \
  SYMRA_SHMEM_WAIT_CALLS(F, G, ALIASES) SYMRA_SHMEM_COLLECTIVE_CALLS(F, G, ALIASES)
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)
