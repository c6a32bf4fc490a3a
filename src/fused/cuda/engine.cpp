#include "fused/engine.hpp"

#include "base/fail.hpp"
#include "base/module.hpp"
#include "cuda/driver.hpp"
#include "cuda/staged_buffers.hpp"
#include "fused/cuda/lt_gemm.hpp"
#include "fused/cuda/moves.hpp"
#include "fused/cuda/repacking.hpp"

namespace symra::fused {
namespace {

using detail::check_cuda;
using detail::OnDevice;

int attribute_of(int gpu, cudaDeviceAttr attribute) {
  int value = 0;
  check_cuda(cudaDeviceGetAttribute(&value, attribute, gpu), "query the GPU");
  return value;
}

/// Rough figures from the data sheets. `symra tune` corrects what they get wrong.
Machine machine_of(int gpu) {
  constexpr double kUsefulClock = 1.3e9;
  const int major = attribute_of(gpu, cudaDevAttrComputeCapabilityMajor);
  const bool is_a100 = major == 8 && attribute_of(gpu, cudaDevAttrComputeCapabilityMinor) == 0;
  const double tensor_flops_per_clock = major == 9 ? 4096 : major == 10 ? 8192 : is_a100 ? 2048 : 1024;
  const int multiprocessors = attribute_of(gpu, cudaDevAttrMultiProcessorCount);
  const double transfers = 2e3 * attribute_of(gpu, cudaDevAttrMemoryClockRate);
  const double link_bytes = major == 9 || major == 10 ? 350e9 : is_a100 ? 230e9 : 25e9;
  return {.flops_16_bit = tensor_flops_per_clock * kUsefulClock * multiprocessors,
          .flops_f32 = (is_a100 ? 128 : 256) * kUsefulClock * multiprocessors,
          .memory_bytes =
              std::max(0.8 * transfers * attribute_of(gpu, cudaDevAttrGlobalMemoryBusWidth) / 8, 100e9),
          .link_bytes = link_bytes,
          .allreduce_bytes = 0.75 * link_bytes,
          .block_bytes = 50e9,
          .cache_bytes = 0,
          .packing = 0,
          .launch = 3e-6,
          .meeting = 4e-6,
          .hand_over = 4e-6,
          .units = multiprocessors,
          .exchange_is_free = false,
          .adds_parts = false,
          .tiles = LtGemm::kAlgorithms,
          .tile_rows = 128,
          .tile_columns = 256,
          .row_alignment = Repacking::kAlignment};
}

class CudaEngine final : public Engine {
 public:
  CudaEngine(detail::TeamServices team, const MatmulOptions& options, int gpu)
      : team_(std::move(team)),
        gpu_(gpu),
        machine_(machine_of(gpu)),
        part_bytes_(options.workspace_bytes / kParts / kPartAlignment * kPartAlignment),
        scratch_(team_.allocate(private_bytes())),
        gemm_(gpu, machine_.units, scratch_.get(), part_bytes_) {
    check_cuda(load_moves(), "load the fused matmul's kernels");
    int least = 0;
    int greatest = 0;
    check_cuda(cudaDeviceGetStreamPriorityRange(&least, &greatest), "query the GPU");
    cudaStream_t stream = nullptr;
    check_cuda(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, greatest), "create a stream");
    urgent_.reset(stream);
    cudaEvent_t event = nullptr;
    check_cuda(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "create an event");
    default_stream_mark_.reset(event);
  }

  [[nodiscard]] std::string name() const override {
    cudaDeviceProp properties{};
    check_cuda(cudaGetDeviceProperties(&properties, gpu_), "query the GPU");
    return properties.name;
  }

  [[nodiscard]] const Machine& machine() const override { return machine_; }
  [[nodiscard]] std::size_t private_bytes() const override { return (1 + kRepackingParts) * part_bytes_; }
  [[nodiscard]] Stream make_urgent_stream(const Instance& instance) override {
    return {instance, urgent_.get()};
  }

