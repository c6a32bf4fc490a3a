#include "cuda/staged_buffers.hpp"

#include "base/fail.hpp"

namespace symra::detail {

namespace {

cudaPointerAttributes attributes_of(const void* address) {
  cudaPointerAttributes attributes{};
  check_cuda(cudaPointerGetAttributes(&attributes, address), "find out where a buffer is");
  return attributes;
}

}  // namespace

bool is_pageable(const void* address) { return attributes_of(address).type == cudaMemoryTypeUnregistered; }

bool is_within_reach(const void* address, int device) {
  const cudaPointerAttributes attributes = attributes_of(address);
  if (attributes.type == cudaMemoryTypeDevice) return attributes.device == device;
  return attributes.type != cudaMemoryTypeUnregistered && attributes.devicePointer == address;
}

StagedBuffers::StagedBuffers(Call& call, BufferSizes sizes, const TeamView& team, const GpuCapacity& gpu,
                             cudaStream_t stream)
    : stream_(stream), output_bytes_(sizes.output) {
  const auto needs_copy = [&](const void* buffer, std::size_t bytes) {
    return bytes != 0 && address_of(buffer) - address_of(team.heap) >= team.heap_stride &&
           !is_within_reach(buffer, gpu.device);
  };
  const bool stages_input = needs_copy(call.input, sizes.input);
  const bool stages_output = needs_copy(call.output, sizes.output);
  if (!stages_input && !stages_output) return;

  // The copies never overlap, so a call that was in place no longer is. It means the same.
  const std::size_t input_room = stages_input ? round_up(sizes.input, Span::kShareGrain) : 0;
  const std::size_t bytes = input_room + (stages_output ? sizes.output : 0);
  check_cuda(cudaMallocFromPoolAsync(&memory_, bytes, gpu.pool, stream),
             fmt::format("get {} bytes of GPU memory to stage a host buffer", bytes));
  if (stages_output) {
    output_ = call.output;
    staged_output_ = call.output = static_cast<std::byte*>(memory_) + input_room;
  }
  if (stages_input) {
    const cudaError_t error = cudaMemcpyAsync(memory_, call.input, sizes.input, cudaMemcpyDefault, stream);
    if (error != cudaSuccess) cudaFreeAsync(memory_, stream);
    check_cuda(error, "stage the input");
    call.input = memory_;
  }
}

StagedBuffers::~StagedBuffers() {
  if (memory_ != nullptr) cudaFreeAsync(memory_, stream_);
}

void StagedBuffers::copy_output_back() const {
  check_cuda(cudaMemcpyAsync(output_, staged_output_, output_bytes_, cudaMemcpyDefault, stream_),
             "copy the output back");
}

}  // namespace symra::detail
