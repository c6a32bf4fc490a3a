#include "bootstrap/gateway.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "bootstrap/secret.hpp"

namespace symra::detail::bootstrap {

Protection protection_of(const Tls& tls) {
  if (tls.enabled == false) return Protection::none;
  const bool any =
      !(tls.ca.empty() && tls.certificate.empty() && tls.key.empty() && tls.revocation_list.empty());
  return any ? Protection::certificates : Protection::secret;
}

GatewayPlan plan_gateway(const JobAddress& address, std::uint64_t label, const Membership& membership,
                         const Settings& settings) {
  GatewayPlan plan;
  for (const NamedHost& host : address.hosts) {
    plan.own_addresses = host.own_addresses(settings.interface);
    if (!plan.own_addresses.empty()) break;
    plan.parents.push_back(host);
  }
  plan.needs_first_parent = std::ranges::count(membership.job_pes, address.first_hosts_pe) > 0;
  plan.port = address.port;
  plan.greeting = {protection_of(settings.tls), label};
  plan.tls = settings.tls;
  plan.secret = address.secret;
  plan.secret_advice =
      address.is_unique_id ? "give every PE the same unique id" : "set the same SYMRA_SECRET on every host";
  if (plan.secret.empty() && plan.greeting.protection == Protection::secret) {
    const UserSecret users;
    plan.secret = users.text;
    plan.secret_advice += fmt::format(", or copy {} to each", users.path);
  }
  return plan;
}

}  // namespace symra::detail::bootstrap
