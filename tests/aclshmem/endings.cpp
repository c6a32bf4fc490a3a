// How a job of two PEs ends. Both exit with 0 if the scenario that the argument names goes as it should.
#include <acl/acl.h>
#include <shmem.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <string_view>

namespace {

/// A call that returns nothing must not seem to have worked.
int outlive_a_peer(std::int32_t* word, std::string_view scenario) {
  if (aclshmem_my_pe() == 1) _exit(0);
  on_exit([](int status, void*) { _exit(status == 1 ? 0 : 3); }, nullptr);
  if (scenario == "death-in-barrier") aclshmem_barrier_all();
  if (scenario == "death-in-wait") aclshmem_signal_wait_until(word, ACLSHMEM_CMP_EQ, 1);
  if (scenario == "death-in-free") aclshmem_free(word);
  if (scenario == "death-before-stream" && aclshmem_malloc(8) == nullptr)
    aclshmemx_barrier_all_on_stream(nullptr);
  return 2;
}

/// If the child took part in a barrier, it would meet the peer's heap call.
int fork_a_child_that_finalizes() {
  if (aclshmem_my_pe() == 0) {
    const pid_t child = fork();
    if (child == 0) _exit(aclshmem_finalize() == ACLSHMEM_NOT_INITED ? 0 : 1);
    int status = 0;
    if (waitpid(child, &status, 0) != child || status != 0) return 2;
  }
  return aclshmem_malloc(8) != nullptr && aclshmem_finalize() == ACLSHMEM_SUCCESS ? 0 : 3;
}

int destroy_a_stream_late(std::int32_t* word) {
  aclrtStream stream = nullptr;
  if (aclrtCreateStream(&stream) != ACL_SUCCESS) return 2;
  aclshmemx_signal_op_on_stream(word, 1, ACLSHMEM_SIGNAL_SET, 1 - aclshmem_my_pe(), stream);
  aclshmem_signal_wait_until(word, ACLSHMEM_CMP_EQ, 1);
  return aclshmem_finalize() == ACLSHMEM_SUCCESS && aclrtDestroyStream(stream) == ACL_SUCCESS ? 0 : 3;
}

}  // namespace

int main(int argc, char** argv) {
  aclshmemx_init_attr_t attr;
  attr.n_pes = 0;
  attr.local_mem_size = 1 << 20;
  if (argc != 2 || aclInit(nullptr) != ACL_SUCCESS || aclrtSetDevice(0) != ACL_SUCCESS ||
      aclshmemx_init_attr(ACLSHMEMX_INIT_WITH_MPI, &attr) != ACLSHMEM_SUCCESS) {
    return 4;
  }
  auto* word = static_cast<std::int32_t*>(aclshmem_calloc(1, sizeof(std::int32_t)));
  const std::string_view scenario = argv[1];
  if (scenario == "fork") return fork_a_child_that_finalizes();
  if (scenario == "late-stream") return destroy_a_stream_late(word);
  return outlive_a_peer(word, scenario);
}
