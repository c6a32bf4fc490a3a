#include "bootstrap/local_socket.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "base/fail.hpp"

namespace symra::detail {
namespace {

constexpr int kSocketFlags = SOCK_CLOEXEC | SOCK_NONBLOCK;

class Address {
 public:
  explicit Address(std::string_view name) {
    address_.sun_family = AF_UNIX;
    length_ =
        offsetof(sockaddr_un, sun_path) + 1 + name.copy(address_.sun_path + 1, sizeof address_.sun_path - 1);
  }

  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }
  [[nodiscard]] socklen_t length() const { return length_; }

 private:
  sockaddr_un address_{};
  socklen_t length_;
};

/// A message header with room for the descriptors.
struct Envelope {
  Envelope(void* bytes, std::size_t size) : data{bytes, size} {
    header.msg_iov = &data;
    header.msg_iovlen = 1;
    header.msg_control = control;
    header.msg_controllen = sizeof control;
  }

  iovec data;
  alignas(cmsghdr) char control[CMSG_SPACE(kMaxMessageFiles * sizeof(int))]{};
  msghdr header{};
};

FileDescriptor make_socket() {
  return FileDescriptor(
      check_errno(socket(AF_UNIX, SOCK_SEQPACKET | kSocketFlags, 0), "create a Unix socket"));
}

FileDescriptor if_same_user(FileDescriptor socket) {
  ucred peer{};
  socklen_t length = sizeof peer;
  check_errno(getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &length), "identify a socket's peer");
  return peer.uid == geteuid() ? std::move(socket) : FileDescriptor();
}

}  // namespace

FileDescriptor listen_at(std::string_view name) {
  FileDescriptor socket = make_socket();
  const Address address(name);
  if (bind(socket.get(), address.get(), address.length()) != 0) {
    if (errno == EADDRINUSE) return {};
    fail_errno("name a Unix socket");
  }
  check_errno(listen(socket.get(), SOMAXCONN), "listen on a Unix socket");
  return socket;
}

FileDescriptor connect_to(std::string_view name) {
  FileDescriptor socket = make_socket();
  const Address address(name);
  if (connect(socket.get(), address.get(), address.length()) == 0) return if_same_user(std::move(socket));
  if (errno == ECONNREFUSED || errno == EAGAIN) return {};
  fail_errno("connect to a Unix socket");
}

FileDescriptor accept_from(const FileDescriptor& listener) {
  FileDescriptor socket(accept4(listener.get(), nullptr, nullptr, kSocketFlags));
  if (socket) return if_same_user(std::move(socket));
  if (errno == EAGAIN || errno == ECONNABORTED) return {};
  fail_errno("accept a connection");
}

std::pair<FileDescriptor, FileDescriptor> make_socket_pair() {
  int ends[2];
  check_errno(socketpair(AF_UNIX, SOCK_SEQPACKET | kSocketFlags, 0, ends), "create a socket pair");
  return {FileDescriptor(ends[0]), FileDescriptor(ends[1])};
}

Delivery try_send(const FileDescriptor& socket, std::string_view bytes,
                  std::span<const FileDescriptor> files) {
  Envelope envelope(const_cast<char*>(bytes.data()), std::min(bytes.size(), kMaxPacketBytes));
  cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  rights->cmsg_len = CMSG_LEN(files.size() * sizeof(int));
  for (std::size_t i = 0; i < files.size(); ++i) {
    const int fd = files[i].get();
    std::memcpy(CMSG_DATA(rights) + (i * sizeof fd), &fd, sizeof fd);
  }
  envelope.header.msg_controllen = files.empty() ? 0 : CMSG_SPACE(files.size() * sizeof(int));

  if (sendmsg(socket.get(), &envelope.header, MSG_NOSIGNAL) >= 0) return Delivery::done;
  // ETOOMANYREFS: the user has too many descriptors in flight until a receiver takes some.
  if (errno == EAGAIN || errno == ETOOMANYREFS) return Delivery::would_block;
  if (errno == EPIPE || errno == ECONNRESET) return Delivery::closed;
  fail_errno("send on a Unix socket");
}

Delivery try_receive(const FileDescriptor& socket, Message& message) {
  char bytes[kMaxPacketBytes];
  Envelope envelope(bytes, sizeof bytes);
  ssize_t size = recvmsg(socket.get(), &envelope.header, MSG_CMSG_CLOEXEC);
  // A reset is reported once, ahead of the peer's last words.
  if (size < 0 && errno == ECONNRESET) size = recvmsg(socket.get(), &envelope.header, MSG_CMSG_CLOEXEC);
  if (size < 0 && errno == EAGAIN) return Delivery::would_block;
  if (check_errno(size, "receive on a Unix socket") == 0) return Delivery::closed;

  message = {std::string(bytes, size), {}};
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header)) {
    for (std::size_t offset = 0; CMSG_LEN(offset) < rights->cmsg_len; offset += sizeof(int)) {
      int fd = -1;
      std::memcpy(&fd, CMSG_DATA(rights) + offset, sizeof fd);
      message.files.emplace_back(fd);
    }
  }
  if ((envelope.header.msg_flags & MSG_CTRUNC) != 0) {
    fail(ErrorCode::limit_exceeded, "cannot receive a peer's memory: too many open files (see ulimit -n)");
  }
  return Delivery::done;
}

}  // namespace symra::detail
