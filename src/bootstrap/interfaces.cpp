#include "bootstrap/interfaces.hpp"

#include <fmt/format.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <memory>
#include <random>
#include <set>

#include "base/fail.hpp"
#include "base/posix.hpp"

namespace symra::detail::bootstrap {
namespace {

struct LocalAddress {
  std::string interface;
  int family;
  std::string text;
};

std::string numeric_text(const sockaddr& address) {
  char text[NI_MAXHOST] = "";
  const socklen_t length = address.sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
  getnameinfo(&address, length, text, sizeof text, nullptr, 0, NI_NUMERICHOST);
  return text;
}

/// Those of the interfaces that are up, with IPv4 first.
std::vector<LocalAddress> local_addresses() {
  ifaddrs* first = nullptr;
  check_errno(getifaddrs(&first), "list the network interfaces");
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner(first, freeifaddrs);
  std::vector<LocalAddress> addresses;
  for (const int family : {AF_INET, AF_INET6}) {
    for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
      if (entry->ifa_addr != nullptr && entry->ifa_addr->sa_family == family &&
          (entry->ifa_flags & IFF_UP) != 0) {
        addresses.push_back({entry->ifa_name, family, numeric_text(*entry->ifa_addr)});
      }
    }
  }
  return addresses;
}

std::string default_route_interface() {
  std::ifstream routes("/proc/thread-self/net/route");
  for (std::string interface, target, rest; routes >> interface >> target && std::getline(routes, rest);) {
    if (target == "00000000") return interface;
  }
  return {};
}

std::pair<std::string, int> split_family(std::string_view name) {
  const int family = name.ends_with(":inet4") ? AF_INET : name.ends_with(":inet6") ? AF_INET6 : AF_UNSPEC;
  return {std::string(family == AF_UNSPEC ? name : name.substr(0, name.rfind(':'))), family};
}

auto look_up(const std::string& host, const char* port) {
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), port, nullptr, &found)) {
    fail(ErrorCode::rendezvous, "cannot resolve the host \"{}\": {}", host, gai_strerror(error));
  }
  return std::unique_ptr<addrinfo, decltype(&freeaddrinfo)>(found, freeaddrinfo);
}

}  // namespace

std::vector<std::string> resolve(const std::string& host) {
  const auto found = look_up(host, nullptr);
  std::set<std::pair<int, std::string>> sorted;
  for (const addrinfo* entry = found.get(); entry != nullptr; entry = entry->ai_next) {
    sorted.emplace(entry->ai_family, numeric_text(*entry->ai_addr));
  }
  std::vector<std::string> addresses;
  addresses.reserve(sorted.size());
  for (const auto& [family, text] : sorted) addresses.push_back(text);
  return addresses;
}

bool is_loopback(std::string_view address) { return address.starts_with("127.") || address == "::1"; }

std::string interface_of(std::string_view address) {
  const std::vector<LocalAddress> addresses = local_addresses();
  const auto found = std::ranges::find(addresses, address, &LocalAddress::text);
  // A second address of eth0 is listed under a label such as "eth0:1".
  return found == addresses.end() ? "" : found->interface.substr(0, found->interface.find(':'));
}

bool is_interface(std::string_view name) { return if_nametoindex(split_family(name).first.c_str()) != 0; }

std::string address_on(std::string_view name) {
  std::vector<LocalAddress> addresses = local_addresses();
  // A link-local address needs an interface's name beside it, which other hosts do not share.
  std::erase_if(addresses, [](const LocalAddress& address) { return address.text.starts_with("fe80:"); });
  const auto [wanted, family] = split_family(name.empty() ? default_route_interface() : name);
  std::set<std::string> choices;
  for (const LocalAddress& address : addresses) {
    if (address.interface == wanted && (family == AF_UNSPEC || family == address.family)) return address.text;
    choices.insert(address.interface);
  }
  if (!name.empty()) {
    fail(ErrorCode::invalid_setting, "this host has no address on the network interface \"{}\"; it has {}",
         name, fmt::join(choices, ", "));
  }
  const auto outward = std::ranges::find_if_not(addresses, is_loopback, &LocalAddress::text);
  return outward == addresses.end() ? "127.0.0.1" : outward->text;
}

std::uint16_t pick_port(const std::string& address) {
  std::random_device random;
  std::uniform_int_distribution<std::uint16_t> ports(20'000, 29'000);
  for (int attempt = 0; attempt < 1000; ++attempt) {
    const std::uint16_t port = ports(random);
    const auto place = look_up(address, std::to_string(port).c_str());
    const FileDescriptor probe(
        check_errno(socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0), "create a socket"));
    if (bind(probe.get(), place->ai_addr, place->ai_addrlen) == 0) return port;
    if (errno != EADDRINUSE) break;
  }
  fail_errno(fmt::format("find a free port at {} on this host", address));
}

std::string with_port(std::string_view host, std::uint16_t port) {
  return host.find(':') == std::string_view::npos ? fmt::format("{}:{}", host, port)
                                                  : fmt::format("[{}]:{}", host, port);
}

}  // namespace symra::detail::bootstrap
