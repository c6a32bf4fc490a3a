// For any OpenSHMEM. The first argument, "g" or "atomic-fetch", names the call that reads a word. The rest
// are the harness's.
#include <shmem.h>

#include <string_view>

#include "harness/transfers.hpp"

namespace {

struct Shmem {
  static void p(long* word, long value) { shmem_long_p(word, value, 1); }
  static long g(const long* word) { return shmem_long_g(word, 1); }
  static long fetch_add(long* word, long value) { return shmem_long_atomic_fetch_add(word, value, 1); }
  static void put(long* to, const long* from, long count) { shmem_long_put(to, from, count, 1); }
  static void get(long* to, const long* from, long count) { shmem_long_get(to, from, count, 1); }
  static void iput(long* to, const long* from, long count) { shmem_long_iput(to, from, 2, 2, count, 1); }
  static void iget(long* to, const long* from, long count) { shmem_long_iget(to, from, 2, 2, count, 1); }
  static void quiet() { shmem_quiet(); }
  static void barrier() { shmem_barrier_all(); }
};

struct ShmemWithAtomicGet : Shmem {
  static long g(const long* word) { return shmem_long_atomic_fetch(word, 1); }
};

alignas(64) long global_words[symra::bench::kTransferWords];

}  // namespace

int main(int argc, char** argv) {
  using namespace symra::bench;
  shmem_init();
  Harness harness(argc - 1, argv + 1, shmem_my_pe(), shmem_n_pes());
  auto* words = static_cast<long*>(shmem_align(64, sizeof global_words));
  if (std::string_view(argv[1]) == "g") {
    TransferBench<Shmem>(harness, words, global_words).run();
  } else {
    TransferBench<ShmemWithAtomicGet>(harness, words, global_words).run();
  }
  shmem_free(words);
  shmem_finalize();
}
