#include <cstring>
#include <mutex>

#include "backend/backend.hpp"
#include "backend/kernel_listing.hpp"
#include "base/fail.hpp"
#include "cuda/kernels.hpp"
#include "cuda/queue.hpp"
#include "cuda/segment.hpp"
#include "symra/names.hpp"

namespace symra::detail {
namespace {

int attribute_of(int device, cudaDeviceAttr attribute) {
  int value = 0;
  check_cuda(cudaDeviceGetAttribute(&value, attribute, device), "query the GPU");
  return value;
}

cudaDeviceProp properties_of(int device) {
  cudaDeviceProp properties{};
  check_cuda(cudaGetDeviceProperties(&properties, device), "query the GPU");
  return properties;
}

/// A kernel's first launch loads it, which can block behind a kernel that waits for a peer.
void load_kernels() {
  std::vector<const void*> kernels{access_kernel(), crossing_kernel()};
  const auto add = [&](KernelSet set) { kernels.insert(kernels.end(), {set.bulk, set.packets}); };
  add(move_kernels(false));
  add(move_kernels(true));
  for (std::size_t index = 0; index < names_of(DataType{}).size(); ++index) {
    const auto type = static_cast<DataType>(index);
    add(is_integer(type) ? integer_reduce_kernels(type) : float_reduce_kernels(type));
    for (int size = 2; size <= kMaxCudaPes; ++size) add(sum_kernels(type, size));
  }
  for (const void* kernel : kernels) {
    cudaFuncAttributes attributes{};
    if (kernel != nullptr)
      check_cuda(cudaFuncGetAttributes(&attributes, kernel), "load Symra's kernels on this GPU");
  }
  load_listed_kernels();
}

using Pool = std::unique_ptr<std::remove_pointer_t<cudaMemPool_t>, decltype(&cudaMemPoolDestroy)>;

/// The default pool may make one stream wait for another's free, and so for a collective ahead of that.
Pool make_pool(int device) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, device};
  cudaMemPool_t created = nullptr;
  check_cuda(cudaMemPoolCreate(&created, &properties), "create a memory pool");
  Pool pool(created, cudaMemPoolDestroy);
  int off = 0;
  std::uint64_t kept_bytes = 32 << 20;
  check_cuda(cudaMemPoolSetAttribute(created, cudaMemPoolReuseAllowInternalDependencies, &off),
             "set up a memory pool");
  check_cuda(cudaMemPoolSetAttribute(created, cudaMemPoolAttrReleaseThreshold, &kept_bytes),
             "set up a memory pool");
  return pool;
}

class CudaGpu final : public Gpu, public std::enable_shared_from_this<CudaGpu> {
 public:
  explicit CudaGpu(int device) {
    check_cuda(cudaSetDevice(device), "use the GPU");
    pool_ = make_pool(device);
    capacity_ = {device, attribute_of(device, cudaDevAttrMultiProcessorCount),
                 attribute_of(device, cudaDevAttrComputeCapabilityMajor) >= 9, pool_.get()};
    load_kernels();
    deferred_ = std::make_unique<CudaQueue>(capacity_);
    idle_.push_back(std::make_unique<CudaQueue>(capacity_));
  }

  [[nodiscard]] int index() const override { return capacity_.device; }
  void set_sharers(int count, bool leave_room) override {
    capacity_.sharers = count;
    capacity_.spare_multiprocessors = leave_room ? count : 0;
  }

  [[nodiscard]] GpuFacts facts() const override {
    const cudaDeviceProp properties = properties_of(index());
    GpuFacts facts{{},
                   properties.totalGlobalMem,
                   capacity_.multiprocessors,
                   attribute_of(index(), cudaDevAttrMpsEnabled) != 0,
                   attribute_of(index(), cudaDevAttrHostNativeAtomicSupported) != 0};
    std::memcpy(facts.uuid.data(), properties.uuid.bytes, facts.uuid.size());
    return facts;
  }

  [[nodiscard]] bool has_atomics_on(const GpuFacts& peer) const override {
    int count = 0;
    check_cuda(cudaGetDeviceCount(&count), "count the GPUs");
    for (int other = 0; other < count; ++other) {
      if (std::memcmp(properties_of(other).uuid.bytes, peer.uuid.data(), peer.uuid.size()) != 0) continue;

      int native = 0;
      check_cuda(cudaDeviceGetP2PAttribute(&native, cudaDevP2PAttrNativeAtomicSupported, index(), other),
                 "query a peer's GPU");
      return native != 0;
    }
    return false;
  }

  std::unique_ptr<Queue> make_queue() override { return std::make_unique<CudaQueue>(capacity_); }
  std::unique_ptr<Queue> adopt_queue(CUstream_st* stream) override {
    return std::make_unique<CudaQueue>(capacity_, stream);
  }

  std::unique_ptr<Segment> make_segment(std::size_t stride, std::size_t alignment, int place,
                                        int places) override {
    return make_cuda_segment(index(), stride, alignment, place, places);
  }

