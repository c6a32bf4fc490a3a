#pragma once

#include <cuda_runtime_api.h>

#include "fused/moves.hpp"

namespace symra::fused {

/// CUDA loads a kernel at its first launch, which can block behind a meeting. This loads them now.
cudaError_t load_moves();

/// The block is not empty. No kernel waits for a peer, so its blocks need not be resident together.
cudaError_t launch_move(const Sum& sum, cudaStream_t stream);
cudaError_t launch_move(const Copy& copy, cudaStream_t stream);

}  // namespace symra::fused