  void begin_blocking_call(Stream& stream) override {
    const OnDevice on_device(gpu_);
    check_cuda(cudaEventRecord(default_stream_mark_.get(), cudaStreamLegacy), "follow the default stream");
    check_cuda(cudaStreamWaitEvent(stream.native(), default_stream_mark_.get()), "follow the default stream");
  }

  [[nodiscard]] bool can_reach(const void* operand) const override {
    const OnDevice on_device(gpu_);
    return detail::is_within_reach(operand, gpu_);
  }

  [[nodiscard]] bool stops_after_failure() const override { return false; }

  /// Stored transposed, which every generation multiplies fastest, with columns on cache lines.
  void prepare(PreparedWeights& weights, const MatrixIn& b, OnStream on) override {
    constexpr std::size_t kLineBytes = 128;
    const std::size_t element = size_of(weights.type);
    const std::size_t column_bytes = detail::round_up(weights.k * element, kLineBytes);
    weights.strip_bytes = kStripColumns * column_bytes;
    weights.memory = team_.allocate(detail::saturating_product(weights.n, column_bytes));
    run(Copy{weights.type,
             weights.n,
             weights.k,
             b.data,
             b.leading,
             !b.transposed,
             {weights.memory.get(), column_bytes / element},
             whole_device(machine_)},
        on);
  }

  void pack_for_reuse(Product& /*product*/, OnStream /*on*/) override {}

  void run(const Product& given, OnStream on) override {
    const OnDevice on_device(gpu_);
    Product product = given;
    if (const std::byte* strips = std::exchange(product.strips, nullptr))
      product.b = {strips, product.strip_bytes / kStripColumns / size_of(product.type), true};
    const Repacking repacking(
        product, {static_cast<std::byte*>(scratch_.get()) + part_bytes_, kRepackingParts * part_bytes_});
    const auto perform = [&](const auto& task) { enqueue(task, on.stream->native()); };
    repacking.pays() ? repacking.run(whole_device(machine_), perform) : perform(product);
  }

  void run(const Sum& sum, OnStream on) override { enqueue(sum, on.stream->native()); }
  void run(const Copy& copy, OnStream on) override { enqueue(copy, on.stream->native()); }

 private:
  // Of the workspace's parts, one is cuBLASLt's, some are for repacking, and the rest are left for the steps.
  static constexpr std::size_t kParts = 16;
  static constexpr std::size_t kRepackingParts = 3;
  static constexpr std::size_t kPartAlignment = 256;

  void enqueue(Product product, cudaStream_t stream) {
    if (detail::is_aligned(product.bias, Repacking::kAlignment) && gemm_.multiply(product, false, stream))
      return;
    // Not every kernel adds a bias, but all can add to C. The sums are still rounded once.
    const void* bias = std::exchange(product.bias, nullptr);
    enqueue(bias_alone(product.c_type, product.m, product.n, bias, product.c, whole_device(machine_)),
            stream);
    if (!gemm_.multiply(product, true, stream))
      detail::fail(ErrorCode::unsupported, "cuBLASLt has no algorithm for these operands");
  }

  template <class Move>
  void enqueue(const Move& move, cudaStream_t stream) const {
    const OnDevice on_device(gpu_);
    if (move.rows != 0 && move.columns != 0) check_cuda(launch_move(move, stream), "launch a kernel");
  }

  detail::TeamServices team_;
  int gpu_;
  Machine machine_;
  std::size_t part_bytes_;
  std::shared_ptr<void> scratch_;
  LtGemm gemm_;
  std::unique_ptr<CUstream_st, decltype(&cudaStreamDestroy)> urgent_{nullptr, cudaStreamDestroy};
  std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)> default_stream_mark_{nullptr, cudaEventDestroy};
};

std::unique_ptr<Engine> make_cuda_engine(const detail::TeamServices& team, const MatmulOptions& options,
                                         int gpu) {
  const OnDevice on_device(gpu);
  return std::make_unique<CudaEngine>(team, options, gpu);
}

}  // namespace

SYMRA_MODULE(CudaEngineModule){make_cuda_engine};

}  // namespace symra::fused
