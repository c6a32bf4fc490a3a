#include "base/module.hpp"

#include "matmul/comparison.hpp"
#include "tune/tuning.hpp"

namespace symra::tools {

SYMRA_MODULE(MatmulTools){check_matmul, run_matmul, print_shapes, check_tune, run_tune};

}  // namespace symra::tools
