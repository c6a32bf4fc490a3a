#pragma once

#include "bootstrap/frame.hpp"
#include "bootstrap/local_socket.hpp"
#include "bootstrap/tcp/connection.hpp"

#include <asio/posix/stream_descriptor.hpp>
#include <memory>

namespace symra::detail::bootstrap {

/// Copies frames between a connection and a Unix socket, until both have ended.
class Bridge {
 public:
  /// `busy` is held for as long as that takes.
  Bridge(std::shared_ptr<TcpConnection> connection, FileDescriptor local, std::shared_ptr<void> busy)
      : connection_(std::move(connection)),
        local_(std::move(local)),
        watch_(connection_->socket().get_executor(), local_.get()),
        busy_(std::move(busy)) {}
  ~Bridge() { watch_.release(); }

  static Task<> inward(std::shared_ptr<Bridge> self) {
    try {
      for (;;) {
        const std::string header = co_await self->connection_->read(kLengthBytes);
        const std::optional<std::size_t> length = decode_length(header);
        if (!length) break;
        const std::string frame = co_await self->connection_->read(*length);
        // If this side has finished, reading goes on: closing with bytes unread would discard those unsent.
        while (try_send(self->local_, frame, {}) == Delivery::would_block) {
          co_await self->watch_.async_wait(asio::posix::descriptor_base::wait_write, asio::use_awaitable);
        }
      }
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the channel's owner sees the end
    }
    shutdown(self->local_.get(), SHUT_RDWR);
  }

  static Task<> outward(std::shared_ptr<Bridge> self) {
    Message frame;
    for (Delivery delivery{}; (delivery = try_receive(self->local_, frame)) != Delivery::closed;) {
      if (delivery == Delivery::done) {
        co_await self->connection_->write(encode_length(frame.bytes.size()) + frame.bytes);
      } else {
        co_await self->watch_.async_wait(asio::posix::descriptor_base::wait_read, asio::use_awaitable);
      }
    }
    self->connection_->shut(SHUT_WR);
  }

 private:
  std::shared_ptr<TcpConnection> connection_;
  FileDescriptor local_;
  asio::posix::stream_descriptor watch_;
  std::shared_ptr<void> busy_;
};

}  // namespace symra::detail::bootstrap
