#include "session.hpp"

#include <pthread.h>

#include <new>
#include <thread>

namespace symra::python {
namespace {

/// Counts the forks that led to this process. getpid() would cost each call a trip to the kernel.
const unsigned& count_forks() {
  static unsigned forks = 0;
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { ++forks; });
  return forks;
}

}  // namespace

Session::Live::Live(const Options& options)
    : instance(options), gpu(instance.gpu()), forks(count_forks()), forks_at_start(forks) {}

Session::Live::~Live() {
  if (is_inherited()) {
    // They are leaked: their threads are not in this process, and so cannot be joined.
    new (std::nothrow) std::vector(std::move(attachments));
    return;
  }
  attachments.clear();
  const nb::gil_scoped_release released;
  streams.clear();
  instance.close();
}

Session::Session(const Options& options) {
  const nb::gil_scoped_release released;
  live_ = std::make_shared<Live>(options);
}

void Session::follow_streams(nb::object current_stream) { live_->current_stream = std::move(current_stream); }

void Session::close() {
  const std::shared_ptr<Live> live = std::exchange(live_, nullptr);
  if (live.use_count() <= 1 || live->is_inherited()) return;
  live->instance.abort("it was closed while a call was in progress");
  // A thread that came back after the interpreter's end would crash. The call may be this thread's own,
  // under a signal handler, so the wait is bounded.
  for (int waited_ms = 0; live.use_count() > 1 && waited_ms < 1000; ++waited_ms) {
    const nb::gil_scoped_release released;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

void SignalWatch::poll(void* argument) {
  constexpr std::chrono::milliseconds kInterval{20};
  SignalWatch& watch = *static_cast<SignalWatch*>(argument);
  const auto now = std::chrono::steady_clock::now();
  if (watch.raised_ || now < watch.next_poll_) return;
  // Taking the GIL may take milliseconds, which a short wait should not pay.
  if (std::exchange(watch.next_poll_, now + kInterval) == std::chrono::steady_clock::time_point()) return;
  {
    const nb::gil_scoped_acquire gil;
    if (!gil || PyErr_CheckSignals() == 0) return;
    watch.raised_.emplace();
  }
  watch.instance_.abort("a wait was interrupted by a signal");
}

Call::Call(const Session& session, const char* name) : live_(session.live_), name_(name) {
  if (live_ == nullptr) [[unlikely]]
    detail::fail(ErrorCode::ended, "{}: the instance has been closed", name);
  if (live_->is_inherited()) [[unlikely]]
    detail::fail(ErrorCode::ended, "{}: the instance belongs to the process that forked this one", name);
}

Array Call::local(nb::handle object, Use use, const char* role) {
  Array array = Array::packed(object, use, name_, role);
  check_device(array, role);
  return array;
}

Array Call::in_place(nb::handle object, Use use, const char* role) {
  std::optional<Array> array = Array::view(object, use);
  if (!array) [[unlikely]] {
    Array::packed(object, use, name_, role);  // names the cause, if there is a more basic one
    refuse("the {} is no plain view of a symmetric array", role);
  }
  check_device(*array, role);
  return std::move(*array);
}

void Call::check_device(const Array& array, const char* role) {
  const auto [kind, index] = array.device();
  if (kind == nb::device::cpu::value || kind == nb::device::cuda_host::value) {
    uses_host_arrays_ = true;
  } else if (kind != nb::device::cuda::value || index != live_->gpu) {
    refuse("the {} is on {}, but the instance is on {}", role,
           kind == nb::device::cuda::value ? fmt::format("cuda:{}", index) : "another kind of device",
           live_->gpu < 0 ? "the CPU" : fmt::format("cuda:{}", live_->gpu));
  }
}

void Call::require_same_type(const Array& first, const Array& second) const {
  if (first.type() != second.type()) [[unlikely]] {
    refuse_type(
        fmt::format("one array holds {} and another {}", describe(first.type()), describe(second.type())));
  }
}

void Call::require_size(const Array& array, std::size_t size, const char* role) const {
  if (array.size() != size) [[unlikely]]
    refuse("the {} has {} elements, but must have {}", role, array.size(), size);
}

void Call::refuse_type(std::string_view cause) const {
  throw nb::type_error(fmt::format("PE {}: {}: {}", instance().pe(), name_, cause).c_str());
}

Stream& Call::wrap_current_stream() {
  const auto native = nb::cast<std::uintptr_t>(live_->current_stream());
  const std::pair key(std::this_thread::get_id(), native);
  return live_->streams.try_emplace(key, instance(), reinterpret_cast<CUstream_st*>(native)).first->second;
}

}  // namespace symra::python
