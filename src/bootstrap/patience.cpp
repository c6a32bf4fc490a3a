#include "bootstrap/patience.hpp"

#include <fmt/format.h>

#include "base/fail.hpp"

namespace symra::detail::bootstrap {

void Patience::check(const std::vector<int>& absent) {
  constexpr Seconds kReportOfDoubt(5);
  if (settings_.start_deadline().count() > 0 && waited() > settings_.start_deadline()) {
    fail(ErrorCode::timeout, "{}", describe_wait(absent));
  }
  const Seconds due =
      doubt_.empty() ? settings_.stall_report : std::min(settings_.stall_report, kReportOfDoubt);
  if (due.count() > 0 && waited() > due && !std::exchange(reported_, true)) {
    warn("start-up has " + describe_wait(absent));
  }
}

void Patience::check_deferring() const {
  if (settings_.start_deadline().count() > 0 && waited() > settings_.start_deadline() + kLingerAfterFailure) {
    fail(ErrorCode::timeout, "{}", describe_wait({}));
  }
}

void Patience::warn(std::string_view text) const {
  log(settings_.log_level, LogLevel::warning, fmt::format("PE {}: {}", pe_, text));
}

std::string Patience::describe_wait(const std::vector<int>& absent) const {
  std::string text =
      fmt::format("waited {:.1f} s for {} to join", waited().count(),
                  absent.empty() ? "the other PEs" : fmt::format("PE {}", fmt::join(absent, ", ")));
  for (const std::string& remark : {obstacle_, doubt_}) {
    if (!remark.empty()) text += "; " + remark;
  }
  return text;
}

}  // namespace symra::detail::bootstrap
