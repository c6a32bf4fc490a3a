#pragma once

#include <CLI/App.hpp>
#include <span>

namespace symra::cli {

/// Adds `symra matmul` and `symra tune`. The PEs that they start get the same `command_line`.
void add_matmul_commands(CLI::App& app, std::span<char* const> command_line, int& exit_status);

}  // namespace symra::cli
