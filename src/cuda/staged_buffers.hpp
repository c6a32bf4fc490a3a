#pragma once

#include "cuda/queue.hpp"

namespace symra::detail {

/// Whether kernels on `device` can use this address: pageable memory and other GPUs' memory are out of reach.
bool is_within_reach(const void* address, int device);

bool is_pageable(const void* address);

/// Gives a collective device copies of the buffers that its kernel cannot reach.
class StagedBuffers {
 public:
  /// Redirects `call` and queues the copy of its input.
  StagedBuffers(Call& call, BufferSizes sizes, const TeamView& team, const GpuCapacity& gpu,
                cudaStream_t stream);
  StagedBuffers(const StagedBuffers&) = delete;
  StagedBuffers& operator=(const StagedBuffers&) = delete;
  ~StagedBuffers();

  [[nodiscard]] bool has_output() const { return output_ != nullptr; }
  /// Call it after the kernel is queued.
  void copy_output_back() const;

 private:
  cudaStream_t stream_;
  void* memory_ = nullptr;
  void* output_ = nullptr;
  const void* staged_output_ = nullptr;
  std::size_t output_bytes_;
};

}  // namespace symra::detail
