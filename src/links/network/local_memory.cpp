#include "links/network/local_memory.hpp"

#include <cstdlib>
#include <cstring>

#include "base/fail.hpp"
#include "cpu/shared_memory.hpp"
#include "links/network/courier.hpp"

namespace symra::detail {

std::shared_ptr<void> allocate_shared_with(Gpu* gpu, std::size_t bytes) {
  struct Pages {
    std::unique_ptr<void, decltype(&std::free)> memory;
    std::shared_ptr<void> pin;
  };
  bytes = round_up(bytes, kHostGranule);
  const auto pages = std::make_shared<Pages>(Pages{{std::aligned_alloc(kHostGranule, bytes), std::free}, {}});
  if (!pages->memory) fail(ErrorCode::out_of_memory, "cannot allocate {} bytes", bytes);
  std::memset(pages->memory.get(), 0, bytes);
  if (gpu != nullptr) pages->pin = gpu->pin(pages->memory.get(), bytes);
  return {pages, pages->memory.get()};
}

LocalMemory::LocalMemory(Gpu* gpu) : gpu_(gpu), bounce_(allocate_shared_with(gpu, kMaxPayloadBytes)) {}

bool LocalMemory::is_packed(const Access& access) const {
  return is_on_host(access) && (access.bytes.rows <= 1 || access.bytes.source_pitch == access.bytes.columns);
}

bool LocalMemory::can_lend(const Access& access) const {
  return access.bytes.rows * access.bytes.columns >= Courier::kSmallestLent && is_packed(access);
}

const void* LocalMemory::pack(const Access& access) const {
  if (access.bytes.rows == 0 || is_packed(access)) return access.source;
  const Shape2d bytes = packed_target(access.bytes);
  if (is_on_host(access)) {
    copy_2d(Thread(0), bounce_.get(), access.source, bytes);
  } else {
    gpu_->perform(nullptr, {.target = bounce_.get(), .source = access.source, .bytes = bytes},
                  Completion::blocking);
  }
  return bounce_.get();
}

void LocalMemory::unpack(const Access& access, ByteView payload) const {
  const Shape2d bytes = packed_source(access.bytes);
  if (is_on_host(access)) return copy_2d(Thread(0), access.target, payload.data(), bytes);
  std::memcpy(bounce_.get(), payload.data(), payload.size());
  gpu_->perform(nullptr, {.target = access.target, .source = bounce_.get(), .bytes = bytes},
                Completion::blocking);
}

std::uint64_t LocalMemory::apply(const Access& access) const {
  if (gpu_ != nullptr) return gpu_->perform(nullptr, access, Completion::blocking);
  return perform(Block(0, 1, 0, 1, nullptr), nullptr, access);
}

}  // namespace symra::detail
