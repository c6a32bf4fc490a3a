#!/usr/bin/env bash
# Usage: programs.sh BIN_FOLDER [first-only]
# Builds C programs with oshcc and runs them with oshrun, in an empty environment, to see how whole jobs end.
set -euo pipefail
bin=$(readlink -f "$1")
here=$(dirname "$(readlink -f "$0")")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# expect STATUS TEXT OSHRUN_ARGUMENT...
expect() {
  local status=0
  timeout 60 env -i "$bin/oshrun" "${@:3}" >output 2>&1 || status=$?
  [[ $status == "$1" && $(<output) == *$2* ]] && return
  echo "oshrun ${*:3}: wanted status $1 and \"$2\", but got $status and:"
  cat output
  exit 1
}

env -i "$bin/oshcc" -std=c11 -D_DEFAULT_SOURCE -Wall -Wextra -pedantic -Werror -fPIC -c "$here/scenarios.c"
env -i "$bin/oshcc" scenarios.o -o scenarios
expect 0 "" -np 3 ./scenarios
[[ ${2-} != first-only ]] || exit 0

env -i "$bin/oshcc" -no-pie -Wl,-z,norelro scenarios.o -o fixed_addresses
expect 0 "" --oversubscribe --bind-to none -n 3 ./fixed_addresses
expect 0 "" -n 3 ./scenarios implicit-finalize
expect 0 "" -n 3 ./scenarios early-handler

# A global exit flushes the output of every PE, wherever it is.
for status in 0 7; do
  expect $status "" -n 3 --keep-going ./scenarios exit-$status
  [[ $(grep -c 'was here' output) == 3 ]]
  if grep error output; then exit 1; fi
done

# With --keep-going the launcher ends no PE, so the library has to.
fails() { expect 1 "$2" -n 3 --keep-going ./scenarios "$1"; }
fails bad-pe "PE 0: shmem_int64_atomic_inc: PE 3 is out of range"
fails bad-address "PE 0: shmem_putmem: address 0x* is outside the symmetric heap"
fails bad-comparison "PE 0: shmem_long_wait_until: 17 is not a comparison"
fails bad-set "PE 0: shmem_barrier: the active set * does not include this PE"
fails bad-lock "PE 0: shmem_clear_lock: the lock is not set"
fails too-early "PE ?: shmem_barrier_all: OpenSHMEM is not initialized"
fails unequal-blocks "shmem_malloc: PEs disagree on a heap call"
fails unequal-scans "shmem_long_sum_inscan: PEs disagree on the call"
fails unlike-scans "shmem_long_sum_exscan(8 bytes)"
fails roots-in-set "shmem_broadcast64(8 bytes, root or stride 1)"
fails barrier-in-set "is in shmem_fcollect64(8 bytes)"
fails collect-in-set "shmem_fcollect64: dest and source overlap"
fails alltoall-in-set "shmem_alltoall64: dest and source overlap"
expect 139 "PE 0 was killed by signal 11" -n 3 ./scenarios crash

expect 0 "OpenSHMEM 1.6*SHMEM_DEBUG" -n 3 -x SMA_INFO= -x SHMEM_SYMMETRIC_SIZE=.5mm ./scenarios
expect 0 "PE 2 of 3 is ready" -n 3 -x SHMEM_DEBUG=1 ./scenarios
expect 1 'SHMEM_SYMMETRIC_SIZE: "large" is not a size' -n 3 -x SHMEM_SYMMETRIC_SIZE=large ./scenarios

# A module that a program without OpenSHMEM loads, as Python does.
cat >module.c <<'END'
#include <shmem.h>
int run(void) {
  shmem_init();
  int* count = shmem_calloc(1, sizeof(int));
  shmem_int_atomic_inc(count, 0);
  shmem_barrier_all();
  int wrong = shmem_int_g(count, 0) != shmem_n_pes();
  shmem_finalize();
  return wrong;
}
END
cat >loader.c <<'END'
#include <dlfcn.h>
int main(void) { return ((int (*)(void))dlsym(dlopen("./module.so", RTLD_NOW), "run"))(); }
END
env -i "$bin/oshcc" -std=c99 -shared -fPIC module.c -o module.so
cc loader.c -ldl -o loader
expect 0 "" -n 2 ./loader

# Every call has its profiling name.
library=$(ldd scenarios | awk '/libsymra-shmem/ { print $3 }')
nm -D --defined-only --format=just-symbols "$library" >symbols
diff <(grep '^shmem_' symbols) <(sed -n 's/^p\(shmem_\)/\1/p' symbols)
