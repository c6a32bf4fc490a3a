#include "runtime/context.hpp"

#include <unistd.h>

#include "base/fail.hpp"
#include "links/network/proxy.hpp"
#include "runtime/fault_text.hpp"
#include "runtime/network_exit.hpp"

namespace symra::detail {

Context::~Context() {
  if (health_) health_->stop_watching();
}

void Context::close() noexcept {
  try {
    if (network_) network_->quiet();
    // The puts may be queued behind a kernel that waits for a peer.
    apply_atomic(AtomicOp::add, &health_->status().streams_being_dropped, 1);
    router_->quiet();
  } catch (const Error& error) {
    health_->abort(error.what());
  }
  const bool has_failed = health_->failed();
  health_->leave();
  if (network_ && !has_failed) linger(shared_from_this());
}

View Context::view() const {
  const Window* windows = health_->status().heaps;
  return {windows[0].snapshot(), windows[1].snapshot(), monitor(), pe_, pe_count_, atomics_,
          network_ != nullptr};
}

void Context::follow_default_stream() const {
  if (gpu_) gpu_->run_blocking([](Queue&) {});
}

std::span<const HeapKind> Context::heap_kinds() const {
  static constexpr HeapKind kKinds[] = {HeapKind::device, HeapKind::host};
  return {kKinds, gpu_ ? 2U : 1U};
}

std::byte* Context::find_allocated(HeapKind kind, Span span) const {
  const Window& window = heap(kind).window();
  std::byte* bytes =
      span.offset < window.stride ? window.find(window.local + span.offset, span.bytes, pe_) : nullptr;
  // A CPU may touch a gap between blocks and do no harm, but a GPU would fault.
  return bytes != nullptr && (!gpu_ || heap(kind).is_backed(bytes, span.bytes)) ? bytes : nullptr;
}

void Context::check_remote(const void* address, std::size_t bytes, int pe) const {
  if (pe >= 0 && pe < pe_count_) {
    if (bytes == 0) return;
    for (const HeapKind kind : heap_kinds()) {
      if (find_allocated(kind, {heap(kind).offset_of(address), bytes}) != nullptr) return;
    }
  }
  throw Error(ErrorCode::invalid_argument,
              describe_bad_access(health_->status(), address_of(address), bytes, pe));
}

void Context::check_atomics(const void* word, int pe) const {
  if (!atomics_.includes(heap(HeapKind::device).window().reserves(word), pe)) {
    throw Error(ErrorCode::unsupported, describe_missing_atomics(pe));
  }
}

void Context::check_local(const void* address, std::size_t bytes) const {
  if (bytes == SIZE_MAX) fail(ErrorCode::invalid_argument, "the size overflows");
  if (address == nullptr && bytes != 0) fail(ErrorCode::invalid_argument, "a buffer is null");
  check_buffer(address, bytes);
}

bool Context::is_in_forked_child() const { return getpid() != process_; }

void Context::refuse_capturing_thread() const {
  if (capturing_.load() == std::this_thread::get_id()) {
    fail(ErrorCode::invalid_argument,
         "a blocking call cannot be captured: give it the stream, or make it before the capture");
  }
}

}  // namespace symra::detail
