// Whole programs for programs.sh, chosen by the first argument. Each needs 3 PEs.
#include <complex.h>
#include <mpp/shmemx.h>
#include <pshmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static long word;
static long sync_array[SHMEM_SYNC_SIZE];
static int intercepted;
static int me;

void shmem_long_p(long* dest, long value, int pe) {
  ++intercepted;
  pshmem_long_p(dest, value, pe);
}

static int use_generics(void) {
  static float real;
  static double complex number;
  static uint64_t arrivals;
  const int next = (me + 1) % 3;
  shmem_p(&word, 7, next);
  shmem_atomic_set(SHMEM_CTX_DEFAULT, &real, 1.5F, next);
  shmem_signal_add(SHMEM_CTX_DEFAULT, &arrivals, 1, next);
  shmem_signal_add(&arrivals, 1, next);
  shmem_wait_until(&arrivals, SHMEM_CMP_EQ, 2);
  shmem_sync(0, 0, 3, sync_array);
  shmem_sync(SHMEM_TEAM_WORLD);
  number = me * I;
  shmem_sum_reduce(SHMEM_TEAM_WORLD, &number, &number, 1);
  const float* constant = &real;
  return intercepted != 1 || shmem_fadd(&word, 1, next) != 7 || shmem_g(constant, next) != 1.5F ||
         number != 3 * I;
}

/// PE 1 waits in the library, and PE 2 outside it.
static void await_the_end(void) {
  printf("PE %d was here\n", me);
  shmem_barrier_all();
  if (me == 1) shmem_barrier_all();
  if (me == 2) sleep(100);
}

static void misbehave(const char* how) {
  long on_stack = 0;
  if (strcmp(how, "exit-0") == 0) shmem_global_exit(0);
  if (strcmp(how, "exit-7") == 0) shmem_global_exit(7);
  if (strcmp(how, "bad-pe") == 0) shmem_int64_atomic_inc(&word, 3);
  if (strcmp(how, "bad-address") == 0) shmem_putmem(&on_stack, &word, sizeof word, 1);
  if (strcmp(how, "bad-comparison") == 0) shmem_long_wait_until(&word, 17, 0);
  if (strcmp(how, "bad-set") == 0) shmem_barrier(1, 0, 2, sync_array);
  if (strcmp(how, "bad-lock") == 0) shmem_clear_lock(&word);
  if (strcmp(how, "crash") == 0) *(volatile char*)"read-only" = 0;
  abort();
}

/// The set of PEs 0 and 1 has no team.
static int misuse_a_set(const char* how) {
  static long words[4];
  if (me == 2) return 0;
  if (strcmp(how, "roots-in-set") == 0) shmem_broadcast64(&word, &word, 1, me, 0, 0, 2, sync_array);
  if (strcmp(how, "collect-in-set") == 0) shmem_fcollect64(words, words + 1, 2, 0, 0, 2, sync_array);
  if (strcmp(how, "alltoall-in-set") == 0) shmem_alltoall64(words, words + 1, 1, 0, 0, 2, sync_array);
  if (me == 0) shmem_barrier(0, 0, 2, sync_array);
  if (me == 1) shmem_fcollect64(words, &word, 1, 0, 0, 2, sync_array);
  return 0;
}

int main(int argc, char** argv) {
  const char* scenario = argc > 1 ? argv[1] : "generics";
  if (strcmp(scenario, "too-early") == 0) shmem_barrier_all();
  if (strcmp(scenario, "early-handler") == 0) {
    atexit(shmem_finalize);
    atexit(shmem_barrier_all);
    shmem_init();
    return 0;
  }
  if (strcmp(scenario, "implicit-finalize") == 0) {
    start_pes(0);
    if (_my_pe() == 0) return 0;
    usleep(100 * 1000);
    return shmem_long_g(&word, 0) != 0;
  }

  shmem_init();
  atexit(shmem_finalize);
  me = shmem_my_pe();
  if (strcmp(scenario, "generics") == 0) return use_generics();
  if (strcmp(scenario, "unequal-blocks") == 0) return shmem_malloc(me == 1 ? 100 : 200) == NULL;
  if (strcmp(scenario, "unequal-scans") == 0)
    return shmem_long_sum_inscan(SHMEM_TEAM_WORLD, &word, &word, me % 2);
  if (strcmp(scenario, "unlike-scans") == 0)
    return (me == 1 ? shmem_long_sum_inscan : shmem_long_sum_exscan)(SHMEM_TEAM_WORLD, &word, &word, 1);
  if (strstr(scenario, "in-set") != NULL) return misuse_a_set(scenario);
  await_the_end();
  if (me == 0) misbehave(scenario);
  abort();
}
