// An instance as Python holds it, and the scope of one call on it.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "array.hpp"
#include "base/fail.hpp"
#include "symra/instance.hpp"
#include "symra/wait_hook.hpp"

namespace symra::python {

/// Unlike an Instance, it may be closed while other threads are in calls. Only holders of the GIL use it.
class Session {
 public:
  explicit Session(const Options& options);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() = default;

  /// `current_stream()` gives the cudaStream_t that calls are queued on.
  void follow_streams(nb::object current_stream);
  /// Makes any calls in progress fail.
  void close();
  [[nodiscard]] bool is_closed() const { return live_ == nullptr; }

 private:
  friend class Call;

  struct Live {
    explicit Live(const Options& options);
    Live(const Live&) = delete;
    Live& operator=(const Live&) = delete;
    ~Live();

    [[nodiscard]] bool is_inherited() const { return forks != forks_at_start; }

    Instance instance;
    int gpu;
    const unsigned& forks;
    unsigned forks_at_start;
    nb::object current_stream;
    /// A Stream serves one thread at a time, although threads may share its CUDA stream.
    std::map<std::pair<std::thread::id, std::uintptr_t>, Stream> streams;
    std::vector<std::shared_ptr<void>> attachments;
  };

  std::shared_ptr<Live> live_;
};

/// Runs Python's signal handlers during this thread's long waits. One that raises aborts the instance.
class SignalWatch {
 public:
  explicit SignalWatch(const Instance& instance)
      : instance_(instance), outer_(exchange_wait_hook({&SignalWatch::poll, this})) {}
  SignalWatch(const SignalWatch&) = delete;
  SignalWatch& operator=(const SignalWatch&) = delete;
  ~SignalWatch() { exchange_wait_hook(outer_); }

  /// Throws what a handler has raised, if any has.
  void rethrow() {
    if (raised_) [[unlikely]]
      throw nb::python_error(std::move(*raised_));
  }

 private:
  static void poll(void* argument);

  const Instance& instance_;
  WaitHook outer_;
  std::chrono::steady_clock::time_point next_poll_;
  std::optional<nb::python_error> raised_;
};

/// Keeps the instance open for one call, takes its arrays, and runs it without the GIL.
class Call {
 public:
  Call(const Session& session, const char* name);

  [[nodiscard]] const Instance& instance() const { return live_->instance; }

  /// An array for this PE's side of the call. One for writing needs write_back() afterwards.
  Array local(nb::handle object, Use use, const char* role);
  /// An array that is used where it lies, whatever its strides.
  Array in_place(nb::handle object, Use use, const char* role);
  void require_same_type(const Array& first, const Array& second) const;
  void require_size(const Array& array, std::size_t size, const char* role) const;

  template <class... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) const {
    detail::fail(ErrorCode::invalid_argument, "PE {}: {}: {}", instance().pe(), name_,
                 fmt::format(format, std::forward<Args>(args)...));
  }
  [[noreturn]] void refuse_type(std::string_view cause) const;

  /// For a call that has no stream form. On CUDA it begins once the current stream's work is done.
  template <class Body>
  void run(Body body) {
    Stream* stream = current_stream();
    without_gil([&] {
      if (stream != nullptr) stream->synchronize();
      body();
    });
  }

  void await_stream() {
    run([] {});
  }

  /// On CUDA `body(on)` queues its work on the current stream, and that is awaited if it uses host arrays.
  template <class Body>
  void queue(Body body) {
    Stream* stream = current_stream();
    without_gil([&] {
      body(stream != nullptr ? OnStream(*stream) : OnStream());
      if (stream != nullptr && uses_host_arrays_) stream->synchronize();
    });
  }

  template <class Body>
  void without_gil(Body body) {
    SignalWatch signals(instance());
    try {
      const nb::gil_scoped_release released;
      body();
    } catch (const Error&) {
      signals.rethrow();
      throw;
    }
    signals.rethrow();
  }

  /// Makes an object that ends just before the instance closes. Use it only within calls.
  template <class T, class... Args>
  T& attach(Args&&... args) {
    const auto attachment = std::make_shared<T>(std::forward<Args>(args)...);
    live_->attachments.push_back(attachment);
    return *attachment;
  }

 private:
  Stream* current_stream() { return live_->gpu < 0 ? nullptr : &wrap_current_stream(); }
  Stream& wrap_current_stream();
  void check_device(const Array& array, const char* role);

  std::shared_ptr<Session::Live> live_;
  const char* name_;
  bool uses_host_arrays_ = false;
};

/// A team and the session that it belongs to.
struct TeamHandle {
  std::shared_ptr<Session> session;
  Team team;
};

}  // namespace symra::python
