#include "links/network/local_memory.hpp"

#include <cstdlib>
#include <cstring>

#include "base/fail.hpp"
#include "cpu/shared_memory.hpp"
#include "links/network/courier.hpp"
#include "symra/wait_hook.hpp"

namespace symra::detail {
namespace {

// The caller holds the courier's lock, which a hook that aborts the instance would need.
std::uint64_t run_on(Gpu& gpu, const Access& access) {
  struct Unhooked {
    ~Unhooked() { exchange_wait_hook(hook); }
    WaitHook hook = exchange_wait_hook({});
  } const unhooked;
  return gpu.perform(nullptr, access, Completion::blocking);
}

}  // namespace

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
  return Courier::is_worth_lending(access.bytes.rows * access.bytes.columns, is_awaited(access)) &&
         is_packed(access);
}

const void* LocalMemory::pack(const Access& access) const {
  if (access.bytes.rows == 0 || is_packed(access)) return access.source;
  const Shape2d bytes = packed_target(access.bytes);
  if (is_on_host(access)) {
    copy_2d(Thread(0), bounce_.get(), access.source, bytes);
  } else {
    run_on(*gpu_, {.target = bounce_.get(), .source = access.source, .bytes = bytes});
  }
  return bounce_.get();
}

void LocalMemory::unpack(const Access& access, ByteView payload) const {
  const Shape2d bytes = packed_source(access.bytes);
  if (is_on_host(access)) return copy_2d(Thread(0), access.target, payload.data(), bytes);
  copy_on_host(bounce_.get(), payload.data(), payload.size());
  run_on(*gpu_, {.target = access.target, .source = bounce_.get(), .bytes = bytes});
}

std::uint64_t LocalMemory::apply(const Access& access) const {
  if (gpu_ == nullptr) return perform(Block(0, 1, 0, 1, nullptr), nullptr, access);
  // Only what reads and writes in one step needs a kernel, and so room on the GPU.
  auto* word = static_cast<std::byte*>(access.update.word);
  const auto store = [&](std::byte* target, std::uint64_t value, std::size_t size) {
    unpack(Access::copy(target, nullptr, size), std::as_bytes(std::span(&value, 1)).first(size));
  };
  std::uint64_t value = 0;
  if (access.kind == Access::Kind::packet) {
    store(word + offsetof(Packet, data), access.update.value, sizeof value);
    store(word + offsetof(Packet, round), access.expected, sizeof value);
  } else if (access.kind == Access::Kind::transfer && access.update.action != WordAction::signal_add) {
    store(word, access.update.value, access.update.size);
  } else if (access.kind == Access::Kind::fetch && access.atomic == AtomicOp::load) {
    std::memcpy(&value, pack(Access::copy(nullptr, word, access.update.size)), access.update.size);
  } else {
    value = run_on(*gpu_, access);
  }
  return value;
}

}  // namespace symra::detail
