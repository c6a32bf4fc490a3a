// The `symra` command. Each subcommand registers its options and a callback that sets the exit status.
#include <CLI/CLI.hpp>
#include <exception>

#include "info/command.hpp"
#include "matmul/command.hpp"
#include "perf/command.hpp"
#include "run/children.hpp"
#include "run/command.hpp"
#include "symra/error.hpp"
#include "symra/info.hpp"

namespace symra::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kBadUsage = 2;

int dispatch(int argc, char** argv) {
  CLI::App app("Symmetric memory for CPUs and NVIDIA GPUs", "symra");
  app.set_version_flag("--version", version());
  app.require_subcommand(1);

  int exit_status = 0;
  add_run_command(app, exit_status);
  add_perf_command(app, {argv, argv + argc}, exit_status);
  add_matmul_commands(app, {argv, argv + argc}, exit_status);
  add_info_command(app);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadUsage;
  }
  return exit_status;
}

}  // namespace
}  // namespace symra::cli

int main(int argc, char** argv) {
  using namespace symra::cli;
  try {
    return dispatch(argc, argv);
  } catch (const symra::Error& error) {
    report(error.what());
    return error.code() == symra::ErrorCode::invalid_setting ? kBadUsage : kFailure;
  } catch (const std::exception& error) {
    report(error.what());
    return kFailure;
  }
}
