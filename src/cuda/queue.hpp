#pragma once

#include "backend/queue.hpp"
#include "cuda/driver.hpp"

namespace symra::detail {

struct UnevenArguments;

/// What launches on one GPU depend on.
struct GpuCapacity {
  int device = 0;
  int multiprocessors = 0;
  bool overlaps_launches = false;
  cudaMemPool_t pool = nullptr;
  int sharers = 1;  ///< PEs whose kernels must fit together.
  int spare_multiprocessors = 0;
};

class CudaQueue final : public Queue {
 public:
  /// With a stream of its own, which does not synchronise with the default stream.
  explicit CudaQueue(const GpuCapacity& gpu);
  CudaQueue(const GpuCapacity& gpu, cudaStream_t borrowed)
      : gpu_(gpu), stream_(borrowed), owns_stream_(false) {}
  /// Waits for the work.
  ~CudaQueue() override;

  [[nodiscard]] CUstream_st* native() const override { return stream_; }
  void synchronize() override;

  void enqueue(Monitor* monitor, const Access& access) override;
  /// Runs an access that has a result, and waits for it.
  std::uint64_t evaluate(Monitor* monitor, const Access& access);
  void enqueue(const TeamView& team, const Work& work, BufferSizes sizes) override;
  void enqueue(const LaunchShape& shape, std::function<void(Block)> kernel) override;
  void enqueue(const LaunchShape& shape, const CudaKernel& kernel, void** arguments) override;

  [[nodiscard]] std::unique_ptr<Marker> make_marker() const override;
  void record(Marker& marker) override;
  void wait(const Marker& marker) override;
  /// Holds back later work until the default stream's work so far is done.
  void follow_default_stream();

  [[nodiscard]] std::uint64_t capture_id() const override;
  void begin_capture() override;
  std::unique_ptr<Recording> end_capture() override;
  void replay(const Recording& recording) override;

 private:
  void launch(const void* kernel, int blocks, int threads, void* argument, bool may_start_early = false);
  void copy_with_engine(const Access& access);
  void cross_hosts(UnevenArguments arguments, BufferSizes sizes);

  GpuCapacity gpu_;
  cudaStream_t stream_ = nullptr;
  bool owns_stream_ = true;
  /// On the device, since freeing pinned memory would wait for every kernel.
  std::uint64_t* result_ = nullptr;
};

}  // namespace symra::detail