  /// In stream order, since cudaFree would wait for every kernel, and so for peers.
  std::shared_ptr<void> allocate(std::size_t bytes) override {
    void* memory = nullptr;
    borrow([&](CudaQueue& queue) {
      check_cuda(cudaMallocFromPoolAsync(&memory, bytes, pool_.get(), queue.native()),
                 fmt::format("allocate {} bytes of GPU memory", bytes));
    });
    return {memory, [gpu = shared_from_this()](void* dropped) {
              const OnDevice on_device(gpu->index());
              const BesideCaptures beside_captures;
              cudaFreeAsync(dropped, gpu->deferred_->native());
            }};
  }

  std::shared_ptr<void> pin(void* memory, std::size_t bytes) override {
    const OnDevice on_device(index());
    const BesideCaptures beside_captures;
    if (attribute_of(index(), cudaDevAttrCanUseHostPointerForRegisteredMem) == 0) {
      fail(ErrorCode::unsupported, "this GPU cannot reach host memory at the host's addresses");
    }
    check_cuda(cudaHostRegister(memory, bytes, cudaHostRegisterMapped | cudaHostRegisterPortable),
               fmt::format("pin {} bytes of host memory", bytes));
    return {memory, [device = index()](void* pinned) {
              const OnDevice while_unpinning(device);
              cudaHostUnregister(pinned);
            }};
  }

  void zero(void* memory, std::size_t bytes) override {
    borrow([&](CudaQueue& queue) {
      check_cuda(cudaMemsetAsync(memory, 0, bytes, queue.native()), "clear GPU memory");
    });
  }

  std::uint64_t perform(Monitor* monitor, const Access& access, Completion completion) override {
    if (completion == Completion::at_quiet) {
      deferred_->follow_default_stream();
      deferred_->enqueue(monitor, access);
      ++deferred_count_;
      return 0;
    }
    std::uint64_t result = 0;
    borrow([&](CudaQueue& queue) {
      if (completion == Completion::blocking_in_order) queue.follow_default_stream();
      if (access.kind != Access::Kind::fetch && access.kind != Access::Kind::read_clock)
        return queue.enqueue(monitor, access);
      result = queue.evaluate(monitor, access);
    });
    return result;
  }

  void quiet() override {
    const std::uint64_t issued = deferred_count_;
    if (issued <= completed_count_) return;
    deferred_->synchronize();
    completed_count_ = issued;
  }

  void run_blocking(const std::function<void(Queue&)>& enqueue) override {
    borrow([&](CudaQueue& queue) {
      queue.follow_default_stream();
      enqueue(queue);
    });
  }

 private:
  /// Each blocking call has a stream to itself, so that no thread waits behind another's.
  template <class Body>
  void borrow(Body body) {
    const OnDevice on_device(index());
    const BesideCaptures beside_captures;
    std::unique_ptr<CudaQueue> queue;
    if (const std::lock_guard lock(mutex_); !idle_.empty()) {
      queue = std::move(idle_.back());
      idle_.pop_back();
    }
    if (!queue) queue = std::make_unique<CudaQueue>(capacity_);
    body(*queue);
    queue->synchronize();
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(queue));
  }

  Pool pool_{nullptr, cudaMemPoolDestroy};
  GpuCapacity capacity_;
  std::unique_ptr<CudaQueue> deferred_;
  std::atomic<std::uint64_t> deferred_count_ = 0;
  std::atomic<std::uint64_t> completed_count_ = 0;
  std::mutex mutex_;
  std::vector<std::unique_ptr<CudaQueue>> idle_;
};

}  // namespace

FeatureInfo describe_cuda() {
  int count = 0;
  const cudaError_t error = cudaGetDeviceCount(&count);
  cudaGetLastError();
  const std::string built =
      fmt::format("built with CUDA {}.{}", CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (error == cudaSuccess) return {"cuda", true, built};
  return {"cuda", false,
          fmt::format("{}, but no GPU can be used: {}", built,
                      driver == 0 ? "there is no driver" : cudaGetErrorString(error))};
}

std::vector<DeviceInfo> list_gpus() {
  int count = 0;
  if (describe_cuda().available) cudaGetDeviceCount(&count);
  std::vector<DeviceInfo> gpus;
  for (int index = 0; index < count; ++index) {
    const cudaDeviceProp gpu = properties_of(index);
    gpus.push_back({Device::cuda, index, gpu.name, gpu.totalGlobalMem,
                    fmt::format("compute capability {}.{}, {} multiprocessors", gpu.major, gpu.minor,
                                gpu.multiProcessorCount)});
  }
  return gpus;
}

std::shared_ptr<Gpu> open_gpu(int index, int job_pe) {
  if (const FeatureInfo cuda = describe_cuda(); !cuda.available)
    fail(ErrorCode::unsupported, "Symra was {}", cuda.details);
  int count = 0;
  cudaGetDeviceCount(&count);
  if (index >= count)
    fail(ErrorCode::invalid_setting, "SYMRA_GPU: there is no GPU {}; this process sees {}", index, count);
  return std::make_shared<CudaGpu>(index >= 0 ? index : job_pe % count);
}

}  // namespace symra::detail
