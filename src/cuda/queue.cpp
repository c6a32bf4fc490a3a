#include "cuda/queue.hpp"

#include <algorithm>

#include "backend/crossing.hpp"
#include "base/fail.hpp"
#include "cuda/kernels.hpp"
#include "cuda/staged_buffers.hpp"

namespace symra::detail {
namespace {

/// CUDA's own synchronisation spins for as long as it takes, which may be hours.
template <class Query>
cudaError_t await(Query query) {
  constexpr std::uint32_t kYieldUs = 20'000;
  const std::uint64_t started = host_clock_ns();
  cudaError_t state = cudaSuccess;
  while ((state = query()) == cudaErrorNotReady) give_way(host_clock_ns() - started, kYieldUs);
  return state;
}

struct CudaMarker final : Marker {
  CudaMarker() { check_cuda(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "create an event"); }
  ~CudaMarker() override { cudaEventDestroy(event); }

  [[nodiscard]] bool done() const override {
    const cudaError_t state = cudaEventQuery(event);
    if (state != cudaErrorNotReady) check_cuda(state, "query an event");
    return state == cudaSuccess;
  }
  void synchronize() const override {
    check_cuda(await([&] { return cudaEventQuery(event); }), "wait for an event");
  }

  cudaEvent_t event = nullptr;
};

struct CudaRecording final : Recording {
  ~CudaRecording() override {
    if (executable != nullptr) cudaGraphExecDestroy(executable);
  }

