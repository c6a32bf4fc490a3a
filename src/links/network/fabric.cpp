#include "links/network/fabric.hpp"

#include <fmt/core.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>

#include "base/module.hpp"
#include "symra/error.hpp"

namespace symra::detail {
namespace {

/// UCX has one log for the process, so the instance that was opened last decides.
std::atomic<LogLevel> ucx_log_level = LogLevel::warning;

void warn_for_ucx(const char* text) { log(ucx_log_level, LogLevel::warning, fmt::format("UCX: {}", text)); }

/// Loading UCX takes over some signals. A process must still end on a hang-up, and keep its own handlers.
const UcxModule& load_ucx() {
  static const UcxModule& loaded = []() -> const UcxModule& {
    constexpr std::array kSignals{SIGHUP, SIGILL, SIGSEGV, SIGBUS, SIGFPE};
    struct sigaction before[kSignals.size()];
    for (std::size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], nullptr, &before[i]);
    const auto& table = module<UcxModule>();
    for (std::size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &before[i], nullptr);
    if (std::getenv("UCX_LOG_FILE") == nullptr) table.divert_warnings(warn_for_ucx);
    return table;
  }();
  return loaded;
}

}  // namespace

std::unique_ptr<Fabric> open_fabric(const Fabric::Configuration& configuration) {
  ucx_log_level = configuration.log_level;
  return load_ucx().open(configuration);
}

FeatureInfo describe_fabric() {
  try {
    return {"network", true,
            fmt::format("UCX {}: RDMA where there is any, and else TCP", load_ucx().version())};
  } catch (const Error& error) {
    return {"network", false, fmt::format("it needs UCX, here and when Symra is built: {}", error.what())};
  }
}

}  // namespace symra::detail
