#include "perf/sweep.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <numeric>

#include "base/module.hpp"
#include "perf/kernels.hpp"
#include "perf/measure.hpp"
#include "perf/sizes.hpp"
#include "symra/error.hpp"
#include "symra/info.hpp"
#include "symra/instance.hpp"
#include "symra/names.hpp"

namespace symra::perf {
namespace {

/// Enough calls to hide the clock, the launch and synchronisation of a stream, or the filling of a link.
std::size_t default_calls(const Traits& traits, Mode mode, Device device, std::size_t bytes) {
  if (mode == Mode::blocking && !traits.pair) return traits.repeats ? traits.most_calls : 1;
  // A pair's calls do not share their data, and a CPU's caches would hold more of it at some sizes than
  // others.
  const std::size_t on_cpu = traits.pair ? 4UL << 20 : 16UL << 20;
  const std::size_t bytes_per_round = device == Device::cuda ? 2UL << 30 : on_cpu;
  return std::clamp<std::size_t>(bytes_per_round / std::max<std::size_t>(bytes, 1), 1, traits.most_calls);
}

Case case_of(const Sweep& sweep, const Series& series, Device device, std::size_t bytes) {
  const Traits& traits = series.operation->traits;
  const Mode usual_mode = device == Device::cuda ? Mode::graph : Mode::blocking;
  const Mode mode = traits.streams ? sweep.mode.value_or(usual_mode) : Mode::blocking;
  return {.bytes = bytes,
          .type = sweep.type,
          .op = traits.reduces ? sweep.op : ReduceOp::sum,
          .buffers = sweep.buffers,
          .in_place = traits.in_place && sweep.in_place,
          .mode = mode,
          .calls = sweep.calls.value_or(default_calls(traits, mode, device, bytes)),
          .path = series.path};
}

std::vector<std::size_t> sizes_of(const Sweep& sweep, const Traits& traits) {
  if (!traits.arrays) return {0};
  return sweep.sizes.empty() ? parse_sizes(traits.sizes) : sweep.sizes;
}

Algorithm algorithm_in_force(const Sweep& sweep) {
  if (sweep.algorithm) return *sweep.algorithm;
  for (const SettingInfo& setting : list_settings()) {
    if (setting.name == "SYMRA_ALGORITHM" && !setting.value.empty()) return parse<Algorithm>(setting.value);
  }
  return Algorithm::automatic;
}

Result run_case(const Instance& instance, const Operation& operation, const Case& what,
                const Budget& budget) {
  try {
    Result result = measure(instance, *operation.make(instance, what), what, budget);
    result.divide_times(operation.traits.legs);
    return result;
  } catch (const WrongResult& error) {
    throw WrongResult(fmt::format("PE {}: {} of {}: wrong result: {}", instance.pe(), operation.name,
                                  format_bytes(what.bytes), error.what()));
  }
}

/// A kernel has no Route::measured(), so each link is timed alone, with an equal share of the blocks.
std::vector<double> measure_ratio(const Instance& instance, const Operation& operation, const Case& what) {
  constexpr Budget kBriefly{0, 3, 3};
  Case alone = what;
  alone.path.blocks /= static_cast<int>(what.path.links.size());
  std::vector<double> speeds;
  for (const Link link : what.path.links) {
    alone.path.links = {link};
    speeds.push_back(1 / run_case(instance, operation, alone, kBriefly).median_seconds);
  }
  const double total = std::accumulate(speeds.begin(), speeds.end(), 0.0);
  for (double& speed : speeds) speed /= total;
  return speeds;
}

/// Route::measured() takes every link that reaches the peer, whichever the command line has named.
std::vector<Link> links_reaching(const Instance& instance, int pe) {
  std::vector<Link> links = {Link::mapped, Link::copy};
  if (instance.reaches(pe, Link::network)) links.push_back(Link::network);
  return links;
}

void run_series(const Instance& instance, const Sweep& sweep, const Series& series,
                std::optional<Report>& report) {
  const Operation& operation = *series.operation;
  for (const std::size_t bytes : sizes_of(sweep, operation.traits)) {
    Case what = case_of(sweep, series, instance.device(), bytes);
    if (operation.traits.links == LinkUse::stripe && what.path.ratio.empty()) {
      if (what.path.origin == Origin::kernel) {
        what.path.ratio = measure_ratio(instance, operation, what);
      } else {
        what.path.links = links_reaching(instance, what.path.peer);
      }
    }
    const Result result = run_case(instance, operation, what, sweep.budget);
    if (report)
      report->add(
          {&operation, instance.device(), instance.pe_count(), algorithm_in_force(sweep), what, result});
  }
}

Placement find_placement(const Instance& instance) {
  Placement placement{instance.device(), std::vector<int>(instance.pe_count())};
  const int first_on_host = instance.host_team().pe_of(0);
  const auto hosts = instance.allocate_local<int>(placement.hosts.size());
  instance.copy(&hosts[instance.pe()], &first_on_host, 1);
  instance.world().all_gather(hosts.data(), &hosts[instance.pe()], 1);
  instance.copy(placement.hosts.data(), hosts.data(), hosts.size());
  return placement;
}

struct Schedule {
  std::vector<Series> series;
  std::string left_out;  ///< What cannot run, and why.
};

Schedule schedule_of(const Sweep& sweep, const Placement& placement) {
  Schedule schedule;
  std::map<std::string, std::vector<std::string>> by_obstacle;
  for (const Operation* operation : sweep.operations) {
    for (const Series& series : plan(*operation, sweep.path_options, placement)) {
      if (series.obstacle.empty()) {
        schedule.series.push_back(series);
      } else {
        by_obstacle[series.obstacle].push_back(std::string(operation->name) +
                                               describe(operation->traits, series.path));
      }
    }
  }
  for (const auto& [obstacle, names] : by_obstacle)
    schedule.left_out += fmt::format("\n  {}\n    cause: {}", fmt::join(names, ", "), obstacle);
  return schedule;
}

}  // namespace

void run(const Sweep& sweep) {
  std::optional<Report> report;
  if (current_job().pe == 0) report.emplace(sweep.paths);
  // A CUDA instance loads the kernels that the process has when it starts.
  if (sweep.path_options.has_kernels()) detail::module<Kernels>();

  Options options{.device = sweep.device, .algorithm = sweep.algorithm};
  Instance usual(options);
  const Schedule schedule = schedule_of(sweep, find_placement(usual));
  if (report && schedule.series.empty()) {
    usual.close();  // in good order, so that the other PEs add no errors of their own
    throw Error(ErrorCode::invalid_setting, "perf cannot run:" + schedule.left_out);
  }
  if (report && !schedule.left_out.empty()) fmt::print(stderr, "symra: perf skips:{}\n", schedule.left_out);

  // A network link slows the waits of its instance, so only the series that need one inside a host get it.
  std::optional<Instance> with_network;
  options.links = LinkPolicy::all;
  for (const Series& series : schedule.series) {
    if (series.needs_network_inside_host && !with_network) with_network.emplace(options);
    run_series(series.needs_network_inside_host ? *with_network : usual, sweep, series, report);
  }
  if (report) report->save();
}

}  // namespace symra::perf
