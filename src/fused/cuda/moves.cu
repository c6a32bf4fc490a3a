// A block is as large as a multiprocessor allows, so that an exchange takes as few of them from a GEMM as it
// can. Each row of its threads takes one chunk at a time.
#include <bit>

#include "fused/cuda/moves.hpp"
#include "symra/kernel/detail/sizes.hpp"

namespace symra::fused {
namespace {

using detail::address_of;
using detail::divide_up;
using detail::smaller;

constexpr unsigned kThreads = 1024;
constexpr unsigned kWarp = 32;
constexpr std::size_t kVectorBytes = 16;
/// The loads that a thread has in flight.
constexpr unsigned kBatch = 4;

template <class T, int kCount>
struct alignas(smaller(sizeof(T) * kCount, kVectorBytes)) Pack {
  T values[kCount];
};

/// Calls `body(row, first, vectors_end, end)` for this row of threads' chunks. The bounds are columns.
template <class T, class Move, class Body>
__device__ __forceinline__ void for_each_chunk(const Move& move, bool is_aligned, Body body) {
  constexpr std::size_t kWidth = kVectorBytes / sizeof(T);
  const std::size_t chunk = move.split.chunk_bytes / sizeof(T);
  const std::size_t across = divide_up(move.columns, chunk);
  for (std::size_t piece = (blockIdx.x * blockDim.y) + threadIdx.y; piece < move.rows * across;
       piece += gridDim.x * blockDim.y) {
    const std::size_t row = piece / across;
    const std::size_t first = (piece - (row * across)) * chunk;
    const std::size_t end = smaller(first + chunk, move.columns);
    body(row, first, is_aligned ? end / kWidth * kWidth : first, end);
  }
}

template <class T, class Unit>
__device__ __forceinline__ void store_everywhere(const Targets& targets, std::size_t row, std::size_t column,
                                                 const Unit& unit) {
  auto* at = reinterpret_cast<std::byte*>(static_cast<T*>(targets.first) + (row * targets.leading) + column);
#pragma unroll 1
  for (int target = 0; target < targets.count; ++target, at += targets.stride_bytes)
    *reinterpret_cast<Unit*>(at) = unit;
}

template <class T, int kWidth>
__device__ __forceinline__ void sum_columns(const Sum& sum, std::size_t row, std::size_t first,
                                            std::size_t end) {
  constexpr int kSources = 2;
  using Wide = Pack<float, kWidth>;
  using Narrow = Pack<T, kWidth>;
  for (std::size_t column = first + (threadIdx.x * kWidth); column < end; column += blockDim.x * kWidth) {
    const float* at = sum.parts.first + (row * sum.parts.leading) + column;
    Wide total{};
#pragma unroll 1
    for (int source = 0; source < sum.parts.count; source += kSources, at += kSources * sum.parts.stride) {
      Wide batch[kSources] = {};
#pragma unroll
      for (int j = 0; j < kSources; ++j) {
        if (source + j < sum.parts.count)
          batch[j] = *reinterpret_cast<const Wide*>(at + (j * sum.parts.stride));
      }
#pragma unroll
      for (const Wide& next : batch) {
#pragma unroll
        for (int i = 0; i < kWidth; ++i) total.values[i] += next.values[i];
      }
    }
    Narrow result{};  // the bias, at first
    if (sum.bias != nullptr)
      result = *reinterpret_cast<const Narrow*>(static_cast<const T*>(sum.bias) + column);
#pragma unroll
    for (int i = 0; i < kWidth; ++i)
      result.values[i] = T(total.values[i] + static_cast<float>(result.values[i]));
    store_everywhere<T>(sum.targets, row, column, result);
  }
}

template <class T>
__global__ __launch_bounds__(kThreads) void sum_kernel(const __grid_constant__ Sum sum, bool is_aligned) {
  for_each_chunk<T>(sum, is_aligned,
                    [&](std::size_t row, std::size_t first, std::size_t vectors_end, std::size_t end) {
                      sum_columns<T, kVectorBytes / sizeof(T)>(sum, row, first, vectors_end);
                      sum_columns<T, 1>(sum, row, vectors_end, end);
                    });
}

template <class T, class Unit>
__device__ __forceinline__ void copy_columns(const Copy& copy, std::size_t row, std::size_t first,
                                             std::size_t end) {
  constexpr std::size_t kWidth = sizeof(Unit) / sizeof(T);
  const T* source = static_cast<const T*>(copy.source) + (row * copy.source_leading);
  const std::size_t step = blockDim.x * kWidth;
  for (std::size_t column = first + (threadIdx.x * kWidth); column < end; column += kBatch * step) {
    Unit batch[kBatch] = {};
#pragma unroll
    for (unsigned j = 0; j < kBatch; ++j) {
      if (column + (j * step) < end) batch[j] = *reinterpret_cast<const Unit*>(source + column + (j * step));
    }
#pragma unroll
    for (unsigned j = 0; j < kBatch; ++j) {
      if (column + (j * step) < end) store_everywhere<T>(copy.targets, row, column + (j * step), batch[j]);
    }
  }
}

template <class T>
__global__ __launch_bounds__(kThreads) void copy_kernel(const __grid_constant__ Copy copy, bool is_aligned) {
  for_each_chunk<T>(copy, is_aligned,
                    [&](std::size_t row, std::size_t first, std::size_t vectors_end, std::size_t end) {
                      copy_columns<T, uint4>(copy, row, first, vectors_end);
                      copy_columns<T, T>(copy, row, vectors_end, end);
                    });
}

constexpr unsigned kSquareSide = 64;

/// Through shared memory, so that both the reads and the writes run along rows.
template <class T>
__global__ __launch_bounds__(kThreads) void transpose_kernel(const __grid_constant__ Copy copy,
                                                             bool /*is_aligned*/) {
  __shared__ std::uint32_t square[kSquareSide][kSquareSide + 1];
  const std::size_t across = divide_up(copy.columns, kSquareSide);
  for (std::size_t piece = blockIdx.x; piece < divide_up(copy.rows, kSquareSide) * across;
       piece += gridDim.x) {
    const std::size_t row = piece / across * kSquareSide;
    const std::size_t column = piece % across * kSquareSide;
    for (unsigned y = threadIdx.y; y < kSquareSide; y += blockDim.y) {
      if (column + y < copy.columns && row + threadIdx.x < copy.rows)
        square[y][threadIdx.x] =
            static_cast<const T*>(copy.source)[((column + y) * copy.source_leading) + row + threadIdx.x];
    }
    __syncthreads();
    for (unsigned y = threadIdx.y; y < kSquareSide; y += blockDim.y) {
      if (row + y < copy.rows && column + threadIdx.x < copy.columns)
        store_everywhere<T>(copy.targets, row + y, column + threadIdx.x,
                            static_cast<T>(square[threadIdx.x][y]));
    }
    __syncthreads();
  }
}

template <class Move>
using Kernel = void (*)(Move, bool);

Kernel<Sum> sum_kernel_for(DataType type) {
  if (type == DataType::f32) return sum_kernel<float>;
  if (type == DataType::f16) return sum_kernel<Float16>;
  return sum_kernel<BFloat16>;
}

Kernel<Copy> copy_kernel_for(DataType type, bool transposes) {
  if (type == DataType::f32 && transposes) return transpose_kernel<std::uint32_t>;
  if (type == DataType::f32) return copy_kernel<std::uint32_t>;
  if (transposes) return transpose_kernel<std::uint16_t>;
  return copy_kernel<std::uint16_t>;
}

/// `width` threads share a chunk. `source_bits` has the low bits of the sources' addresses.
template <class Move>
cudaError_t launch(Kernel<Move> kernel, Move move, unsigned width, std::size_t wanted_blocks,
                   std::size_t source_bits, cudaStream_t stream) {
  const Targets& targets = move.targets;
  const std::size_t target_bits =
      address_of(targets.first) | (targets.leading * size_of(move.type)) | targets.stride_bytes;
  bool is_aligned = (source_bits | target_bits) % kVectorBytes == 0;
  void* arguments[] = {&move, &is_aligned};
  const auto blocks = static_cast<unsigned>(smaller(wanted_blocks, move.split.blocks));
  return cudaLaunchKernel(reinterpret_cast<const void*>(kernel), blocks, dim3(width, kThreads / width),
                          arguments, 0, stream);
}

template <class Move>
cudaError_t launch_by_chunks(Kernel<Move> kernel, const Move& move, std::size_t bytes_per_thread,
                             std::size_t source_bits, cudaStream_t stream) {
  const std::size_t row_bytes = move.columns * size_of(move.type);
  const std::size_t threads = divide_up(smaller(row_bytes, move.split.chunk_bytes), bytes_per_thread);
  const auto width = static_cast<unsigned>(std::bit_ceil(smaller(detail::larger(threads, kWarp), kThreads)));
  const std::size_t chunks = move.rows * divide_up(row_bytes, move.split.chunk_bytes);
  return launch(kernel, move, width, divide_up(chunks, kThreads / width), source_bits, stream);
}

}  // namespace

cudaError_t load_moves() {
  for (const DataType type : {DataType::f16, DataType::bf16, DataType::f32}) {
    for (const void* kernel : {reinterpret_cast<const void*>(sum_kernel_for(type)),
                               reinterpret_cast<const void*>(copy_kernel_for(type, false)),
                               reinterpret_cast<const void*>(copy_kernel_for(type, true))}) {
      cudaFuncAttributes attributes{};
      if (const cudaError_t error = cudaFuncGetAttributes(&attributes, kernel); error != cudaSuccess)
        return error;
    }
  }
  return cudaSuccess;
}

cudaError_t launch_move(const Sum& sum, cudaStream_t stream) {
  const std::size_t bits = address_of(sum.parts.first) | address_of(sum.bias) |
                           ((sum.parts.leading | sum.parts.stride) * sizeof(float));
  return launch_by_chunks(sum_kernel_for(sum.type), sum, kVectorBytes, bits, stream);
}

cudaError_t launch_move(const Copy& copy, cudaStream_t stream) {
  const Kernel<Copy> kernel = copy_kernel_for(copy.type, copy.source_transposed);
  if (copy.source_transposed) {
    return launch(kernel, copy, kSquareSide,
                  divide_up(copy.rows, kSquareSide) * divide_up(copy.columns, kSquareSide), 0, stream);
  }
  const std::size_t bits = address_of(copy.source) | (copy.source_leading * size_of(copy.type));
  return launch_by_chunks(kernel, copy, kBatch * kVectorBytes, bits, stream);
}

}  // namespace symra::fused
