#include "openshmem/variables.hpp"

#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "base/log.hpp"
#include "base/text.hpp"
#include "openshmem/runtime.hpp"
#include "symra/info.hpp"

namespace symra::openshmem {
namespace {

constexpr const char* kHelp =
    R"(  SHMEM_VERSION         If set, the library's version is printed at start-up.
  SHMEM_INFO            If set, this text is printed at start-up.
  SHMEM_SYMMETRIC_SIZE  The least size of the heap, such as 512M or 1.5G. It is never needed: the heap grows.
  SHMEM_DEBUG           If set, the library logs what it does.
Each also has an older name that starts with SMA_. `symra info` lists Symra's own settings.
)";

/// These take effect with any value, even an empty one.
bool is_set(const std::string& stem) {
  return std::getenv(("SHMEM_" + stem).c_str()) != nullptr || std::getenv(("SMA_" + stem).c_str()) != nullptr;
}

/// The heap's default limit is beyond the machine's memory, so any size that can be had needs no action.
void check_symmetric_size() {
  for (const char* name : {"SHMEM_SYMMETRIC_SIZE", "SMA_SYMMETRIC_SIZE"}) {
    const std::string_view text = detail::variable(name);
    if (text.empty()) continue;
    const auto size = detail::parse_quantity<double>(text);
    if (size && std::isfinite(size->number) && size->number >= 0 &&
        (size->unit.empty() || size->unit.find_first_of("bkmgt") == 0)) {
      return;
    }
    fail(ErrorCode::invalid_setting, "{}: \"{}\" is not a size such as 4096, 64K or 1.5G", name, text);
  }
}

}  // namespace

void apply_variables() {
  check_symmetric_size();
  if (is_set("DEBUG")) detail::override_log_threshold(detail::LogLevel::info);
}

void print_requested_information() {
  if (!is_set("VERSION") && !is_set("INFO")) return;
  std::printf("%s %s, OpenSHMEM %d.%d\n%s", SHMEM_VENDOR_STRING, version().c_str(), SHMEM_MAJOR_VERSION,
              SHMEM_MINOR_VERSION, is_set("INFO") ? kHelp : "");
  std::fflush(stdout);
}

}  // namespace symra::openshmem
