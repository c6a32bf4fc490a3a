#include "bootstrap/job.hpp"

#include <fmt/format.h>
#include <netdb.h>
#include <sys/random.h>
#include <unistd.h>

#include <cerrno>
#include <numeric>
#include <set>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "bootstrap/local_socket.hpp"

namespace symra {
namespace detail {
namespace {

constexpr std::string_view kUniqueIdScheme = "symra://";
constexpr std::size_t kHalfIdDigits = 32;  // a unique id is a public name followed by a secret
constexpr std::size_t kMaxSecretBytes = 1024;

bool is_local(const addrinfo& entry) {
  // Binding succeeds only for this host's addresses. The socket never listens, so nothing is exposed.
  const FileDescriptor probe(socket(entry.ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  return probe && bind(probe.get(), entry.ai_addr, entry.ai_addrlen) == 0;
}

/// One spelling for every name of the same local address.
std::string canonical_host(const std::string& host) {
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), nullptr, nullptr, &found)) {
    fail(ErrorCode::rendezvous, "cannot resolve the job's host \"{}\": {}", host, gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);
  std::set<std::pair<int, std::string>> local;  // IPv4 sorts first
  for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
    char text[NI_MAXHOST];
    if (is_local(*entry) &&
        getnameinfo(entry->ai_addr, entry->ai_addrlen, text, sizeof text, nullptr, 0, NI_NUMERICHOST) == 0) {
      local.emplace(entry->ai_family, text);
    }
  }
  if (local.empty()) {
    fail(ErrorCode::unsupported, "\"{}\" is not this host, and this version runs a job on one host only",
         host);
  }
  return local.begin()->second;
}

std::string tcp_name(std::string_view host_and_port) {
  const std::size_t colon = host_and_port.rfind(':');
  const auto port = colon == std::string_view::npos
                        ? std::nullopt
                        : parse_quantity<std::uint16_t>(host_and_port.substr(colon + 1));
  if (!port || !port->unit.empty() || port->number == 0) {
    fail(ErrorCode::invalid_setting, "the job address \"tcp://{}\" needs a port from 1 to 65535",
         host_and_port);
  }
  std::string_view host = host_and_port.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  return fmt::format("{}:{}", canonical_host(std::string(host)), port->number);
}

std::vector<int> checked_members(const Job& job, std::vector<int> members) {
  if (job.pe < 0 || job.pe >= job.pe_count) {
    fail(ErrorCode::invalid_setting, "PE {} is out of range for a job of {} PEs", job.pe, job.pe_count);
  }
  const std::size_t size = members.empty() ? job.pe_count : members.size();
  if (size > kMaxPes)
    fail(ErrorCode::limit_exceeded, "an instance holds at most {} PEs, not {}", kMaxPes, size);
  if (members.empty()) {
    members.resize(size);
    std::iota(members.begin(), members.end(), 0);
  }
  std::set<int> seen;
  for (const int member : members) {
    if (member < 0 || member >= job.pe_count) {
      fail(ErrorCode::invalid_argument, "member {} is out of range for a job of {} PEs", member,
           job.pe_count);
    }
    if (!seen.insert(member).second) fail(ErrorCode::invalid_argument, "member {} is listed twice", member);
  }
  if (!seen.contains(job.pe)) {
    fail(ErrorCode::invalid_argument, "this PE is not a member of {{{}}}", fmt::join(members, ", "));
  }
  return members;
}

}  // namespace

JobAddress::JobAddress(const std::string& address, const std::string& configured_secret) {
  const std::string lower = to_lower(trim(address));
  std::string name;
  if (lower.starts_with(kUniqueIdScheme) && lower.size() == kUniqueIdScheme.size() + (2 * kHalfIdDigits)) {
    name = lower.substr(kUniqueIdScheme.size(), kHalfIdDigits);
    secret = lower.substr(kUniqueIdScheme.size() + kHalfIdDigits);
  } else if (lower.starts_with("tcp://") || lower.starts_with("tcp6://")) {
    name = tcp_name(std::string_view(lower).substr(lower.find("//") + 2));
    secret = configured_secret;
  } else {
    fail(ErrorCode::invalid_setting,
         "the job address (SYMRA_JOB) is {}; it must be tcp://host:port or a unique id",
         lower.empty() ? "missing" : "malformed");
  }
  if (secret.size() > kMaxSecretBytes) {
    fail(ErrorCode::invalid_setting, "SYMRA_SECRET is longer than {} bytes", kMaxSecretBytes);
  }
  socket_prefix = fmt::format("symra/{}/{}/", geteuid(), name);
}

std::string JobAddress::exit_notice(int job_pe) const {
  return fmt::format("{}exit{}", socket_prefix, job_pe);
}

Membership::Membership(const Settings& settings, const Options& options)
    : job_pes(checked_members(settings.job, options.members)) {
  pe = static_cast<int>(std::ranges::find(job_pes, settings.job.pe) - job_pes.begin());
  if (size() == 1) return;
  address = JobAddress(settings.job.address, settings.secret);
  // The whole job has one name whatever its size, so that PEs that disagree on the size meet and are told.
  const bool whole_job = size() == settings.job.pe_count && std::ranges::is_sorted(job_pes);
  const std::string members = whole_job ? "" : fmt::to_string(fmt::join(job_pes, ","));
  socket_name =
      fmt::format("{}{:x}", address.socket_prefix, std::hash<std::string>{}(members + "/" + options.name));
}

}  // namespace detail

std::string make_unique_id(std::string_view /*where*/) {
  unsigned char random[detail::kHalfIdDigits];
  detail::check_errno(getrandom(random, sizeof random, 0), "get random bytes");
  return fmt::format("{}{:02x}", detail::kUniqueIdScheme, fmt::join(random, ""));
}

ExitNotice::ExitNotice(const Job& job)
    : socket_(std::make_shared<detail::FileDescriptor>(
          detail::listen_at(detail::JobAddress(job.address, {}).exit_notice(job.pe)))) {}

}  // namespace symra
