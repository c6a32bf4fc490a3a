// A GPU's heap is made of allocations that come and go with its blocks, so each is mapped again by itself.
#include <cuda.h>
#include <dlfcn.h>

#include <map>

#include "aclshmem/view_space.hpp"
#include "base/fail.hpp"
#include "symra/kernel/detail/sizes.hpp"

/// The core has loaded the driver by now, and nothing links against it.
#define SYMRA_DRIVER(NAME) reinterpret_cast<decltype(&(NAME))>(driver_function(#NAME))

namespace symra::aclshmem {
namespace {

void* driver_function(const char* name) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  void* function = driver != nullptr ? dlsym(driver, name) : nullptr;
  if (function == nullptr) detail::fail(ErrorCode::unsupported, "the CUDA driver lacks {}", name);
  return function;
}

void check_driver(CUresult result, const char* action) {
  if (result == CUDA_SUCCESS) return;
  const char* text = nullptr;
  SYMRA_DRIVER(cuGetErrorString)(result, &text);
  detail::fail(ErrorCode::system, "cannot {}: {}", action, text != nullptr ? text : "unknown error");
}

class GpuViewSpace final : public ViewSpace {
 public:
  GpuViewSpace(std::size_t bytes, int gpu) : bytes_(detail::round_up(bytes, kGpuPage)), gpu_(gpu) {
    check_driver(SYMRA_DRIVER(cuMemAddressReserve)(&start_, bytes_, kGpuPage, 0, 0),
                 "reserve GPU address space");
  }

  ~GpuViewSpace() override {
    unmap({start(), nullptr, bytes_});
    SYMRA_DRIVER(cuMemAddressFree)(start_, bytes_);
  }

  [[nodiscard]] std::byte* start() const override { return reinterpret_cast<std::byte*>(start_); }

  void map(const SecondView& /*view*/) override {}

  void follow(const SecondView& view, std::span<const std::byte* const> blocks) override {
    const CUdeviceptr heap = detail::address_of(view.heap);
    const CUdeviceptr address = detail::address_of(view.address);
    Mappings wanted;
    for (const std::byte* block : blocks) {
      CUdeviceptr first = 0;
      std::size_t bytes = 0;
      query(&first, CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR, block);
      query(&bytes, CU_POINTER_ATTRIBUTE_MAPPING_SIZE, block);
      if (first >= heap && first - heap + bytes <= view.bytes) wanted[address + (first - heap)] = bytes;
    }
    unmap_except(view, wanted);
    for (const auto& [at, bytes] : wanted) {
      if (!mapped_.contains(at)) map_again(heap + (at - address), at, bytes);
    }
  }

  void unmap(const SecondView& view) override { unmap_except(view, {}); }

 private:
  using Mappings = std::map<CUdeviceptr, std::size_t>;

  static constexpr std::size_t kGpuPage = std::size_t{2} << 20;

  static void query(void* value, CUpointer_attribute attribute, const std::byte* block) {
    check_driver(SYMRA_DRIVER(cuPointerGetAttribute)(value, attribute, detail::address_of(block)),
                 "find a block's memory");
  }

  void map_again(CUdeviceptr original, CUdeviceptr at, std::size_t bytes) {
    CUmemGenericAllocationHandle memory = 0;
    check_driver(SYMRA_DRIVER(cuMemRetainAllocationHandle)(&memory, reinterpret_cast<void*>(original)),
                 "find a block's memory");
    const CUresult result = SYMRA_DRIVER(cuMemMap)(at, bytes, 0, memory, 0);
    SYMRA_DRIVER(cuMemRelease)(memory);  // The mapping keeps it alive.
    check_driver(result, "map the heap again");
    mapped_[at] = bytes;
    const CUmemAccessDesc access{{CU_MEM_LOCATION_TYPE_DEVICE, gpu_}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    check_driver(SYMRA_DRIVER(cuMemSetAccess)(at, bytes, &access, 1), "reach the heap's second view");
  }

  void unmap_except(const SecondView& view, const Mappings& kept) {
    std::erase_if(mapped_, [&](const Mappings::value_type& mapping) {
      const bool goes =
          mapping.first - detail::address_of(view.address) < view.bytes && !kept.contains(mapping.first);
      if (goes) SYMRA_DRIVER(cuMemUnmap)(mapping.first, mapping.second);
      return goes;
    });
  }

  CUdeviceptr start_ = 0;
  std::size_t bytes_;
  int gpu_;
  Mappings mapped_;
};

}  // namespace

std::unique_ptr<ViewSpace> reserve_on_gpu(std::size_t bytes, int gpu) {
  return std::make_unique<GpuViewSpace>(bytes, gpu);
}

}  // namespace symra::aclshmem
