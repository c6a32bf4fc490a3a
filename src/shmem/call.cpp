#include "shmem/call.hpp"

#include <new>

namespace symra::shmem {

std::string describe_error(const std::exception& error, const char* call, int pe) {
  const std::string_view cause = error.what();
  // The C++ API's own messages open with "PE 3: put: ".
  const std::size_t colon = cause.find(": ");
  const std::size_t next_colon = cause.find(": ", colon + 1);
  if (cause.starts_with("PE ") && colon == cause.find_first_not_of("-0123456789", 3) &&
      next_colon != std::string_view::npos) {
    return fmt::format("{}: {}{}", cause.substr(0, colon), call, cause.substr(next_colon));
  }
  return pe >= 0 ? fmt::format("PE {}: {}: {}", pe, call, cause) : fmt::format("{}: {}", call, cause);
}

ErrorCode code_of(const std::exception& error) {
  if (const auto* own = dynamic_cast<const Error*>(&error)) return own->code();
  return dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? ErrorCode::out_of_memory
                                                                : ErrorCode::system;
}

}  // namespace symra::shmem
