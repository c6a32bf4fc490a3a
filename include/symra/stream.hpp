// Ordered queues of work, the events that order them, and graphs that replay them.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "symra/array.hpp"
#include "symra/launch_shape.hpp"

namespace symra {

class Instance;

namespace detail {
class StreamState;
struct EventState;
struct GraphState;
}  // namespace detail

/// A point in a stream's work.
class SYMRA_API Event {
 public:
  [[nodiscard]] bool done() const;
  void synchronize() const;

 private:
  friend class Stream;
  explicit Event(std::shared_ptr<detail::EventState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::EventState> state_;
};

/// Captured work that can be replayed any number of times. It keeps the addresses that were captured.
class SYMRA_API Graph {
 private:
  friend class Stream;
  explicit Graph(std::shared_ptr<detail::GraphState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::GraphState> state_;
};

/// Runs work in order while the caller goes on: a CUDA stream, or a worker thread on the CPU.
/// It takes calls of any instance on its device, from one thread at a time.
class SYMRA_API Stream {
 public:
  explicit Stream(const Instance& instance);
  /// Queues work on the caller's own CUDA stream, which must outlive this object.
  Stream(const Instance& instance, CUstream_st* native);
  Stream(Stream&&) noexcept;
  Stream& operator=(Stream&&) noexcept;
  /// Lets queued work finish, but fails any wait in it that lasts over a second.
  ~Stream();

  [[nodiscard]] Device device() const;
  /// The cudaStream_t, or null on the CPU.
  [[nodiscard]] CUstream_st* native() const;

  /// Waits for all queued work and throws if any of it failed.
  void synchronize();

  /// A local copy between any two kinds of memory.
  template <class A, Copyable T = ElementOf<A>>
  void copy(A&& target, ArrayIn<T> source, std::size_t count) {
    const ArrayOut<T> output = target;
    copy_elements(output.data, source.data, detail::Lengths{output.length, source.length}, count, sizeof(T));
  }

  [[nodiscard]] Event record();
  /// Holds back later work until `event` is done.
  void wait(const Event& event);

  /// Records, instead of running, the work that `enqueue` puts on this stream. Another stream joins the
  /// capture by waiting for one of its events, and must be waited for in turn before `enqueue` returns.
  [[nodiscard]] Graph capture(const std::function<void()>& enqueue);
  void replay(const Graph& graph);

  [[nodiscard]] detail::StreamState& state() const;

 private:
  void copy_elements(void* target, const void* source, detail::Lengths lengths, std::size_t count,
                     std::size_t element_bytes);

  std::unique_ptr<detail::StreamState> state_;
};

/// The last parameter of calls that have a stream form: pass a stream to queue the call, or nothing to block.
struct OnStream {
  OnStream() = default;
  OnStream(Stream& on) : stream(&on) {}  // NOLINT(google-explicit-constructor)

  Stream* stream = nullptr;
};

}  // namespace symra
