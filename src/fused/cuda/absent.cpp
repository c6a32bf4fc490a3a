#include "base/fail.hpp"
#include "fused/engine.hpp"

namespace symra::fused {

std::unique_ptr<Engine> make_cuda_engine(const detail::TeamServices& /*team*/,
                                         const MatmulOptions& /*options*/, int /*gpu*/) {
  detail::fail(ErrorCode::unsupported, "Symra was built without cuBLASLt, so it has no fused matmul on CUDA");
}

}  // namespace symra::fused
