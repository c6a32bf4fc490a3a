#include "base/module.hpp"

#include <dlfcn.h>

#include <filesystem>

#include "base/fail.hpp"

namespace symra::detail {
namespace {

std::filesystem::path find_library_folder() {
  static constexpr char kSomethingInTheLibrary = 0;
  Dl_info library{};
  dladdr(&kSomethingInTheLibrary, &library);
  std::error_code ignored;
  return std::filesystem::canonical(library.dli_fname, ignored).parent_path();
}

// Found at once: the loader's path may be relative to a directory that the program then leaves.
const std::filesystem::path library_folder = find_library_folder();

}  // namespace

const void* load_module(std::string_view name) {
  void* handle = dlopen((library_folder / fmt::format("libsymra_{}.so", name)).c_str(), RTLD_NOW);
  const void* table = handle == nullptr ? nullptr : dlsym(handle, "symra_module");
  if (table == nullptr) fail(ErrorCode::unsupported, "cannot load the {} module: {}", name, dlerror());
  return table;
}

}  // namespace symra::detail
