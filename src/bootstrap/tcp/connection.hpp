#pragma once

#include <netinet/tcp.h>

#include <utility>  // Asio 1.22 forgets it.

#include <asio/awaitable.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/read.hpp>
#include <asio/ssl/stream.hpp>
#include <asio/use_awaitable.hpp>
#include <asio/write.hpp>
#include <chrono>
#include <string>

namespace symra::detail::bootstrap {

template <class T = void>
using Task = asio::awaitable<T>;

/// How long another host may stay silent before it counts as unreachable.
inline constexpr std::chrono::seconds kSilenceLimit{20};

/// A TCP connection that starts in the clear and may go on under TLS. Failures are std::system_error.
class TcpConnection {
 public:
  TcpConnection(asio::ip::tcp::socket socket, asio::ssl::context& tls) : stream_(std::move(socket), tls) {}

  asio::ip::tcp::socket& socket() { return stream_.next_layer(); }

  /// Small frames leave at once, and a cut link ends the connection.
  void tune() {
    constexpr int kProbeSeconds = 5;
    const auto set = [&](int level, int option, int value) {
      setsockopt(socket().native_handle(), level, option, &value, sizeof value);
    };
    set(IPPROTO_TCP, TCP_NODELAY, 1);
    set(SOL_SOCKET, SO_KEEPALIVE, 1);
    set(IPPROTO_TCP, TCP_KEEPIDLE, kProbeSeconds);
    set(IPPROTO_TCP, TCP_KEEPINTVL, kProbeSeconds);
    set(IPPROTO_TCP, TCP_USER_TIMEOUT, std::chrono::milliseconds(kSilenceLimit).count());
  }

  Task<> start_tls(asio::ssl::stream_base::handshake_type side) {
    co_await stream_.async_handshake(side, asio::use_awaitable);
    encrypted_ = true;
    // In TLS 1.3 the client has finished before the server has judged it, so the server confirms.
    if (side == asio::ssl::stream_base::server) {
      co_await write("!");
    } else {
      co_await read(1);
    }
  }

  /// Why this side refused the other's certificate; empty if it did not.
  std::string objection() {
    const long result = SSL_get_verify_result(stream_.native_handle());
    return result == X509_V_OK ? "" : X509_verify_cert_error_string(result);
  }

  Task<std::string> read(std::size_t size) {
    std::string bytes(size, '\0');
    if (encrypted_) {
      co_await asio::async_read(stream_, asio::buffer(bytes), asio::use_awaitable);
    } else {
      co_await asio::async_read(socket(), asio::buffer(bytes), asio::use_awaitable);
    }
    co_return bytes;
  }

  Task<> write(std::string bytes) {
    if (encrypted_) {
      co_await asio::async_write(stream_, asio::buffer(bytes), asio::use_awaitable);
    } else {
      co_await asio::async_write(socket(), asio::buffer(bytes), asio::use_awaitable);
    }
  }

  /// `how` is as for shutdown(2). Operations in progress end too.
  void shut(int how) { shutdown(socket().native_handle(), how); }

 private:
  asio::ssl::stream<asio::ip::tcp::socket> stream_;
  bool encrypted_ = false;
};

}  // namespace symra::detail::bootstrap
