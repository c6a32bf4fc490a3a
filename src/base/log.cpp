#include "base/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <atomic>

namespace symra::detail {
namespace {

std::atomic<std::optional<LogLevel>> log_threshold;
std::atomic<LogSink> log_sink;

}  // namespace

void log(LogLevel threshold, LogLevel level, std::string_view message) {
  if (level < log_threshold.load().value_or(threshold)) return;
  if (const LogSink sink = log_sink) return sink(level, message);
  // Not spdlog's registry: that belongs to the application.
  spdlog::logger logger("symra", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  logger.set_pattern("%n: %l: %v");
  logger.log(level == LogLevel::info ? spdlog::level::info : spdlog::level::warn, message);
}

void override_log_threshold(std::optional<LogLevel> threshold) { log_threshold = threshold; }

void set_log_sink(LogSink sink) { log_sink = sink; }

}  // namespace symra::detail
