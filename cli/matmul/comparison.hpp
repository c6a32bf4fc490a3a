// `symra matmul`: one operator beside the GEMM alone and the unfused pair.
#pragma once

#include "matmul/tools.hpp"

namespace symra::tools {

void check_matmul(const MatmulRequest& request, int pes);
int run_matmul(const MatmulRequest& request);

}  // namespace symra::tools
