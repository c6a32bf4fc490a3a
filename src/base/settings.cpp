#include "base/settings.hpp"

#include <unistd.h>

#include <cstdlib>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "symra/info.hpp"
#include "symra/names.hpp"

namespace symra {
namespace detail {
namespace {

using Text = std::string_view;

int parse_index(Text text) {
  const auto quantity = parse_quantity<int>(text);
  if (!quantity || !quantity->unit.empty() || quantity->number < 0) {
    fail(ErrorCode::invalid_argument, "\"{}\" is not a whole number from 0 up", text);
  }
  return quantity->number;
}

bool is_duration(double seconds) { return seconds >= 0 && seconds <= 1e9; }

Seconds parse_seconds(Text text) {
  static constexpr std::pair<Text, double> kUnits[] = {
      {"", 1}, {"ms", 1e-3}, {"s", 1}, {"min", 60}, {"h", 3600}};
  if (const auto quantity = parse_quantity<double>(text)) {
    for (const auto& [unit, scale] : kUnits) {
      const double seconds = quantity->number * scale;
      if (unit == quantity->unit && is_duration(seconds)) return Seconds(seconds);
    }
  }
  fail(ErrorCode::invalid_argument, "\"{}\" is not a time such as 30, 0.5s, 200ms, 10min or 2h", text);
}

void parse_profile(Settings& settings, Text text) {
  settings.profile_all = to_lower(text) == "all";
  if (settings.profile_all || to_lower(text) == "none") return;
  for (std::size_t first = 0; first <= text.size();) {
    const std::size_t comma = std::min(text.find(',', first), text.size());
    settings.profile_pes.push_back(parse_index(text.substr(first, comma - first)));
    first = comma + 1;
  }
}

constexpr Text kLogLevels[] = {"info", "warning", "off"};

struct Declaration {
  const char* name;
  Text type;
  Text default_value;
  Text help;
  void (*apply)(Settings&, Text);
  bool secret = false;
};

constexpr Declaration kDeclarations[] = {
    {"SYMRA_DEVICE", "cpu, cuda", "cpu", "Where the heap lives and kernels run. Must match on all PEs.",
     [](Settings& s, Text text) { s.device = parse<Device>(text); }},
    {"SYMRA_GPU", "index, auto", "auto", "The CUDA device. By default the job's PEs take the GPUs in turn.",
     [](Settings& s, Text text) { s.gpu = to_lower(text) == "auto" ? -1 : parse_index(text); }},
    {"SYMRA_ALGORITHM", "auto, packets, packets-two-hop, staged, staged-two-hop, direct", "auto",
     "Forces the collectives' algorithm. Must match on all PEs.",
     [](Settings& s, Text text) { s.algorithm = parse<Algorithm>(text); }},
    {"SYMRA_LINKS", "auto, mapped, network, all", "auto",
     "The links between PEs. `network` uses it inside a host too; `all` lets calls name it there. Must match "
     "on "
     "all PEs.",
     [](Settings& s, Text text) { s.links = parse<LinkPolicy>(text); }},
    {"SYMRA_TIMEOUT", "time", "0", "How long one wait may last before the instance fails. 0 means for ever.",
     [](Settings& s, Text text) { s.timeout = parse_seconds(text); }},
    {"SYMRA_STALL_REPORT", "time", "60", "How long one wait lasts before a report is logged. 0 means never.",
     [](Settings& s, Text text) { s.stall_report = parse_seconds(text); }},
    {"SYMRA_HEAP_LIMIT", "size, auto", "auto",
     "Address space reserved for each PE's heap; by default twice its share of memory. Must match on all "
     "PEs.",
     [](Settings& s, Text text) { s.heap_limit = to_lower(text) == "auto" ? 0 : parse_bytes(text); }},
    {"SYMRA_MATMUL_TABLE", "path, none", "",
     "The fused matmul operators' tuning table; by default symra/matmul.json in the user's cache folder.",
     [](Settings& /*s*/, Text /*text*/) {}},  // The operators' own library reads it.
    {"SYMRA_PROFILE", "none, all, PE list", "none",
     "The PEs whose profiler is on from the start, such as 0,3.", parse_profile},
    {"SYMRA_LOG", "info, warning, off", "warning", "What is logged to standard error.",
     [](Settings& s, Text text) { s.log_level = static_cast<LogLevel>(parse_choice(text, kLogLevels)); }},
    {"SYMRA_PE", "index", "0", "This process's number in the job. The launcher sets it.",
     [](Settings& s, Text text) { s.job.pe = parse_index(text); }},
    {"SYMRA_PE_COUNT", "count", "1", "The number of processes in the job. The launcher sets it.",
     [](Settings& s, Text text) { s.job.pe_count = parse_index(text); }},
    {"SYMRA_JOB", "address", "", "A unique id or tcp://host:port. The launcher sets it.",
     [](Settings& s, Text text) { s.job.address = text; }, true},
    {"SYMRA_SECRET", "text", "",
     "If set, a job at a tcp:// address admits only processes with the same text.",
     [](Settings& s, Text text) { s.secret = text; }, true},
    {"SYMRA_INTERFACE", "name, auto", "auto", "The network interface that leads to the job's other hosts.",
     [](Settings& s, Text text) { s.interface = to_lower(text) == "auto" ? "" : text; }},
};

Text environment_value(const Declaration& declaration) {
  const char* value = std::getenv(declaration.name);
  return value == nullptr ? Text{} : trim(value);
}

}  // namespace

Settings read_settings(const Options& options) {
  Settings settings;
  for (const Declaration& declaration : kDeclarations) {
    const Text value = environment_value(declaration);
    try {
      declaration.apply(settings, value.empty() ? declaration.default_value : value);
    } catch (const Error& error) {
      fail(ErrorCode::invalid_setting, "{}: {}", declaration.name, error.what());
    }
  }
  settings.job = options.job.value_or(settings.job);
  settings.device = options.device.value_or(settings.device);
  settings.gpu = options.gpu.value_or(settings.gpu);
  settings.algorithm = options.algorithm.value_or(settings.algorithm);
  settings.links = options.links.value_or(settings.links);
  settings.timeout = options.timeout.value_or(settings.timeout);
  settings.stall_report = options.stall_report.value_or(settings.stall_report);
  settings.heap_limit = options.heap_limit.value_or(settings.heap_limit);
  settings.interface = options.interface.value_or(settings.interface);
  settings.first_round = options.first_round;
  if (!is_duration(settings.timeout.count()) || !is_duration(settings.stall_report.count())) {
    fail(ErrorCode::invalid_setting, "timeout and stall_report must be from 0 to 10^9 seconds");
  }
  if (settings.first_round >> 60 != 0) fail(ErrorCode::invalid_setting, "first_round must be below 2^60");
  return settings;
}

void warn_of_unknown_variables(LogLevel threshold) {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const Text name = Text(*entry).substr(0, Text(*entry).find('='));
    const auto declares = [&](const Declaration& declaration) { return declaration.name == name; };
    if (name.starts_with("SYMRA_") && std::ranges::none_of(kDeclarations, declares)) {
      log(threshold, LogLevel::warning, fmt::format("{} is not a setting; `symra info` lists them", name));
    }
  }
}

}  // namespace detail

std::string version() { return SYMRA_VERSION; }

Job current_job() { return detail::read_settings({}).job; }

void check_settings() { detail::read_settings({}); }

std::vector<SettingInfo> list_settings() {
  std::vector<SettingInfo> settings;
  for (const detail::Declaration& declaration : detail::kDeclarations) {
    const std::string_view value = detail::environment_value(declaration);
    settings.push_back({declaration.name, std::string(declaration.type),
                        std::string(declaration.default_value), std::string(declaration.help),
                        std::string(declaration.secret && !value.empty() ? "(hidden)" : value)});
  }
  return settings;
}

}  // namespace symra
