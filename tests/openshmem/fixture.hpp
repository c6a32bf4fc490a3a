// Every PE of a job runs these tests in step. They need 4 PEs or more.
#pragma once

#include <gtest/gtest.h>
#include <shmem.h>

#include <numeric>
#include <vector>

namespace symra::tests {

class OpenShmem : public testing::Test {
 protected:
  static void SetUpTestSuite() { shmem_init(); }
  static void TearDownTestSuite() { shmem_finalize(); }
  void SetUp() override { ASSERT_GE(pes, 4); }
  void TearDown() override {
    for (void* block : blocks_) shmem_free(block);
    shmem_barrier_all();
  }

  /// Zeros in the heap, until the test ends.
  template <class T>
  T* allocate(std::size_t count) {
    return static_cast<T*>(blocks_.emplace_back(shmem_calloc(count, sizeof(T))));
  }

  const int me = shmem_my_pe();
  const int pes = shmem_n_pes();
  const int next = (me + 1) % pes;
  const int previous = (me + pes - 1) % pes;

 private:
  std::vector<void*> blocks_;
};

template <class T>
std::vector<T> values(const T* first, std::size_t count) {
  return {first, first + count};
}

}  // namespace symra::tests
