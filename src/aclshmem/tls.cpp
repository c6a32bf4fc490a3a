#include "aclshmem/tls.hpp"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "aclshmem/session.hpp"
#include "base/posix.hpp"
#include "base/text.hpp"

namespace symra::aclshmem {
namespace {

struct TlsRequest {
  std::optional<bool> enabled;
  std::map<std::string, std::string> info;
  std::string key;
  std::string password;
  aclshmem_decrypt_handler decrypt = nullptr;
} tls_request;

/// The text up to its length or its terminator.
std::string to_text(const char* text, std::size_t bytes) {
  return text != nullptr ? std::string(text, strnlen(text, bytes)) : "";
}

/// The items that are not blank, without surrounding space.
std::vector<std::string_view> items_of(std::string_view list, char separator) {
  std::vector<std::string_view> items = detail::split(list, separator);
  std::ranges::transform(items, items.begin(), detail::trim);
  std::erase(items, "");
  return items;
}

std::map<std::string, std::string> parse_info(std::string_view text) {
  static constexpr std::string_view kNames[] = {"tlsCaPath", "tlsCaFile",  "tlsCert",    "tlsPk",
                                                "tlsPkPwd",  "tlsCrlPath", "tlsCrlFile", "packagePath"};
  std::map<std::string, std::string> info;
  for (const std::string_view pair : items_of(text, ';')) {
    const std::size_t colon = pair.find(':');
    const std::string_view name = detail::trim(pair.substr(0, colon));
    // Without a colon the text may be part of a password, and so is not quoted.
    if (colon == std::string_view::npos)
      fail(ErrorCode::invalid_argument, "the TLS text is not a list of name:value;");
    if (std::ranges::find(kNames, name) == std::end(kNames))
      fail(ErrorCode::invalid_argument, "\"{}\" is not the name of a TLS setting", name);
    info[std::string(name)] = detail::trim(pair.substr(colon + 1));
  }
  return info;
}

std::string read_file(const std::filesystem::path& path) {
  std::ifstream file(path);
  if (!file) detail::fail_errno(fmt::format("read \"{}\"", path.string()));
  return {std::istreambuf_iterator<char>(file), {}};
}

/// The text of a list of files in one folder.
std::string read_files(const std::filesystem::path& folder, std::string_view names) {
  std::string text;
  for (const std::string_view name : items_of(names, ',')) text += read_file(folder / name) + '\n';
  return text;
}

std::string passphrase() {
  std::string password = tls_request.password;
  if (password.empty()) {
    password = tls_request.info["tlsPkPwd"];
    if (std::error_code no_file; std::filesystem::is_regular_file(password, no_file))
      password = std::string(detail::trim(read_file(password)));
  }
  if (password.empty() || tls_request.decrypt == nullptr) return password;
  std::string plain(std::max<std::size_t>(2 * password.size(), 1024), '\0');
  std::size_t bytes = plain.size();
  if (const int status = tls_request.decrypt(password.c_str(), password.size(), plain.data(), bytes))
    fail(ErrorCode::invalid_setting, "the function that decrypts the key's password returned {}", status);
  return to_text(plain.data(), std::min(bytes, plain.size()));
}

}  // namespace

Tls requested_tls() {
  if (tls_request.enabled == false) return {.enabled = false};
  auto& info = tls_request.info;
  return {.enabled = tls_request.enabled,
          .ca = read_files(info["tlsCaPath"], info["tlsCaFile"]),
          .certificate = info["tlsCert"],
          .key = tls_request.key.empty() ? info["tlsPk"] : tls_request.key,
          .passphrase = passphrase(),
          .revocation_list = read_files(info["tlsCrlPath"], info["tlsCrlFile"])};
}

SYMRA_BEGIN_C_API

int aclshmemx_set_conf_store_tls(int enable, const char* info, uint32_t info_bytes) {
  return code_from(__func__, [&] {
    tls_request.info = parse_info(enable != 0 ? to_text(info, info_bytes) : "");
    tls_request.enabled = enable != 0;
  });
}

int aclshmemx_set_config_store_tls_key(const char* key, uint32_t key_bytes, const char* password,
                                       uint32_t password_bytes, aclshmem_decrypt_handler decrypt) {
  return code_from(__func__, [&] {
    tls_request.key = to_text(&required(key, "key"), key_bytes);
    tls_request.password = password != nullptr ? std::string(password, password_bytes) : "";
    tls_request.decrypt = decrypt;
  });
}

SYMRA_END_C_API

}  // namespace symra::aclshmem
