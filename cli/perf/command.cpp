#include "perf/command.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cmath>
#include <memory>

#include "perf/sizes.hpp"
#include "perf/sweep.hpp"
#include "symra/names.hpp"
#include "tool_options.hpp"

namespace symra::cli {
namespace {

constexpr const char* kDefaultSizes = "8,64:64M:4";

struct PerfOptions {
  perf::Sweep sweep;
  OwnJob job;
};

void add_operations(CLI::App& app, std::vector<const perf::Operation*>& chosen) {
  std::vector<std::string_view> names;
  for (const perf::Operation& operation : perf::operations()) names.push_back(operation.name);
  names.emplace_back("all");
  const auto choose = [names, &chosen](const std::string& text) {
    const std::string_view name = names[parse_choice(text, names)];
    for (const perf::Operation& operation : perf::operations()) {
      if (name == operation.name || name == "all") chosen.push_back(&operation);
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
      ->default_str(kDefaultSizes);
  add_choice<Device>(app, "--device", sweep.device, "Overrides SYMRA_DEVICE");
  add_choice<DataType>(app, "--dtype", sweep.type, "The elements' type")->default_str("f32");
  add_choice<ReduceOp>(app, "--op", sweep.op, "The reduction")->default_str("sum");
  add_choice<perf::Buffers>(app, "--buffers", sweep.buffers, "Where the data is")->default_str("symmetric");
  app.add_flag("--in-place", sweep.in_place, "Let a collective's input and output share a buffer");
  add_choice<Algorithm>(app, "--algorithm", sweep.algorithm, "Overrides SYMRA_ALGORITHM");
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
  if (sweep.sizes.empty()) sweep.sizes = perf::parse_sizes(kDefaultSizes);
  if (sweep.op >= ReduceOp::bit_and && !is_integer(sweep.type)) {
    throw CLI::ValidationError(
        "--op", fmt::format("{} needs an integer --dtype, not {}", name_of(sweep.op), name_of(sweep.type)));
  }
  if (!std::isfinite(sweep.budget.seconds)) throw CLI::ValidationError("--seconds", "not a number");
  if (!sweep.paths.csv.empty() && sweep.paths.csv == sweep.paths.json) {
    throw CLI::ValidationError("--csv and --json name the same file");
  }
}

}  // namespace

void add_perf_command(CLI::App& app, std::span<char* const> command_line, int& exit_status) {
  const auto options = std::make_shared<PerfOptions>();
  CLI::App& command =
      *app.add_subcommand("perf", "Time operations over a range of sizes, checking every result");
  options->job.add_options(command);
  add_what_options(command, options->sweep);
  add_timing_options(command, options->sweep);
  command.add_option("--csv", options->sweep.paths.csv, "Save the results as CSV")->type_name("FILE");
  command.add_option("--json", options->sweep.paths.json, "Save the results as JSON")->type_name("FILE");
  command.callback([options, command_line, &exit_status] {
    complete(options->sweep);
    if (options->job.is_to_start()) {
      const perf::Report writable(options->sweep.paths);  // a bad path fails here, once, before any PE starts
      exit_status = options->job.start(command_line);
    } else {
      perf::run(options->sweep);
    }
  });
}

}  // namespace symra::cli
