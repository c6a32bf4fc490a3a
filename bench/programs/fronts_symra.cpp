// What only Symra's C fronts can run. The first argument is "aclshmem", for its short transfers, or
// "collectives", for OpenSHMEM's on a team. The rest are the harness's.
#include <shmem.h>

#include <atomic>
#include <string_view>

#include "harness/collectives.hpp"
#include "harness/transfers.hpp"

namespace {

using namespace symra::bench;

struct Aclshmem {
  static void p(long* word, long value) { aclshmem_int64_p(word, value, 1); }
  static long g(const long* word) { return aclshmem_int64_g(word, 1); }
  static void put(long* to, const long* from, long count) { aclshmem_int64_put(to, from, count, 1); }
  static void get(long* to, const long* from, long count) { aclshmem_int64_get(to, from, count, 1); }
  static void iput(long* to, const long* from, long count) { aclshmem_int64_iput(to, from, 2, 2, count, 1); }
  static void iget(long* to, const long* from, long count) { aclshmem_int64_iget(to, from, 2, 2, count, 1); }
  static void quiet() { std::atomic_thread_fence(std::memory_order_seq_cst); }  // ACLSHMEM has none
  static void barrier() { aclshmem_barrier_all(); }
};

struct TeamCollectives {
  static void barrier() { shmem_barrier_all(); }
  static void allreduce(float* output, const float* input, std::size_t count) {
    shmem_float_sum_reduce(SHMEM_TEAM_WORLD, output, input, count);
  }
  static void all_gather(float* output, const float* input, std::size_t count) {
    shmem_float_fcollect(SHMEM_TEAM_WORLD, output, input, count);
  }
  static void all_to_all(float* output, const float* input, std::size_t count) {
    shmem_float_alltoall(SHMEM_TEAM_WORLD, output, input, count);
  }
  static void broadcast(float* data, std::size_t count) {
    shmem_float_broadcast(SHMEM_TEAM_WORLD, data, data, count, 0);
  }

  // OpenSHMEM has neither.
  static void reduce(float* /*output*/, const float* /*input*/, std::size_t /*count*/) { std::abort(); }
  static void reduce_scatter(float* /*output*/, const float* /*input*/, std::size_t /*count*/) {
    std::abort();
  }
};

int time_aclshmem(int argc, char** argv) {
  aclshmemx_init_attr_t attr{.local_mem_size = 2 << 20};
  if (aclshmemx_init_attr(ACLSHMEMX_INIT_WITH_MPI, &attr) != ACLSHMEM_SUCCESS) return 1;
  Harness harness(argc, argv, aclshmem_my_pe(), aclshmem_n_pes());
  auto* words = static_cast<long*>(aclshmemx_malloc(kTransferWords * sizeof(long), HOST_SIDE));
  TransferBench<Aclshmem>(harness, words, nullptr).run();
  return aclshmem_finalize();
}

int time_collectives(int argc, char** argv) {
  shmem_init();
  Harness harness(argc, argv, shmem_my_pe(), shmem_n_pes());
  auto* output = static_cast<float*>(shmem_align(kBufferAlignment, buffer_bytes(harness)));
  auto* input = static_cast<float*>(shmem_align(kBufferAlignment, buffer_bytes(harness)));
  CollectiveBench(harness, TeamCollectives{}, output, input).run();
  shmem_finalize();
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  return (std::string_view(argv[1]) == "aclshmem" ? time_aclshmem : time_collectives)(argc - 1, argv + 1);
}
