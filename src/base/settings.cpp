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
  for (const Text item : split(text, ',')) settings.profile_pes.push_back(parse_index(item));
}

constexpr Text kLogLevels[] = {"info", "warning", "off"};
constexpr Text kSwitch[] = {"on", "off"};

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
     "on all PEs.",
     [](Settings& s, Text text) { s.links = parse<LinkPolicy>(text); }},
    {"SYMRA_OFFLOAD", "auto, on, off", "auto",
     "Whether gets and long puts use UCX's remote memory access; by default where every host has RDMA. Must "
     "match on all PEs.",
     [](Settings& s, Text text) {
       s.offloading = static_cast<Offloading>(parse_choice(text, kOffloadingNames));
     }},
    {"SYMRA_LINK_TIMEOUT", "time", "20",
     "How long a PE on another host may not answer before it counts as dead. 0 means for ever.",
     [](Settings& s, Text text) { s.link_timeout = parse_seconds(text); }},
    {"SYMRA_TIMEOUT", "time", "0", "How long one wait may last before the instance fails. 0 means for ever.",
     [](Settings& s, Text text) { s.timeout = parse_seconds(text); }},
    {"SYMRA_START_TIMEOUT", "time, auto", "auto",
     "The same for the start of an instance. By default `SYMRA_TIMEOUT`.",
     [](Settings& s, Text text) {
       if (to_lower(text) != "auto") s.start_timeout = parse_seconds(text);
     }},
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
    {"SYMRA_JOB", "address", "", "A unique id, or tcp://host:port with PE 0's host. The launcher sets it.",
     [](Settings& s, Text text) { s.job.address = text; }, true},
    {"SYMRA_SECRET", "text", "",
     "The key of a job that has no unique id. By default, the text in `~/.config/symra/secret`.",
     [](Settings& s, Text text) { s.secret = text; }, true},
    {"SYMRA_INTERFACE", "name, auto", "auto", "The network interface that leads to the job's other hosts.",
     [](Settings& s, Text text) { s.interface = to_lower(text) == "auto" ? "" : text; }},
    {"SYMRA_TLS", "on, off", "on",
     "Whether hosts prove themselves to each other at start-up. Must match on all PEs.",
     [](Settings& s, Text text) { s.tls.enabled = parse_choice(text, kSwitch) == 0; }},
    {"SYMRA_TLS_CA", "file", "", "The authorities whose certificates admit a host, in place of the key.",
     [](Settings& s, Text text) { s.tls.ca = text; }},
    {"SYMRA_TLS_CERTIFICATE", "file", "", "This host's certificate.",
     [](Settings& s, Text text) { s.tls.certificate = text; }},
    {"SYMRA_TLS_KEY", "file", "", "The certificate's private key.",
     [](Settings& s, Text text) { s.tls.key = text; }, true},
    {"SYMRA_TLS_PASSPHRASE", "text", "", "The passphrase of that key.",
     [](Settings& s, Text text) { s.tls.passphrase = text; }, true},
    {"SYMRA_TLS_REVOCATION_LIST", "file", "", "The certificates that the authorities have withdrawn.",
     [](Settings& s, Text text) { s.tls.revocation_list = text; }},
};

void override_tls(Tls& tls, const Tls& given) {
  if (given.enabled) tls.enabled = given.enabled;
  for (const auto field : {&Tls::ca, &Tls::certificate, &Tls::key, &Tls::passphrase, &Tls::revocation_list}) {
    if (!(given.*field).empty()) tls.*field = given.*field;
  }
}

}  // namespace

int parse_index(Text text) {
  if (const std::optional<int> index = parse_natural<int>(text)) return *index;
  fail(ErrorCode::invalid_argument, "\"{}\" is not a whole number from 0 up", text);
}

Settings parse_settings(const Options& options) {
  Settings settings;
  for (const Declaration& declaration : kDeclarations) {
    const Text value = variable(declaration.name);
    try {
      declaration.apply(settings, value.empty() ? declaration.default_value : value);
    } catch (const Error& error) {
      fail(ErrorCode::invalid_setting, "{}: {}", declaration.name, error.what());
    }
  }
  settings.job_is_given = options.job || !variable("SYMRA_PE").empty() || !variable("SYMRA_PE_COUNT").empty();
  settings.job = options.job.value_or(settings.job);
  settings.device = options.device.value_or(settings.device);
  settings.gpu = options.gpu.value_or(settings.gpu);
  settings.algorithm = options.algorithm.value_or(settings.algorithm);
  settings.links = options.links.value_or(settings.links);
  settings.timeout = options.timeout.value_or(settings.timeout);
  if (options.start_timeout) settings.start_timeout = options.start_timeout;
  settings.stall_report = options.stall_report.value_or(settings.stall_report);
  settings.heap_limit = options.heap_limit.value_or(settings.heap_limit);
  settings.interface = options.interface.value_or(settings.interface);
  settings.first_round = options.first_round;
  settings.cpu_uses_proxy = options.cpu_uses_proxy;
  settings.pretend_hosts = options.pretend_hosts;
  override_tls(settings.tls, options.tls);
  for (const Seconds time : {settings.timeout, settings.start_deadline(), settings.stall_report}) {
    if (!is_duration(time.count())) {
      fail(ErrorCode::invalid_setting, "timeouts and stall_report must be from 0 to 10^9 seconds");
    }
  }
  if (settings.secret.size() > kMaxSecretBytes) {
    fail(ErrorCode::invalid_setting, "SYMRA_SECRET is longer than {} bytes", kMaxSecretBytes);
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

void check_settings() { detail::parse_settings({}); }

std::vector<SettingInfo> list_settings() {
  std::vector<SettingInfo> settings;
  for (const detail::Declaration& declaration : detail::kDeclarations) {
    const std::string_view value = detail::variable(declaration.name);
    settings.push_back({declaration.name, std::string(declaration.type),
                        std::string(declaration.default_value), std::string(declaration.help),
                        std::string(declaration.secret && !value.empty() ? "(hidden)" : value)});
  }
  return settings;
}

}  // namespace symra
