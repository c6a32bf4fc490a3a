// ACLSHMEM's profile is the part of Symra's whose regions are numbers.
#include "aclshmem/profile.hpp"

#include <cstdio>
#include <cstring>

#include "aclshmem/session.hpp"
#include "base/text.hpp"

namespace symra::aclshmem {
namespace {

void fill(aclshmem_prof_pe_t& profile, const Instance& instance) {
  constexpr std::uint64_t kNanosecondsPerCycle = 20;
  std::memset(&profile, 0, sizeof profile);
  profile.pe_id = profiled_pe();
  for (const RegionTotal& total : instance.profiler().totals()) {
    const std::optional<int> frame = detail::parse_natural<int>(total.region);
    if (!frame || *frame >= ACLSHMEM_CYCLE_PROF_FRAME_CNT || total.block >= ACLSHMEM_CYCLE_PROF_MAX_BLOCK)
      continue;
    aclshmem_prof_block_t& block = profile.block_prof[total.block];
    block.ccount[*frame] = static_cast<std::int64_t>(total.count);
    block.cycles[*frame] = static_cast<std::int64_t>(total.nanoseconds / kNanosecondsPerCycle);
  }
}

void print_profile(const Instance& instance) {
  if (profiled_pe() == instance.pe()) std::fputs(instance.profiler().table().c_str(), stdout);
}

}  // namespace

int profiled_pe() {
  const std::string_view text = detail::variable("SHMEM_CYCLE_PROF_PE");
  if (text.empty()) return -1;
  if (const std::optional<int> pe = detail::parse_natural<int>(text)) return *pe;
  fail(ErrorCode::invalid_setting, "SHMEM_CYCLE_PROF_PE: \"{}\" is not the number of a PE", text);
}

SYMRA_BEGIN_C_API

int aclshmemx_get_prof(aclshmem_prof_pe_t** profile, int verbose) {
  static aclshmem_prof_pe_t latest;
  return code_from(__func__, [&] {
    if (profile != nullptr) {
      *profile = nullptr;
      fill(latest, Call::instance());
      *profile = &latest;
    }
    if (verbose != 0) print_profile(Call::instance());
  });
}

int aclshmemx_show_prof() {
  return code_from(__func__, [] { print_profile(Call::instance()); });
}

SYMRA_END_C_API

}  // namespace symra::aclshmem
