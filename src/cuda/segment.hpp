#pragma once

#include "backend/segment.hpp"

namespace symra::detail {

/// Device memory through CUDA's virtual memory management: each span is one allocation, shared by descriptor.
std::unique_ptr<Segment> make_cuda_segment(int device, std::size_t stride, std::size_t alignment, int place,
                                           int places);

}  // namespace symra::detail
