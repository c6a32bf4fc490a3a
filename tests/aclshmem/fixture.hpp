// Every PE of a job runs these tests in step, on the back end in SYMRA_DEVICE. They need 3 PEs.
#pragma once

#include <acl/acl.h>
#include <gtest/gtest.h>
#include <shmem.h>

#include <string>
#include <vector>

#include "symra/aclshmem.hpp"

namespace symra::tests {

inline constexpr std::size_t kHeapBytes = 8 << 20;

/// Has the runtime and a stream, but no instance.
class AclRuntime : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(job.pe_count, 3);
    ASSERT_EQ(aclInit(nullptr), ACL_SUCCESS);
    ASSERT_EQ(aclrtSetDevice(0), ACL_SUCCESS);
    ASSERT_EQ(aclrtCreateStream(&stream), ACL_SUCCESS);
    logged.clear();
    aclshmemx_set_extern_logger(
        [](int level, const char* message) { logged += std::to_string(level) + ' ' + message + '\n'; });
  }

  void TearDown() override {
    EXPECT_EQ(aclrtDestroyStream(stream), ACL_SUCCESS);
    EXPECT_EQ(aclrtResetDevice(0), ACL_SUCCESS);
    EXPECT_EQ(aclFinalize(), ACL_SUCCESS);
  }

  [[nodiscard]] aclshmemx_init_attr_t attributes(std::uint64_t id = 0) const {
    return {.my_pe = me, .n_pes = job.pe_count, .local_mem_size = kHeapBytes, .instance_id = id};
  }

  /// Whether the log has this text. It then starts afresh.
  static testing::AssertionResult has_logged(const std::string& text) {
    const std::string log = std::exchange(logged, {});
    return log.find(text) != std::string::npos ? testing::AssertionSuccess()
                                               : testing::AssertionFailure() << log;
  }

  static inline std::string logged;
  const Job job = current_job();
  const int me = job.pe;
  const int next = (me + 1) % 3;
  const int previous = (me + 2) % 3;
  aclrtStream stream = nullptr;
};

/// Has instance 0 as well. An error that a test has not looked for fails it.
class AclShmem : public AclRuntime {
 protected:
  void SetUp() override {
    AclRuntime::SetUp();
    aclshmemx_init_attr_t attr = attributes();
    ASSERT_EQ(aclshmemx_init_attr(ACLSHMEMX_INIT_WITH_MPI, &attr), ACLSHMEM_SUCCESS) << logged;
  }

  void TearDown() override {
    EXPECT_EQ(aclshmem_finalize(), ACLSHMEM_SUCCESS);
    EXPECT_EQ(logged.find("3 PE"), std::string::npos) << logged;
    AclRuntime::TearDown();
  }
};

template <class T>
T* zeros(std::size_t count, aclshmem_mem_type_t kind = DEVICE_SIDE) {
  return static_cast<T*>(aclshmemx_calloc(count, sizeof(T), kind));
}

template <class T>
std::vector<T> to_host(const T* source, std::size_t count) {
  std::vector<T> copy(count);
  const std::size_t bytes = count * sizeof(T);
  EXPECT_EQ(aclrtMemcpy(copy.data(), bytes, source, bytes, ACL_MEMCPY_DEVICE_TO_HOST), ACL_SUCCESS);
  return copy;
}

}  // namespace symra::tests
