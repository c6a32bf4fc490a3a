// A bare TCP connection on loopback, polled without blocking. Symra only numbers the PEs and passes the port.
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <cerrno>
#include <system_error>

#include "harness/messages.hpp"
#include "symra/instance.hpp"

namespace {

template <class Result>
Result checked(Result result) {
  if (result < 0 && errno != EAGAIN) throw std::system_error(errno, std::generic_category());
  return std::max<Result>(result, 0);
}

int connect_pes(const symra::Instance& instance) {
  const int own = checked(socket(AF_INET, SOCK_STREAM, 0));
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t length = sizeof address;
  if (instance.pe() == 0) {
    checked(bind(own, generic, length));
    checked(listen(own, 1));
    checked(getsockname(own, generic, &length));
  }
  instance.world().broadcast(&address, &address, 1, 0);
  if (instance.pe() != 0) checked(connect(own, generic, length));
  const int connection = instance.pe() == 0 ? checked(accept(own, nullptr, nullptr)) : own;
  const int on = 1;
  checked(setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on));
  return connection;
}

struct Socket {
  int connection;
  std::vector<std::uint64_t> words;

  std::uint64_t* inbox() { return words.data(); }
  void send(const std::uint64_t* source, std::size_t count) const {
    for (std::size_t done = 0; done < 8 * count;)
      done += checked(
          ::send(connection, reinterpret_cast<const char*>(source) + done, (8 * count) - done, MSG_DONTWAIT));
  }
  void receive(std::size_t count) {
    for (std::size_t done = 0; done < 8 * count;)
      done += checked(
          recv(connection, reinterpret_cast<char*>(inbox()) + done, (8 * count) - done, MSG_DONTWAIT));
  }
};

}  // namespace

int main(int argc, char** argv) {
  using namespace symra::bench;
  const symra::Instance instance({.device = symra::Device::cpu});
  Harness harness(argc, argv, instance.pe(), instance.pe_count());
  Socket library{connect_pes(instance), std::vector<std::uint64_t>(longest_message(harness))};
  time_messages(harness, library);
}
