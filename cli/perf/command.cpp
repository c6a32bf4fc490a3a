#include "perf/command.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <memory>

#include "perf/sizes.hpp"
#include "perf/sweep.hpp"
#include "symra/names.hpp"
#include "tool_options.hpp"

namespace symra::cli {
namespace {

struct PerfOptions {
  perf::Sweep sweep;
  OwnJob job;
};

void add_operations(CLI::App& app, std::vector<const perf::Operation*>& chosen) {
  std::vector<std::string_view> names;
  for (const perf::Operation& operation : perf::operations()) names.push_back(operation.name);
  names.insert(names.end(), {"links", "all"});
  const auto choose = [names, &chosen](const std::string& text) {
    const std::string_view name = names[parse_choice(text, names)];
    for (const perf::Operation& operation : perf::operations()) {
      if (name == operation.name || name == "all" || (name == "links" && operation.traits.pair))
        chosen.push_back(&operation);
    }
  };
  add_parsed(app, "operation", fmt::format("Any of {}", fmt::join(names, ", ")), choose)
      ->expected(1, -1)
      ->allow_extra_args()
      ->default_str("allreduce");
}

void add_what_options(CLI::App& app, perf::Sweep& sweep) {
  add_operations(app, sweep.operations);
  add_parsed(app, "--sizes", "Bytes in the larger buffer: a list of SIZE and MIN:MAX[:FACTOR]",
             [&sweep](const std::string& text) { sweep.sizes = perf::parse_sizes(text); })
      ->type_name("LIST")
      ->default_str(std::string(perf::Traits{}.sizes));
  add_choice<Device>(app, "--device", sweep.device, "Overrides SYMRA_DEVICE");
  add_choice<DataType>(app, "--dtype", sweep.type, "The elements' type")->default_str("f32");
  add_choice<ReduceOp>(app, "--op", sweep.op, "The reduction")->default_str("sum");
  add_choice<perf::Buffers>(app, "--buffers", sweep.buffers, "Where the data is")->default_str("symmetric");
  app.add_flag("--in-place", sweep.in_place, "Let a collective's input and output share a buffer");
  add_choice<Algorithm>(app, "--algorithm", sweep.algorithm, "Overrides SYMRA_ALGORITHM");
}

template <class T>
void add_once(std::vector<T>& list, const std::type_identity_t<T>& item) {
  if (std::ranges::find(list, item) == list.end()) list.push_back(item);
}

void add_path_options(CLI::App& app, perf::PathOptions& options) {
  const auto as_list = [](CLI::Option* option) {
    return option->type_name("LIST")->delimiter(',')->take_all();
  };
  const std::span<const std::string_view> links = names_of(Link{});
  std::vector<std::string_view> names(links.begin(), links.end());
  names.insert(names.end(), {"auto", "all"});
  const auto choose_links = [links, names, &options](const std::string& text) {
    const std::string_view name = names[parse_choice(text, names)];
    if (name == "auto") add_once(options.links, std::nullopt);
    for (const std::string_view link : links) {
      if (name == link || name == "all") add_once(options.links, parse<Link>(link));
    }
  };
  as_list(
      add_parsed(app, "--link", fmt::format("The links to name: {}", fmt::join(names, ", ")), choose_links))
      ->default_str("auto");
  as_list(add_parsed(app, "--from", "Who makes the calls: host, kernel", [&options](const std::string& text) {
    add_once(options.origins, parse<perf::Origin>(text));
  }))->default_str("host");
  add_parsed(app, "--ratio", "The links' shares of a stripe, such as 3:2",
             [&options](const std::string& text) { options.ratio = perf::parse_ratio(text); })
      ->type_name("SHARES")
      ->default_str("measured");
  app.add_option_function<int>(
         "--blocks", [&options](int blocks) { options.blocks = blocks; }, "The kernel's blocks")
      ->check(CLI::Range(1, 1 << 16));
  app.add_option_function<int>(
         "--peer", [&options](int peer) { options.peer = peer; }, "The PE at the far end of PE 0's links")
      ->check(CLI::Range(1, kMaxPes - 1));
}

/// Figures must not pass for those of a path that none of them took.
void check_path_options(const CLI::App& app, const perf::Sweep& sweep) {
  const auto check = [&](const char* option, bool (*takes_it)(const perf::Traits&)) {
    const auto applies = [&](const perf::Operation* operation) { return takes_it(operation->traits); };
    if (app.count(option) == 0 || std::ranges::any_of(sweep.operations, applies)) return;
    std::vector<std::string_view> names;
    for (const perf::Operation& operation : perf::operations()) {
      if (applies(&operation)) names.push_back(operation.name);
    }
    throw CLI::ValidationError(option, fmt::format("it needs one of {}", fmt::join(names, ", ")));
  };
  check("--link", [](const perf::Traits& traits) { return traits.links != perf::LinkUse::none; });
  check("--ratio", [](const perf::Traits& traits) { return traits.links == perf::LinkUse::stripe; });
  for (const char* option : {"--from", "--peer"})
    check(option, [](const perf::Traits& traits) { return traits.pair; });
  if (sweep.path_options.blocks && !sweep.path_options.has_kernels())
    throw CLI::ValidationError("--blocks", "it needs --from kernel");
}

void add_timing_options(CLI::App& app, perf::Sweep& sweep) {
  const CLI::Range count(1, 1 << 20);
  add_choice<perf::Mode>(app, "--mode", sweep.mode, "By default blocking on the CPU and graph on CUDA");
  app.add_option_function<int>(
         "--calls", [&sweep](int calls) { sweep.calls = calls; }, "The calls that a round times together")
      ->check(count);
  CLI::Option* seconds = app.add_option("--seconds", sweep.budget.seconds, "The time to spend on each size")
                             ->check(CLI::Range(0.0, 3600.0))
                             ->capture_default_str();
  app.add_option_function<std::size_t>(
         "--rounds", [&sweep](std::size_t rounds) { sweep.budget = {0, rounds, rounds}; },
         "Run exactly this many rounds instead")
      ->check(count)
      ->excludes(seconds);
}

void complete(perf::Sweep& sweep) {
  if (sweep.operations.empty()) sweep.operations = {&perf::operations().front()};
  if (sweep.op >= ReduceOp::bit_and && !is_integer(sweep.type)) {
    throw CLI::ValidationError(
        "--op", fmt::format("{} needs an integer --dtype, not {}", name_of(sweep.op), name_of(sweep.type)));
  }
  if (!std::isfinite(sweep.budget.seconds)) throw CLI::ValidationError("--seconds", "not a number");
}

}  // namespace

void add_perf_command(CLI::App& app, std::span<char* const> command_line, int& exit_status) {
  const auto options = std::make_shared<PerfOptions>();
  CLI::App& command =
      *app.add_subcommand("perf", "Time operations over a range of sizes, checking every result");
  options->job.add_options(command);
  add_what_options(command, options->sweep);
  add_path_options(command, options->sweep.path_options);
  add_timing_options(command, options->sweep);
  command.add_option("--csv", options->sweep.paths.csv, "Save the results as CSV")->type_name("FILE");
  command.add_option("--json", options->sweep.paths.json, "Save the results as JSON")->type_name("FILE");
  command.callback([options, command_line, &command, &exit_status] {
    complete(options->sweep);
    check_path_options(command, options->sweep);
    if (options->job.is_to_start()) {
      const perf::Report writable(options->sweep.paths);  // a bad path fails here, once, before any PE starts
      exit_status = options->job.start(command_line);
    } else {
      perf::run(options->sweep);
    }
  });
}

}  // namespace symra::cli
