#include "aclshmem/view_space.hpp"
#include "base/fail.hpp"

namespace symra::aclshmem {

std::unique_ptr<ViewSpace> reserve_on_gpu(std::size_t /*bytes*/, int /*gpu*/) {
  detail::fail(ErrorCode::unsupported, "Symra was built without CUDA");
}

}  // namespace symra::aclshmem
