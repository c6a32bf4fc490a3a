#include "links/network/fabric.hpp"

#include <fmt/core.h>

#include <array>
#include <csignal>

#include "base/module.hpp"
#include "symra/error.hpp"

namespace symra::detail {
namespace {

/// Loading UCX takes over some signals. A process must still end on a hang-up, and keep its own handlers.
const UcxModule& load_ucx() {
  static const UcxModule& loaded = []() -> const UcxModule& {
    constexpr std::array kSignals{SIGHUP, SIGILL, SIGSEGV, SIGBUS, SIGFPE};
    struct sigaction before[kSignals.size()];
    for (std::size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], nullptr, &before[i]);
    const auto& table = module<UcxModule>();
    for (std::size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &before[i], nullptr);
    return table;
  }();
  return loaded;
}

}  // namespace

std::unique_ptr<Fabric> open_fabric(const Fabric::Configuration& configuration) {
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
