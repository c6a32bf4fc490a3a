#include "bootstrap/job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "base/fail.hpp"
#include "bootstrap/launchers.hpp"

namespace symra {
namespace detail {
namespace {

std::vector<int> checked_members(const Job& job, std::vector<int> members) {
  if (job.pe < 0 || job.pe >= job.pe_count) {
    fail(ErrorCode::invalid_setting, "PE {} is out of range for a job of {} PEs", job.pe, job.pe_count);
  }
  const std::size_t size = members.empty() ? job.pe_count : members.size();
  if (size > kMaxPes)
    fail(ErrorCode::limit_exceeded, "an instance holds at most {} PEs, not {}", kMaxPes, size);
  if (members.empty()) {
    members.resize(size);
    std::iota(members.begin(), members.end(), 0);
  }
  std::set<int> seen;
  for (const int member : members) {
    if (member < 0 || member >= job.pe_count) {
      fail(ErrorCode::invalid_argument, "member {} is out of range for a job of {} PEs", member,
           job.pe_count);
    }
    if (!seen.insert(member).second) fail(ErrorCode::invalid_argument, "member {} is listed twice", member);
  }
  if (!seen.contains(job.pe)) {
    fail(ErrorCode::invalid_argument, "this PE is not a member of {{{}}}", fmt::join(members, ", "));
  }
  return members;
}

}  // namespace

Settings read_settings(const Options& options) {
  Settings settings = parse_settings(options);
  if (!settings.job_is_given) {
    Job launched = bootstrap::launched_job();
    if (!settings.job.address.empty()) launched.address = settings.job.address;
    settings.job = launched;
  }
  return settings;
}

Membership::Membership(const Settings& settings, const Options& options)
    : job_pes(checked_members(settings.job, options.members)) {
  pe = static_cast<int>(std::ranges::find(job_pes, settings.job.pe) - job_pes.begin());
  // The whole job has one name whatever its size, so that PEs that disagree on the size meet and are told.
  const bool whole_job = size() == settings.job.pe_count && std::ranges::is_sorted(job_pes);
  name = (whole_job ? "" : fmt::to_string(fmt::join(job_pes, ","))) + "/" + options.name;
}

}  // namespace detail

Job current_job() { return detail::read_settings({}).job; }

}  // namespace symra
