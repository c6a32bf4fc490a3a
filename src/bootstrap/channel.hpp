#pragma once

#include <optional>
#include <span>
#include <vector>

#include "bootstrap/frame.hpp"
#include "bootstrap/local_socket.hpp"
#include "bootstrap/patience.hpp"

namespace symra::detail::bootstrap {

/// A failure that another PE described. It is passed on as it is.
struct RelayedError : Error {
  using Error::Error;
};

/// Carries frames to and from one other process. To another host, the socket leads through the Gateway.
class Channel {
 public:
  Channel(FileDescriptor socket, bool is_local, int pe_count)
      : socket_(std::move(socket)), is_local_(is_local), pe_count_(pe_count) {}

  [[nodiscard]] int descriptor() const { return socket_.get(); }
  [[nodiscard]] bool is_local() const { return is_local_; }

  /// Until it is identified, the other side may be anybody, and may come and go.
  [[nodiscard]] bool is_identified() const { return pe_ >= 0; }
  [[nodiscard]] bool has_hung_up() const { return !socket_; }
  void identify(int pe) { pe_ = pe; }

  /// Sends if that is possible at once, as it is on a channel that has carried little.
  void offer(const Frame& frame) const;
  /// `files` are left out if the other side is on another host.
  void send(const Frame& frame, Patience& patience, std::span<const FileDescriptor> files = {});

  /// The next frame, if it has come. A malformed one ends the channel. An identified channel's end throws.
  std::optional<Frame> try_receive(std::vector<FileDescriptor>* files = nullptr);
  /// Waits for the next frame, which must be a `Body`.
  template <class Body>
  Body receive(Patience& patience, std::vector<FileDescriptor>* files = nullptr) {
    return expect<Body>(await_frame(patience, files));
  }

  template <class Body>
  static Body expect(Frame frame) {
    if (!std::holds_alternative<Body>(frame)) reject(frame);
    return std::get<Body>(std::move(frame));
  }

  /// Waits a little for something to receive.
  void await_input() const;

 private:
  Frame await_frame(Patience& patience, std::vector<FileDescriptor>* files);
  [[noreturn]] static void reject(const Frame& frame);

  FileDescriptor socket_;
  bool is_local_;
  int pe_count_;
  int pe_ = -1;
};

[[noreturn]] void fail_duplicate(int pe);

}  // namespace symra::detail::bootstrap
