#include "perf/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "symra/info.hpp"
#include "symra/names.hpp"

namespace symra::perf {
namespace {

using Links = std::vector<Link>;

constexpr int kUsualCudaBlocks = 32;

bool has(const Links& links, Link link) { return std::ranges::find(links, link) != links.end(); }

/// The named links, made up to two with the first that `origin` has.
Links at_least_two(const PathOptions& options, Origin origin) {
  Links links;
  for (const std::optional<Link> link : options.links) {
    if (link) links.push_back(*link);
  }
  if (links.size() < 2 && !has(links, Link::mapped)) links.insert(links.begin(), Link::mapped);
  if (links.size() < 2) links.push_back(origin == Origin::host ? Link::copy : Link::network);
  return links;
}

/// An empty set stands for calls that name no link.
std::vector<Links> link_sets(LinkUse use, const PathOptions& options, Origin origin) {
  std::vector<Links> sets;
  if (use == LinkUse::one) {
    for (const std::optional<Link> link : options.links) sets.push_back(link ? Links{*link} : Links{});
  } else if (use == LinkUse::two) {
    const Links links = at_least_two(options, origin);
    for (auto first = links.begin(); first != links.end(); ++first) {
      for (auto second = first + 1; second != links.end(); ++second) sets.push_back({*first, *second});
    }
  } else if (use == LinkUse::stripe) {
    Links links = at_least_two(options, origin);
    if (origin == Origin::kernel && links.size() > 2 && options.ratio.empty()) std::erase(links, Link::copy);
    sets.push_back(links);
  }
  if (sets.empty()) sets.emplace_back();
  return sets;
}

bool needs_one_host(const Links& links) { return has(links, Link::mapped) || has(links, Link::copy); }

/// The first PE that `links` are meant for, or else PE 1.
int usual_peer(const Links& links, const std::vector<int>& hosts) {
  const auto fits = [&](int host) { return links.empty() || (host == hosts[0]) == needs_one_host(links); };
  const auto found = std::find_if(hosts.begin() + 1, hosts.end(), fits);
  return found == hosts.end() ? 1 : static_cast<int>(found - hosts.begin());
}

int usual_blocks(const Traits& traits, const Links& links, Device device) {
  if (device == Device::cuda && traits.fills_link) return kUsualCudaBlocks;
  return std::max(static_cast<int>(links.size()), 1);
}

std::string find_obstacle(const Traits& traits, const Path& path, const std::vector<int>& hosts) {
  if (!traits.pair && path.links.empty()) return "";
  if (path.origin == Origin::kernel && has(path.links, Link::copy))
    return "a kernel has the mapped and network links; only host calls and streams have the copy link";
  if (!path.ratio.empty() && path.ratio.size() != path.links.size())
    return fmt::format("--ratio has {} shares for {} links", path.ratio.size(), path.links.size());
  if (path.blocks < std::ssize(path.links) && path.origin == Origin::kernel)
    return "--blocks must give each link a block";
  if (hosts.size() < 2) return "it needs two PEs, which -n 2 starts";
  if (path.peer >= std::ssize(hosts))
    return fmt::format("there is no PE {}: the job has {} PEs", path.peer, hosts.size());

  for (int pe = 1; pe < std::ssize(hosts) && needs_one_host(path.links); ++pe) {
    if (hosts[pe] != hosts[0] && (!traits.pair || pe == path.peer))
      return fmt::format("only the network link reaches PE {} from PE 0", pe);
  }
  if (has(path.links, Link::network)) {
    const FeatureInfo network = list_links().at(static_cast<std::size_t>(Link::network));
    if (!network.available) return "there is no network link: " + network.details;
  }
  return "";
}

Series series_of(const Operation& operation, Links links, Origin origin, const PathOptions& options,
                 const Placement& placement) {
  const Traits& traits = operation.traits;
  const std::vector<int>& hosts = placement.hosts;
  Series series{&operation, {.links = std::move(links), .origin = origin}};
  Path& path = series.path;
  path.is_named = !path.links.empty();
  if (traits.links == LinkUse::two) path.ratio = {1, 1};
  if (traits.links == LinkUse::stripe) path.ratio = options.ratio;
  if (traits.pair) {
    path.peer = options.peer.value_or(usual_peer(path.links, hosts));
    path.blocks = options.blocks.value_or(usual_blocks(traits, path.links, placement.device));
  }
  series.obstacle = find_obstacle(traits, path, hosts);
  if (!series.obstacle.empty()) return series;

  const bool stays_on_a_host =
      traits.pair ? hosts[path.peer] == hosts[0] : std::set(hosts.begin(), hosts.end()).size() < hosts.size();
  series.needs_network_inside_host = stays_on_a_host && has(path.links, Link::network);
  if (traits.pair && !path.is_named) path.links = {stays_on_a_host ? Link::mapped : Link::network};
  return series;
}

}  // namespace

std::vector<Series> plan(const Operation& operation, const PathOptions& options, const Placement& placement) {
  const bool has_origins = operation.traits.pair && !options.origins.empty();
  std::vector<Series> all;
  for (const Origin origin : has_origins ? options.origins : std::vector{Origin::host}) {
    for (const Links& links : link_sets(operation.traits.links, options, origin))
      all.push_back(series_of(operation, links, origin, options, placement));
  }
  return all;
}

}  // namespace symra::perf
