// The types that calls are named after.
//
// A table applies X(type, _name, A) to types that differ from each other, and Y to those that are other names
// for them, which a generic call must leave out. Pieces of names start with an underscore, so that no macro
// of the program's can match them.
#pragma once

// NOLINTBEGIN(modernize-deprecated-headers): this is C
#include <stddef.h>
#include <stdint.h>
// NOLINTEND(modernize-deprecated-headers)

// clang-format off
#define SYMRA_SHMEM_SIGNED_WORDS(X, A) X(int, _int, A) X(long, _long, A) X(long long, _longlong, A)
#define SYMRA_SHMEM_UNSIGNED_WORDS(X, A) \
  X(unsigned int, _uint, A) X(unsigned long, _ulong, A) X(unsigned long long, _ulonglong, A)
#define SYMRA_SHMEM_SIGNED_EXACT_WORDS(X, A) X(int32_t, _int32, A) X(int64_t, _int64, A)
#define SYMRA_SHMEM_UNSIGNED_EXACT_WORDS(X, A) X(uint32_t, _uint32, A) X(uint64_t, _uint64, A)
#define SYMRA_SHMEM_SIGNED_EXACT_NARROW(X, A) X(int8_t, _int8, A) X(int16_t, _int16, A)
#define SYMRA_SHMEM_UNSIGNED_EXACT_NARROW(X, A) X(uint8_t, _uint8, A) X(uint16_t, _uint16, A)
#define SYMRA_SHMEM_SHORTS(X, A) X(short, _short, A) X(unsigned short, _ushort, A)
#define SYMRA_SHMEM_REALS(X, A) X(float, _float, A) X(double, _double, A)
#define SYMRA_SHMEM_COMPLEX(X, A) X(float _Complex, _complexf, A) X(double _Complex, _complexd, A)

#define SYMRA_SHMEM_AMO_TYPES(X, Y, A)                                        \
  SYMRA_SHMEM_SIGNED_WORDS(X, A) SYMRA_SHMEM_UNSIGNED_WORDS(X, A)             \
  SYMRA_SHMEM_SIGNED_EXACT_WORDS(Y, A) SYMRA_SHMEM_UNSIGNED_EXACT_WORDS(Y, A) \
  Y(size_t, _size, A) Y(ptrdiff_t, _ptrdiff, A)
#define SYMRA_SHMEM_EXTENDED_AMO_TYPES(X, Y, A) SYMRA_SHMEM_AMO_TYPES(X, Y, A) SYMRA_SHMEM_REALS(X, A)
#define SYMRA_SHMEM_BITWISE_AMO_TYPES(X, Y, A) \
  SYMRA_SHMEM_UNSIGNED_WORDS(X, A) SYMRA_SHMEM_SIGNED_EXACT_WORDS(X, A) SYMRA_SHMEM_UNSIGNED_EXACT_WORDS(Y, A)
#define SYMRA_SHMEM_WAIT_TYPES(X, Y, A) SYMRA_SHMEM_AMO_TYPES(X, Y, A) SYMRA_SHMEM_SHORTS(X, A)

#define SYMRA_SHMEM_RMA_TYPES(X, Y, A)                                    \
  SYMRA_SHMEM_EXTENDED_AMO_TYPES(X, Y, A) SYMRA_SHMEM_SHORTS(X, A)        \
  X(char, _char, A) X(signed char, _schar, A) X(unsigned char, _uchar, A) \
  X(long double, _longdouble, A)                                          \
  SYMRA_SHMEM_SIGNED_EXACT_NARROW(Y, A) SYMRA_SHMEM_UNSIGNED_EXACT_NARROW(Y, A)
#define SYMRA_SHMEM_SUM_TYPES(X, Y, A) SYMRA_SHMEM_RMA_TYPES(X, Y, A) SYMRA_SHMEM_COMPLEX(X, A)
#define SYMRA_SHMEM_BITWISE_TYPES(X, Y, A)                                     \
  SYMRA_SHMEM_BITWISE_AMO_TYPES(X, Y, A) SYMRA_SHMEM_SIGNED_EXACT_NARROW(X, A) \
  X(unsigned char, _uchar, A) X(unsigned short, _ushort, A)                    \
  SYMRA_SHMEM_UNSIGNED_EXACT_NARROW(Y, A) Y(size_t, _size, A)

// The types of OpenSHMEM's active-set reductions.
#define SYMRA_SHMEM_SET_INTEGERS(X, A) X(short, _short, A) SYMRA_SHMEM_SIGNED_WORDS(X, A)
#define SYMRA_SHMEM_SET_NUMBERS(X, A) \
  SYMRA_SHMEM_SET_INTEGERS(X, A) SYMRA_SHMEM_REALS(X, A) X(long double, _longdouble, A)

#define SYMRA_ACLSHMEM_WAIT_TYPES(X, A)                                         \
  SYMRA_SHMEM_SIGNED_EXACT_NARROW(X, A) SYMRA_SHMEM_UNSIGNED_EXACT_NARROW(X, A) \
  SYMRA_SHMEM_SIGNED_EXACT_WORDS(X, A) SYMRA_SHMEM_UNSIGNED_EXACT_WORDS(X, A)   \
  X(char, _char, A) X(float, _float, A)
#define SYMRA_ACLSHMEM_RMA_TYPES(X, A) SYMRA_ACLSHMEM_WAIT_TYPES(X, A) X(double, _double, A)

// The widths, in bits, of the untyped transfers.
#define SYMRA_SHMEM_WIDTHS(X, A) X(8, A) X(16, A) X(32, A) X(64, A) X(128, A)
// clang-format on

// What a list of calls does with a table's Y.
#define SYMRA_SHMEM_KEEP(X) X
#define SYMRA_SHMEM_DROP(X) SYMRA_SHMEM_NOTHING
#define SYMRA_SHMEM_NOTHING(...)
#define SYMRA_SHMEM_SPREAD(...) __VA_ARGS__
