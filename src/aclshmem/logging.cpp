#include "aclshmem/logging.hpp"

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <filesystem>

#include "aclshmem/session.hpp"
#include "base/log.hpp"
#include "base/posix.hpp"
#include "base/text.hpp"
#include "symra/names.hpp"

namespace symra::aclshmem {
namespace {

using detail::LogLevel;

enum class Severity : std::uint8_t { debug, info, warning, error, fatal };
constexpr std::string_view kSeverityNames[] = {"debug", "info", "warn", "error", "fatal"};

std::atomic<std::optional<Severity>> severity_by_call;
std::atomic<std::optional<Severity>> severity_by_variable;
std::atomic<void (*)(int, const char*)> external_logger;
/// Null means standard error. A file stays open, since another thread may be writing to it.
std::atomic<std::FILE*> log_stream;

std::optional<Severity> least_severity() {
  const std::optional<Severity> by_variable = severity_by_variable;
  return by_variable ? by_variable : severity_by_call.load();
}

void write_log(Severity severity, const std::string& message) {
  if (const auto logger = external_logger.load()) return logger(static_cast<int>(severity), message.c_str());
  std::FILE* stream = log_stream != nullptr ? log_stream.load() : stderr;
  const char* label = severity == Severity::error     ? "error"
                      : severity == Severity::warning ? "warning"
                                                      : "info";
  std::fprintf(stream, "symra: %s: %s\n", label, message.c_str());
  std::fflush(stream);
}

/// Unless a level is asked for, warnings such as the report of a stall still get through.
void redirect_core() {
  std::optional<LogLevel> threshold;
  if (const std::optional<Severity> least = least_severity())
    threshold = least <= Severity::info      ? LogLevel::info
                : least == Severity::warning ? LogLevel::warning
                                             : LogLevel::off;
  detail::override_log_threshold(threshold);
  detail::set_log_sink([](LogLevel level, std::string_view message) {
    write_log(level == LogLevel::info ? Severity::info : Severity::warning, std::string(message));
  });
}

std::FILE* open_log_stream() {
  const std::string_view to_stdout = detail::variable("SHMEM_LOG_TO_STDOUT");
  if (!to_stdout.empty() && to_stdout != "0") return stdout;
  const std::string_view folder = detail::variable("SHMEM_LOG_PATH");
  if (folder.empty()) return nullptr;
  std::error_code reported_by_fopen;
  std::filesystem::create_directories(folder, reported_by_fopen);
  const std::string path = fmt::format("{}/aclshmem_{}.log", folder, getpid());
  std::FILE* file = std::fopen(path.c_str(), "ae");
  if (file == nullptr) detail::fail_errno(fmt::format("write \"{}\" (SHMEM_LOG_PATH)", path));
  return file;
}

}  // namespace

void configure_log() {
  [[maybe_unused]] static const bool done = [] {
    if (const std::string_view level = detail::variable("SHMEM_LOG_LEVEL"); !level.empty()) {
      try {
        severity_by_variable = static_cast<Severity>(parse_choice(level, kSeverityNames));
      } catch (const Error& error) {
        fail(ErrorCode::invalid_setting, "SHMEM_LOG_LEVEL: {}", error.what());
      }
    }
    log_stream = open_log_stream();
    redirect_core();
    return true;
  }();
}

void log_error(const std::string& message) {
  try {
    configure_log();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): initialization reports it
  }
  if (least_severity() != Severity::fatal) write_log(Severity::error, message);
}

SYMRA_BEGIN_C_API

int aclshmemx_set_log_level(int level) {
  return code_from(__func__, [&] {
    if (level < 0 || level > static_cast<int>(Severity::error))
      fail(ErrorCode::invalid_setting, "the level is {}, and not from 0 (debug) to 3 (error)", level);
    severity_by_call = static_cast<Severity>(level);
    redirect_core();
  });
}

int aclshmemx_set_extern_logger(void (*logger)(int level, const char* message)) {
  external_logger = logger;
  redirect_core();
  return ACLSHMEM_SUCCESS;
}

SYMRA_END_C_API

}  // namespace symra::aclshmem