  cudaGraphExec_t executable = nullptr;
};

const void* kernel_for(const TeamView& team, const Work& work) {
  const Call& call = work.call;
  const bool packets = work.plan.wire == WireKind::packets;
  if (call.operation == Operation::allreduce && call.op == ReduceOp::sum && call.count < kSumKernelCount &&
      work.plan.two_hop == (!packets && team.size() > 2)) {
    const KernelSet sums = sum_kernels(call.type, team.size());
    if (sums.bulk != nullptr) return packets ? sums.packets : sums.bulk;
  }
  const KernelSet kernels = !reduces(call.operation) ? move_kernels(call.receive_counts != nullptr)
                            : is_integer(call.type)  ? integer_reduce_kernels(call.type)
                                                     : float_reduce_kernels(call.type);
  return packets ? kernels.packets : kernels.bulk;
}

int threads_for(const TeamView& team, const Work& work) {
  constexpr std::size_t kWarp = 32;
  const std::size_t on_duty = round_up(team.size(), kWarp);
  if (work.call.operation == Operation::barrier) return static_cast<int>(on_duty);
  if (work.plan.wire != WireKind::packets || work.plan.exchanges_notes) return kMaxKernelThreads;
  // One thread per packet, and beyond them a warp that has only the headers to see to.
  const std::size_t shares = std::size_t{8} * work.plan.lanes() * (work.plan.two_hop ? team.size() : 1);
  return static_cast<int>(
      smaller(round_up(divide_up(work.call.part_bytes(), shares), kWarp) + on_duty, kMaxKernelThreads));
}

void check_wait_arrays(const Access& access, int device) {
  const ErasedConditions& wait = access.wait;
  for (const void* array :
       std::initializer_list<const void*>{wait.values, wait.skip, wait.indices, access.target}) {
    if (array != nullptr && !is_within_reach(array, device)) {
      fail(ErrorCode::invalid_argument,
           "a queued wait's arrays and result must be in memory that kernels can reach");
    }
  }
}

void check_kernel(const char* error) {
  if (error != nullptr) fail(ErrorCode::system, "cannot launch the kernel: {}", error);
}

}  // namespace

CudaQueue::CudaQueue(const GpuCapacity& gpu) : gpu_(gpu) {
  const OnDevice on_device(gpu_.device);
  check_cuda(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "create a stream");
}

CudaQueue::~CudaQueue() {
  const OnDevice on_device(gpu_.device);
  const BesideCaptures beside_captures;
  // A query would invalidate a capture that the stream's owner has open.
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  if (cudaStreamIsCapturing(stream_, &status) == cudaSuccess && status == cudaStreamCaptureStatusNone) {
    await([&] { return cudaStreamQuery(stream_); });
  }
  if (result_ != nullptr) cudaFreeAsync(result_, stream_);
  if (owns_stream_) cudaStreamDestroy(stream_);
}

void CudaQueue::synchronize() {
  const OnDevice on_device(gpu_.device);
  check_cuda(await([&] { return cudaStreamQuery(stream_); }), "wait for the stream");
}

void CudaQueue::launch(const void* kernel, int blocks, int threads, void* argument, bool may_start_early) {
  cudaLaunchAttribute early_start{};
  early_start.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early_start.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{
      dim3(blocks), dim3(threads), 0,
      stream_,      &early_start,  may_start_early && gpu_.overlaps_launches ? 1U : 0U};
  check_cuda(cudaLaunchKernelExC(&config, kernel, &argument), "launch a kernel");
}

void CudaQueue::copy_with_engine(const Access& access) {
  const Shape2d& bytes = access.bytes;
  if (bytes.rows > 1 && bytes.source_pitch >= bytes.columns) {
    check_cuda(cudaMemcpy2DAsync(access.target, bytes.target_pitch, access.source, bytes.source_pitch,
                                 bytes.columns, bytes.rows, cudaMemcpyDefault, stream_),
               "copy");
    return;
  }
  for (std::size_t row = 0; row < bytes.rows; ++row) {
    check_cuda(cudaMemcpyAsync(static_cast<std::byte*>(access.target) + (row * bytes.target_pitch),
                               static_cast<const std::byte*>(access.source) + (row * bytes.source_pitch),
                               bytes.columns, cudaMemcpyDefault, stream_),
               "copy");
  }
}

void CudaQueue::enqueue(Monitor* monitor, const Access& access) {
  constexpr std::size_t kBytesPerBlock = 32 * kKiB;
  const OnDevice on_device(gpu_.device);
  if (access.kind == Access::Kind::wait) check_wait_arrays(access, gpu_.device);
  AccessArguments arguments{monitor, access, nullptr};
  if (access.remote_pe != kMapped && access.bytes.rows != 0)
    arguments.access.local_on_host = is_pageable(access.local());
  const std::size_t bytes = access.bytes.rows * access.bytes.columns;
  if (bytes != 0 && access.remote_pe == kMapped) {
    // A local copy has no remote side that is known to be within reach, and the copy engine takes anything.
    const bool by_kernel = monitor != nullptr && is_within_reach(access.local(), gpu_.device);
    const auto blocks =
        static_cast<int>(smaller(divide_up(bytes, kBytesPerBlock), std::size_t{8} * gpu_.multiprocessors));
    if (by_kernel && blocks == 1) return launch(access_kernel(), 1, kMaxKernelThreads, &arguments);
    // No single block knows when all the data has arrived, so a second kernel sends the signal.
    arguments.access.update = {};
    by_kernel ? launch(access_kernel(), blocks, kMaxKernelThreads, &arguments) : copy_with_engine(access);
    if (access.update.action == WordAction::none) return;
    arguments.access = {.name = Operation::signal, .update = access.update};
  }
  launch(access_kernel(), 1, 32, &arguments);
}

std::uint64_t CudaQueue::evaluate(Monitor* monitor, const Access& access) {
  const OnDevice on_device(gpu_.device);
  std::uint64_t value = 0;
  if (result_ == nullptr) {
    check_cuda(cudaMallocFromPoolAsync(reinterpret_cast<void**>(&result_), sizeof value, gpu_.pool, stream_),
               "allocate GPU memory");
  }
  AccessArguments arguments{monitor, access, result_};
  launch(access_kernel(), 1, 1, &arguments);
  copy_with_engine(Access::copy(&value, result_, sizeof value));
  synchronize();
  return value;
}

// The copies are the stream's own work. If the proxy made them while the kernel waits, any CUDA call that
// waits for the kernel with the driver's lock held, as the first launch of another does, would stop all
// three.
void CudaQueue::cross_hosts(UnevenArguments arguments, BufferSizes sizes) {
  Call& call = arguments.collective.work.call;
  void* output = call.output;
  const bool stages = !travels_as_cargo(nullptr, larger(sizes.input, sizes.output));
  if (stages) {
    const std::size_t input_room = round_up(sizes.input, Span::kShareGrain);
    std::byte* pinned = arguments.collective.team.crossing->stage(input_room + sizes.output);
    if (sizes.input != 0) copy_with_engine(Access::copy(pinned, call.input, sizes.input));
    call.input = pinned;
    call.output = pinned + input_room;
  }
  launch(crossing_kernel(), 1, 1, &arguments);
  if (stages && sizes.output != 0) copy_with_engine(Access::copy(output, call.output, sizes.output));
}

void CudaQueue::enqueue(const TeamView& team, const Work& work, BufferSizes sizes) {
  const OnDevice on_device(gpu_.device);
  UnevenArguments arguments;  // The other kernels take only its first member.
  arguments.collective = {team, work};
  const Call& call = work.call;
  if (call.receive_counts != nullptr) std::copy_n(call.receive_counts, team.size(), arguments.receive_counts);
  if (call.send_counts != nullptr) std::copy_n(call.send_counts, team.size(), arguments.send_counts);
  const StagedBuffers staged(arguments.collective.work.call, sizes, team, gpu_, stream_);
  if (!team.is_mapped() || (team.has_network && call.operation == Operation::barrier))
    cross_hosts(arguments, sizes);
  if (team.is_mapped())
    launch(kernel_for(team, work), work.plan.lanes(), threads_for(team, work), &arguments, true);
  if (!staged.has_output()) return;
  // A copy to pageable memory blocks anyway. Waiting here, outside the driver, holds up no other thread.
  if (capture_id() == 0) synchronize();
  staged.copy_output_back();
}

void CudaQueue::enqueue(const LaunchShape& /*shape*/, std::function<void(Block)> /*kernel*/) {
  fail(ErrorCode::unsupported,
       "the kernel has no CUDA code: compile its file with nvcc (symra_kernel_sources in CMake)");
}

void CudaQueue::enqueue(const LaunchShape& shape, const CudaKernel& kernel, void** arguments) {
  const OnDevice on_device(gpu_.device);
  int per_multiprocessor = 0;
  check_kernel(kernel.blocks_per_multiprocessor(shape, &per_multiprocessor));
  const int resident =
      per_multiprocessor * (gpu_.multiprocessors - gpu_.spare_multiprocessors) / gpu_.sharers;
  if (shape.blocks > resident) {
    fail(ErrorCode::limit_exceeded,
         "{} blocks of {} threads with {} bytes of scratch cannot all be resident: there is room for {} on a "
         "GPU with {} PE{}",
         shape.blocks, shape.threads, shape.scratch_bytes, resident, gpu_.sharers,
         gpu_.sharers > 1 ? "s" : "");
  }
  check_kernel(kernel.enqueue(shape, stream_, arguments));
}

std::unique_ptr<Marker> CudaQueue::make_marker() const {
  const OnDevice on_device(gpu_.device);
  return std::make_unique<CudaMarker>();
}

void CudaQueue::record(Marker& marker) {
  const OnDevice on_device(gpu_.device);
  check_cuda(cudaEventRecord(static_cast<CudaMarker&>(marker).event, stream_), "record an event");
}

void CudaQueue::wait(const Marker& marker) {
  const OnDevice on_device(gpu_.device);
  check_cuda(cudaStreamWaitEvent(stream_, static_cast<const CudaMarker&>(marker).event), "wait for an event");
}

void CudaQueue::follow_default_stream() {
  const OnDevice on_device(gpu_.device);
  if (cudaStreamQuery(cudaStreamLegacy) == cudaSuccess) return;
  const CudaMarker marker;
  check_cuda(cudaEventRecord(marker.event, cudaStreamLegacy), "follow the default stream");
  wait(marker);
}

std::uint64_t CudaQueue::capture_id() const {
  const OnDevice on_device(gpu_.device);
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  unsigned long long id = 0;
  check_cuda(cudaStreamGetCaptureInfo(stream_, &status, &id), "query the stream");
  return status == cudaStreamCaptureStatusNone ? 0 : id + 1;
}

void CudaQueue::begin_capture() {
  const OnDevice on_device(gpu_.device);
  // Other modes would forbid calls that have nothing to do with this stream.
  check_cuda(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeRelaxed), "begin a capture");
}

std::unique_ptr<Recording> CudaQueue::end_capture() {
  const OnDevice on_device(gpu_.device);
  cudaGraph_t graph = nullptr;
  check_cuda(cudaStreamEndCapture(stream_, &graph), "end the capture");
  auto recording = std::make_unique<CudaRecording>();
  const cudaError_t error = cudaGraphInstantiate(&recording->executable, graph);
  cudaGraphDestroy(graph);
  check_cuda(error, "instantiate the graph");
  return recording;
}

void CudaQueue::replay(const Recording& recording) {
  const OnDevice on_device(gpu_.device);
  check_cuda(cudaGraphLaunch(static_cast<const CudaRecording&>(recording).executable, stream_),
             "launch the graph");
}

}  // namespace symra::detail
