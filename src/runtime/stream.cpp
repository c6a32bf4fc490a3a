#include "symra/stream.hpp"

#include "base/fail.hpp"
#include "runtime/fault_text.hpp"
#include "runtime/instance_state.hpp"
#include "runtime/stream_state.hpp"

namespace symra {
namespace detail {

struct EventState {
  std::shared_ptr<Context> home;
  std::unique_ptr<Marker> marker;
  Usage usage;  ///< Of the work before it.
  std::shared_ptr<StreamState::Capture> capture;
  std::uint64_t capture_id = 0;

  void refuse_if_captured() const {
    if (capture_id != 0)
      fail(ErrorCode::invalid_argument,
           "the event was recorded in a capture, so only that capture can wait for it");
  }
};

struct GraphState {
  std::shared_ptr<Context> home;
  Usage usage;
  std::shared_ptr<const Recording> recording;
};

}  // namespace detail

using detail::fail;
using detail::in_call;

bool Event::done() const {
  return in_call(state_->home->pe(), "done", [&] {
    state_->refuse_if_captured();
    return state_->marker->done();
  });
}

void Event::synchronize() const {
  in_call(state_->home->pe(), "synchronize", [&] {
    state_->refuse_if_captured();
    state_->marker->synchronize();
  });
  state_->usage.check("synchronize");
}

Stream::Stream(const Instance& instance) {
  const auto& context = instance.state("Stream").context;
  state_ = in_call(context->pe(), "Stream", [&] {
    return std::make_unique<detail::StreamState>(context, context->backend().make_queue());
  });
}

Stream::Stream(const Instance& instance, CUstream_st* native) {
  const auto& context = instance.state("Stream").context;
  state_ = in_call(context->pe(), "Stream", [&] {
    if (context->gpu() == nullptr)
      fail(ErrorCode::invalid_argument, "a CPU instance cannot use a CUDA stream");
    return std::make_unique<detail::StreamState>(context, context->gpu()->adopt_queue(native));
  });
}

Stream::Stream(Stream&&) noexcept = default;
Stream& Stream::operator=(Stream&&) noexcept = default;
Stream::~Stream() = default;

detail::StreamState& Stream::state() const {
  if (!state_) fail(ErrorCode::ended, "the stream has been moved from");
  return *state_;
}

Device Stream::device() const { return state().home().settings().device; }
CUstream_st* Stream::native() const { return state().queue().native(); }
void Stream::synchronize() { state().synchronize(); }

void Stream::copy_elements(void* target, const void* source, detail::Lengths lengths, std::size_t count,
                           std::size_t element_bytes) {
  detail::StreamState& stream = state();
  in_call(stream.home().pe(), "copy", [&] {
    if (const detail::Lengths used{count, count}; used.exceed(lengths))
      throw Error(ErrorCode::invalid_argument, describe_overrun(lengths, used));
    const std::size_t bytes = detail::saturating_product(count, element_bytes);
    stream.home().check_copy(target, source, bytes);
    if (bytes != 0) stream.queue().enqueue(nullptr, detail::Access::copy(target, source, bytes));
  });
}

Event Stream::record() {
  detail::StreamState& stream = state();
  return in_call(stream.home().pe(), "record", [&] {
    auto event = std::make_shared<detail::EventState>();
    event->home = stream.home().shared_from_this();
    event->marker = stream.queue().make_marker();
    event->usage.contexts = stream.usage().contexts;
    if (stream.capture && stream.capture->open) event->capture = stream.capture;
    event->capture_id = stream.queue().capture_id();
    stream.queue().record(*event->marker);
    return Event(std::move(event));
  });
}

void Stream::wait(const Event& event) {
  detail::StreamState& stream = state();
  const detail::EventState& point = *event.state_;
  in_call(stream.home().pe(), "wait", [&] {
    stream.require_same_device(*point.home, "event");
    const std::uint64_t capture_id = stream.queue().capture_id();
    if (capture_id != 0 && point.capture_id != capture_id) {
      fail(ErrorCode::invalid_argument, "waiting for an event from outside the capture cannot be captured");
    }
    if (point.capture && !point.capture->open) point.refuse_if_captured();
    stream.queue().wait(*point.marker);
    if (point.capture) stream.capture = point.capture;
    stream.usage().add(point.usage);
  });
}

Graph Stream::capture(const std::function<void()>& enqueue) {
  detail::StreamState& stream = state();
  detail::Context& home = stream.home();
  in_call(home.pe(), "capture", [&] {
    if (stream.queue().capture_id() != 0)
      fail(ErrorCode::invalid_argument, "the stream is being captured already");
    stream.queue().begin_capture();
  });
  const auto capture = stream.capture = std::make_shared<detail::StreamState::Capture>();
  const std::thread::id outer = home.set_capturing(std::this_thread::get_id());
  std::exception_ptr failure;
  try {
    enqueue();
  } catch (...) {
    failure = std::current_exception();
  }
  home.set_capturing(outer == std::this_thread::get_id() ? outer : std::thread::id());
  capture->open = false;
  stream.capture.reset();

  auto graph = std::make_shared<detail::GraphState>(
      detail::GraphState{home.shared_from_this(), std::move(capture->usage), {}});
  try {
    graph->recording = in_call(home.pe(), "capture", [&] { return stream.queue().end_capture(); });
  } catch (const Error&) {
    if (!failure) throw;
  }
  if (failure) std::rethrow_exception(failure);
  return Graph(std::move(graph));
}

void Stream::replay(const Graph& graph) {
  detail::StreamState& stream = state();
  const detail::GraphState& captured = *graph.state_;
  in_call(stream.home().pe(), "replay", [&] {
    stream.require_same_device(*captured.home, "graph");
    if (stream.queue().capture_id() != 0)
      fail(ErrorCode::invalid_argument, "replaying a graph cannot be captured");
    for (const auto& context : captured.usage.contexts) stream.use(*context);
    for (const auto& team : captured.usage.teams) stream.use(team);
    stream.usage().add(captured.usage);
    stream.in_turn(captured.usage.teams, [&] { stream.queue().replay(*captured.recording); });
  });
}

}  // namespace symra
