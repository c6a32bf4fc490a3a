// What the command lines of the tools that run as a job have in common.
#pragma once

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <filesystem>
#include <span>

#include "run/launch.hpp"
#include "symra/error.hpp"
#include "symra/names.hpp"
#include "symra/options.hpp"

namespace symra::cli {

/// Adds an option whose text goes to `read`. An Error that it throws is reported as bad usage.
template <class Read>
CLI::Option* add_parsed(CLI::App& app, const std::string& name, const std::string& help, const Read& read) {
  const auto read_each = [name, read](const CLI::results_t& values) {
    try {
      for (const std::string& value : values) read(value);
    } catch (const Error& error) {
      throw CLI::ValidationError(name, error.what());
    }
    return true;
  };
  return app.add_option(name, read_each, help);
}

template <class Enum, class Target>
CLI::Option* add_choice(CLI::App& app, const std::string& name, Target& target, std::string_view help) {
  const std::string full_help = fmt::format("{}: {}", help, fmt::join(names_of(Enum{}), ", "));
  return add_parsed(app, name, full_help, [&target](const std::string& text) { target = parse<Enum>(text); })
      ->type_name("NAME");
}

/// A tool starts its own PEs when given -n, and joins the job when a launcher has started it.
struct OwnJob {
  int pe_count = 0;  ///< Zero if not given.
  bool mps = false;

  void add_options(CLI::App& command) {
    CLI::Option* pes =
        command.add_option("-n,--pes", pe_count, "Start this many PEs")->check(CLI::Range(1, kMaxPes));
    command.add_flag("--mps", mps, "Start them under a private MPS daemon")->needs(pes);
  }

  [[nodiscard]] bool is_to_start() const {
    const Job job = current_job();
    if (pe_count != 0 && job.address.empty()) return true;
    if (pe_count != 0 && pe_count != job.pe_count) {
      throw CLI::ValidationError("--pes", fmt::format("the launcher has started {} PEs", job.pe_count));
    }
    return false;
  }

  /// The PEs get the same command line. Returns the job's exit status.
  [[nodiscard]] int start(std::span<char* const> command_line) const {
    std::vector<std::string> command(command_line.begin(), command_line.end());
    command[0] = std::filesystem::read_symlink("/proc/self/exe");
    return launch_job({.pe_count = pe_count, .command = command, .mps = mps});
  }
};

}  // namespace symra::cli
