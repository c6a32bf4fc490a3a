// An ACLSHMEM host program, with nothing of Symra's in it. Each PE passes a message to the next on a stream.
//
//   oshc++ aclshmem_ring.cpp -o ring
//   ./ring 0 2 tcp://127.0.0.1:8765 & ./ring 1 2 tcp://127.0.0.1:8765
#include <acl/acl.h>
#include <shmem.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

namespace {

/// The library has logged the cause.
void check(int code) {
  if (code != 0) std::exit(1);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) {
    std::fprintf(stderr, "usage: %s PE PE_COUNT tcp://HOST:PORT\n", argv[0]);
    return 2;
  }
  aclshmemx_init_attr_t attr;
  attr.my_pe = std::stoi(argv[1]);
  attr.n_pes = std::stoi(argv[2]);
  attr.local_mem_size = 16 << 20;
  std::snprintf(attr.ip_port, sizeof attr.ip_port, "%s", argv[3]);

  aclrtStream stream = nullptr;
  check(aclInit(nullptr));
  check(aclrtSetDevice(0));
  check(aclrtCreateStream(&stream));
  check(aclshmemx_init_attr(ACLSHMEMX_INIT_WITH_DEFAULT, &attr));

  const int next = (attr.my_pe + 1) % attr.n_pes;
  const int previous = (attr.my_pe + attr.n_pes - 1) % attr.n_pes;
  std::vector<int32_t> message(1024, attr.my_pe);
  const size_t bytes = message.size() * sizeof(int32_t);
  void* outbox = aclshmem_malloc(bytes);
  void* inbox = aclshmem_malloc(bytes);
  auto* arrived = static_cast<int32_t*>(aclshmem_calloc(1, sizeof(int32_t)));

  check(aclrtMemcpy(outbox, bytes, message.data(), bytes, ACL_MEMCPY_HOST_TO_DEVICE));
  aclshmemx_putmem_on_stream(inbox, outbox, bytes, next, stream);
  aclshmemx_signal_op_on_stream(arrived, 1, ACLSHMEM_SIGNAL_SET, next, stream);
  aclshmemx_signal_wait_until_on_stream(arrived, ACLSHMEM_CMP_EQ, 1, stream);
  check(aclrtSynchronizeStream(stream));
  check(aclrtMemcpy(message.data(), bytes, inbox, bytes, ACL_MEMCPY_DEVICE_TO_HOST));
  std::printf("PE %d heard from PE %d\n", aclshmem_my_pe(), message.back());

  check(aclshmem_finalize());
  check(aclrtDestroyStream(stream));
  check(aclrtResetDevice(0));
  check(aclFinalize());
  return message == std::vector<int32_t>(message.size(), previous) ? 0 : 1;
}
