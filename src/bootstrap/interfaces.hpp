// This host's network interfaces. Addresses are numeric text, such as "10.0.0.1" or "fd00::1".
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace symra::detail::bootstrap {

inline constexpr std::string_view kLoopbackInterface = "lo";

/// The addresses of a name or of an address in any spelling, in a fixed order with IPv4 first.
std::vector<std::string> resolve(const std::string& host);

bool is_loopback(std::string_view address);

/// Empty if the address is not this host's.
std::string interface_of(std::string_view address);

/// Whether `name` has the form "eth0", "eth0:inet4" or "eth0:inet6" and this host has that interface.
bool is_interface(std::string_view name);

/// An address of such an interface. If `name` is empty: of the one that has the default route, or else of the
/// first that leads anywhere, or else loopback.
std::string address_on(std::string_view name);

/// A port that is free now, and that the system does not hand out by itself.
std::uint16_t pick_port(const std::string& address);

/// "10.0.0.1:80" or "[fd00::1]:80"
std::string with_port(std::string_view host, std::uint16_t port);

}  // namespace symra::detail::bootstrap
