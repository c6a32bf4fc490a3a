#include "bootstrap/secret.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <pwd.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <vector>

#include "base/fail.hpp"
#include "base/posix.hpp"
#include "base/settings.hpp"
#include "base/text.hpp"

namespace symra::detail::bootstrap {
namespace {

constexpr std::size_t kUserSecretDigits = 64;

std::filesystem::path configuration_folder() {
  if (const std::string_view folder = variable("XDG_CONFIG_HOME"); folder.starts_with('/')) return folder;
  std::filesystem::path home = variable("HOME");
  if (home.empty()) {
    char strings[4096];
    passwd entry{};
    passwd* found = nullptr;
    getpwuid_r(geteuid(), &entry, strings, sizeof strings, &found);
    if (found == nullptr)
      fail(ErrorCode::invalid_setting, "this user has no home directory: set SYMRA_SECRET");
    home = entry.pw_dir;
  }
  return home / ".config";
}

/// The file appears whole, and of several hosts that make it at once, one wins.
void create_secret_file(const std::filesystem::path& path) {
  const std::string action =
      fmt::format("create {}, which serves when SYMRA_SECRET is not set", path.string());
  std::error_code reported_below;
  std::filesystem::create_directories(path.parent_path(), reported_below);
  std::string draft = path.string() + ".XXXXXX";
  const FileDescriptor file(check_errno(mkostemp(draft.data(), O_CLOEXEC), action));  // with mode 0600
  const std::string line = random_digits(kUserSecretDigits) + "\n";
  const bool made = write(file.get(), line.data(), line.size()) == std::ssize(line) &&
                    fsync(file.get()) == 0 && (link(draft.c_str(), path.c_str()) == 0 || errno == EEXIST);
  const int reason = errno;
  unlink(draft.c_str());
  errno = reason;
  if (!made) fail_errno(action);
}

}  // namespace

std::string random_digits(std::size_t count) {
  std::vector<unsigned char> bytes(count / 2);
  check_errno(getrandom(bytes.data(), bytes.size(), 0), "get random bytes");
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

UserSecret::UserSecret() : path(configuration_folder() / "symra" / "secret") {
  if (access(path.c_str(), F_OK) != 0) create_secret_file(path);
  const std::string action = "read " + path;
  const FileDescriptor file(check_errno(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK), action));
  struct stat status{};
  check_errno(fstat(file.get(), &status), action);
  if (status.st_uid != geteuid() || (status.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
    fail(ErrorCode::invalid_setting, "{} is open to other users: it must be your own, with mode 0600", path);
  }
  char bytes[kMaxSecretBytes + 1];
  const std::size_t size = check_errno(read(file.get(), bytes, sizeof bytes), action);
  std::string_view contents(bytes, size);
  if (constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF"; contents.starts_with(kByteOrderMark)) {
    contents.remove_prefix(kByteOrderMark.size());
  }
  text = trim(contents);
  if (text.empty() || size > kMaxSecretBytes) {
    fail(ErrorCode::invalid_setting, "{} must hold from 1 to {} bytes of text", path, kMaxSecretBytes);
  }
}

}  // namespace symra::detail::bootstrap
