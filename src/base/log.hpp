#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "symra/config.hpp"

namespace symra::detail {

enum class LogLevel : std::uint8_t { info, warning, off };

/// Writes one line to standard error, unless `level` is below `threshold`.
void log(LogLevel threshold, LogLevel level, std::string_view message);

// The C fronts have log settings of their own, which hold for the whole process.

/// Replaces every instance's threshold. An empty one gives each its own again.
SYMRA_API void override_log_threshold(std::optional<LogLevel> threshold);

using LogSink = void (*)(LogLevel level, std::string_view message);
/// Gets the lines instead of standard error, from any thread.
SYMRA_API void set_log_sink(LogSink sink);

}  // namespace symra::detail
