#include "bootstrap/address.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "base/fail.hpp"
#include "base/settings.hpp"
#include "base/text.hpp"
#include "bootstrap/interfaces.hpp"
#include "bootstrap/local_socket.hpp"
#include "bootstrap/secret.hpp"

namespace symra {
namespace detail::bootstrap {
namespace {

// A unique id is the scheme, a public name, a secret and, unless the job stays on one host, "@address:port".
constexpr std::string_view kUniqueIdScheme = "symra://";
constexpr std::size_t kHalfIdDigits = 32;
constexpr std::size_t kLocalIdLength = kUniqueIdScheme.size() + (2 * kHalfIdDigits);
static_assert(kLocalIdLength + std::string_view("@[1111:2222:3333:4444:5555:6666:7777:8888]:65535").size() <=
              kMaxUniqueIdLength);

std::string without_brackets(std::string_view host) {
  host = trim(host);
  return std::string(host.starts_with('[') && host.ends_with(']') ? host.substr(1, host.size() - 2) : host);
}

std::pair<std::string_view, std::uint16_t> split_port(std::string_view text) {
  if (text.ends_with('/')) text.remove_suffix(1);
  const std::size_t colon = text.rfind(':');
  const auto port =
      colon == std::string_view::npos ? std::nullopt : parse_quantity<std::uint16_t>(text.substr(colon + 1));
  if (!port || !port->unit.empty() || port->number == 0) {
    fail(ErrorCode::invalid_setting, "the address \"{}\" needs a port from 1 to 65535", text);
  }
  return {text.substr(0, colon), port->number};
}

/// Whether a host that is called so can have no others beside it.
bool is_spelt_as_loopback(const std::string& name, const std::vector<std::string>& addresses) {
  const bool numeric = name.find(':') != std::string::npos || name.starts_with("127.");
  return is_loopback(addresses.front()) && (numeric || name.find("localhost") != std::string::npos);
}

/// Fills in the hosts and the port, and returns one spelling for all the ways to write them.
std::string add_hosts(JobAddress& address, std::string_view hosts_and_port) {
  const auto [list, port] = split_port(hosts_and_port);
  address.port = port;
  std::string canonical = std::to_string(port);
  for (const std::string_view item : split(list, ',')) {
    const std::string name = without_brackets(item);
    if (name.empty())
      fail(ErrorCode::invalid_setting, "a host is missing in the address \"{}\"", hosts_and_port);
    std::vector<std::string> addresses = resolve(name);
    canonical += "," + addresses.front();
    if (!is_spelt_as_loopback(name, addresses))
      address.hosts.push_back({with_port(name, port), std::move(addresses)});
  }
  return canonical;
}

/// "address:port", or nothing for loopback.
std::string choose_endpoint(std::string_view where) {
  const std::string default_interface = where == kLoopbackInterface ? "" : parse_settings({}).interface;
  if (where.empty()) where = default_interface;
  if (where == kLoopbackInterface) return {};
  NamedHost host;
  std::uint16_t port = 0;
  if (where.empty() || where == default_interface || is_interface(where)) {
    host.addresses = {address_on(where)};
    if (is_loopback(host.addresses.front())) return {};
  } else {
    if (std::ranges::count(where, ':') == 1 || where.find("]:") != std::string_view::npos) {
      std::tie(where, port) = split_port(where);
    }
    host.name = without_brackets(where);
    host.addresses = resolve(host.name);
    if (is_spelt_as_loopback(host.name, host.addresses)) return {};
  }
  const std::vector<std::string> own = host.own_addresses(default_interface);
  if (own.empty()) fail(ErrorCode::invalid_argument, "\"{}\" is not this host", where);
  if (own.front().find('%') != std::string::npos) {
    fail(ErrorCode::invalid_argument, "\"{}\" is link-local, so other hosts would spell it differently",
         where);
  }
  return with_port(own.front(), port != 0 ? port : pick_port(own.front()));
}

}  // namespace

std::vector<std::string> NamedHost::own_addresses(std::string_view interface) const {
  std::vector<std::string> own;
  bool vaguely_this_host = false;
  for (const std::string& address : addresses) {
    // Debian resolves a host's own name to loopback there, and to its real address elsewhere.
    if (is_loopback(address) || address == "0.0.0.0" || address == "::") {
      vaguely_this_host = true;
    } else if (!interface_of(address).empty()) {
      own.push_back(address);
    }
  }
  if (own.empty() && vaguely_this_host) own.push_back(address_on(interface));
  return own;
}

JobAddress JobAddress::parse(std::string_view text, const std::string& configured_secret) {
  const std::string lower = to_lower(trim(text));
  JobAddress address;
  if (lower.starts_with(kUniqueIdScheme) && std::min(lower.find('@'), lower.size()) == kLocalIdLength) {
    address.is_unique_id = true;
    address.local_name = address.global_name = lower.substr(kUniqueIdScheme.size(), kHalfIdDigits);
    address.secret = lower.substr(kUniqueIdScheme.size() + kHalfIdDigits, kHalfIdDigits);
    if (lower.size() > kLocalIdLength) add_hosts(address, std::string_view(lower).substr(kLocalIdLength + 1));
  } else if (lower.starts_with("tcp://") || lower.starts_with("tcp6://")) {
    const std::string canonical = add_hosts(address, std::string_view(lower).substr(lower.find("//") + 2));
    address.local_name = fmt::format("{:x}", hash_name(canonical));
    address.global_name = std::to_string(address.port);
    address.secret = configured_secret;
  } else {
    fail(ErrorCode::invalid_setting,
         "the job address (SYMRA_JOB) is {}; it must be tcp://host:port or a unique id",
         lower.empty() ? "missing" : "malformed");
  }
  return address;
}

JobAddress JobAddress::on_this_host(std::string_view name, const std::string& secret) {
  JobAddress address;
  address.local_name = fmt::format("{:x}", hash_name(name));
  address.secret = secret;
  return address;
}

std::string JobAddress::socket_name(std::string_view purpose) const {
  return fmt::format("symra/{}/{}/{}", geteuid(), local_name, purpose);
}

std::string JobAddress::exit_notice(int job_pe) const { return socket_name(fmt::format("exit{}", job_pe)); }

std::uint64_t hash_name(std::string_view name) {
  std::uint64_t hash = 0xcbf29ce484222325;  // FNV-1a
  for (const unsigned char byte : name) hash = (hash ^ byte) * 0x100000001b3;
  return hash;
}

}  // namespace detail::bootstrap

namespace bootstrap = detail::bootstrap;

std::string make_unique_id(std::string_view where) {
  const std::string endpoint = bootstrap::choose_endpoint(detail::trim(where));
  return fmt::format("{}{}{}{}", bootstrap::kUniqueIdScheme,
                     bootstrap::random_digits(2 * bootstrap::kHalfIdDigits), endpoint.empty() ? "" : "@",
                     endpoint);
}

ExitNotice::ExitNotice(const Job& job)
    : socket_(std::make_shared<detail::FileDescriptor>(
          detail::listen_at(bootstrap::JobAddress::parse(job.address, {}).exit_notice(job.pe)))) {}

}  // namespace symra
