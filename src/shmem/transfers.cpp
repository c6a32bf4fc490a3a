#include "shmem/transfers.hpp"

#include "symra/kernel/detail/copy.hpp"

namespace symra::shmem {

Shape2d Strides::in_bytes(CallSite call) const {
  if (blocks > 1 && (target < 0 || source < 0))
    detail::fail(ErrorCode::invalid_argument, "a stride is negative: {}", std::min(target, source));
  return {blocks, call.bytes(length), call.bytes(target), call.bytes(source)};
}

__attribute__((flatten)) void copy_strided(void* target, const void* source, const Strides& strides,
                                           std::size_t element_bytes) {
  detail::copy_2d(Block(0, 1, 0, 1, nullptr).thread(), target, source,
                  {strides.blocks, strides.length * element_bytes, strides.target * element_bytes,
                   strides.source * element_bytes});
}

void get_constant(const Instance& instance, void* target, const void* source, const Shape2d& bytes, int pe) {
  instance.get(as_bytes(target), nullptr, 0, pe);  // checks the PE
  for (std::size_t row = 0; row < bytes.rows && bytes.columns != 0; ++row) {
    instance.copy(as_bytes(target) + (row * bytes.target_pitch),
                  as_bytes(source) + (row * bytes.source_pitch), bytes.columns);
  }
}

}  // namespace symra::shmem
