// An ACLSHMEM host program whose all-gather kernel uses Symra's kernel API in place of AscendC.
#include <acl/acl.h>
#include <shmem.h>

#include <cstdio>
#include <symra/aclshmem.hpp>
#include <symra/kernel.hpp>
#include <vector>

namespace {

constexpr std::size_t kCount = 1000;
constexpr int kGatherFrame = 0;

/// Block b sends this PE's part to PE b, and waits for that PE's part.
SYMRA_HD void all_gather(symra::Block block, symra::View view, int32_t* output, const int32_t* input,
                         int32_t* arrived) {
  const symra::Region frame(block, view, kGatherFrame);
  const int peer = block.index();
  put_signal(block, view, output + (view.pe() * kCount), input, kCount, arrived + view.pe(), 1,
             symra::SignalOp::set, peer);
  (void)wait_until(block, view, arrived + peer, symra::Compare::eq, 1, peer);
}

}  // namespace

int main() {
  aclrtStream stream = nullptr;
  aclshmemx_init_attr_t attr;
  attr.local_mem_size = 16 << 20;
  if (aclInit(nullptr) != ACL_SUCCESS || aclrtSetDevice(0) != ACL_SUCCESS ||
      aclrtCreateStream(&stream) != ACL_SUCCESS ||
      aclshmemx_init_attr(ACLSHMEMX_INIT_WITH_MPI, &attr) != ACLSHMEM_SUCCESS) {
    return 1;
  }
  const int pes = aclshmem_n_pes();
  constexpr std::size_t kBytes = kCount * sizeof(int32_t);
  auto* input = static_cast<int32_t*>(aclshmem_malloc(kBytes));
  auto* output = static_cast<int32_t*>(aclshmem_malloc(pes * kBytes));
  auto* arrived = static_cast<int32_t*>(aclshmem_calloc(pes, sizeof(int32_t)));
  std::vector<int32_t> numbers(pes * kCount, aclshmem_my_pe());
  aclrtMemcpy(input, kBytes, numbers.data(), kBytes, ACL_MEMCPY_HOST_TO_DEVICE);

  // In AscendC: all_gather<<<pes, nullptr, stream>>>(util_get_ffts_config(), output, input, arrived);
  symra::launch<all_gather>(symra::aclshmem::stream(stream), {.blocks = pes}, symra::aclshmem::instance(0),
                            output, input, arrived);

  bool right = aclrtSynchronizeStream(stream) == ACL_SUCCESS;
  aclrtMemcpy(numbers.data(), pes * kBytes, output, pes * kBytes, ACL_MEMCPY_DEVICE_TO_HOST);
  for (std::size_t i = 0; i < numbers.size(); ++i) right &= numbers[i] == static_cast<int32_t>(i / kCount);
  std::printf("PE %d gathered %s\n", aclshmem_my_pe(), right ? "every part" : "wrong data");
  aclshmemx_show_prof();

  aclshmem_finalize();
  aclrtDestroyStream(stream);
  aclFinalize();
  return right ? 0 : 1;
}
