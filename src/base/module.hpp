// Libraries that take milliseconds to load, and that a job on one host does not need, are linked into modules
// of their own. These lie beside libsymra and are loaded on first use.
#pragma once

#include <string_view>

#include "symra/config.hpp"

/// A module's table of functions: `SYMRA_MODULE(Table){first, second};`
#define SYMRA_MODULE(Table) extern "C" SYMRA_API const Table symra_module

namespace symra::detail {

/// The table of libsymra_NAME.so. The module stays loaded.
SYMRA_API const void* load_module(std::string_view name);

template <class Table>
const Table& module() {
  return *static_cast<const Table*>(load_module(Table::kName));
}

}  // namespace symra::detail
