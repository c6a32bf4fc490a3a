// The interface of the module that speaks TCP and TLS.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/posix.hpp"
#include "bootstrap/address.hpp"
#include "bootstrap/frame.hpp"
#include "bootstrap/job.hpp"

namespace symra::detail::bootstrap {

struct GatewayPlan {
  std::vector<std::string> own_addresses;  ///< To listen at.
  std::vector<NamedHost> parents;          ///< To call, all at once.
  bool needs_first_parent = false;         ///< If so, it is a failure that it cannot be reached.
  std::uint16_t port = 0;
  Greeting greeting{};
  Tls tls;
  std::string secret;
  std::string secret_advice;  ///< What to do if the secrets differ.
};

/// Reads the user's secret, if the job needs it.
GatewayPlan plan_gateway(const JobAddress& address, std::uint64_t label, const Membership& membership,
                         const Settings& settings);

Protection protection_of(const Tls& tls);

struct GatewayEvent {
  enum class Kind : std::uint8_t {
    caller,       ///< Another host has called and proved itself.
    parent,       ///< A call was answered. The other calls have ended.
    obstacle,     ///< A call was in vain, and will be repeated.
    turned_away,  ///< A caller that knew the instance's label could not prove itself.
    failure,      ///< Calling again would not help.
  };

  Kind kind;
  std::string text;       ///< For a connection, this host's address on it.
  FileDescriptor socket;  ///< Carries the connection's frames, one to a packet.
};

/// Makes authenticated TCP connections look like Unix sockets. It works on a thread of its own, so whatever
/// strangers do holds up nobody. Close those sockets first: the destructor sends their last frames.
class Gateway {
 public:
  virtual ~Gateway() = default;

  /// Readable when there are events.
  [[nodiscard]] virtual int descriptor() const = 0;
  virtual std::vector<GatewayEvent> take_events() = 0;

  /// Calls the plan's parents until one answers.
  virtual void call() = 0;
  /// Stops listening and calling. The connections that have been taken go on.
  virtual void close_doors() = 0;
};

struct TcpModule {
  static constexpr std::string_view kName = "tcp";

  std::unique_ptr<Gateway> (*open_gateway)(GatewayPlan plan);
  /// Throws if the certificate, its key or the rest cannot be used.
  void (*check_certificates)(const Tls& tls);
};

}  // namespace symra::detail::bootstrap
