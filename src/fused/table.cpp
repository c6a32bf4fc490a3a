// Users keep these files, so every later release must read format 1 as it is written here.
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "base/fail.hpp"
#include "base/posix.hpp"
#include "base/text.hpp"
#include "fused/operands.hpp"
#include "fused/planner.hpp"
#include "symra/matmul_table.hpp"
#include "symra/names.hpp"

namespace symra {
namespace fused {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr std::size_t kFormat = 1;
constexpr const char* kKind = "symra matmul table";
constexpr const char* kAll = "all";

std::size_t count_in(const Json& object, const char* name, std::size_t most = INT32_MAX) {
  const Json& value = object.at(name);
  if (!value.is_number_unsigned() || value.get<std::size_t>() > most) {
    detail::fail(ErrorCode::invalid_argument, "\"{}\" is {}, not a whole number from 0 to {}", name,
                 value.is_structured() ? value.type_name() : value.dump(), most);
  }
  return value.get<std::size_t>();
}

std::size_t bound_in(const Json& object, const char* name) {
  return object.at(name) == kAll ? SIZE_MAX : count_in(object, name, SIZE_MAX);
}

Json bound_to_json(std::size_t bound) { return bound == SIZE_MAX ? Json(kAll) : Json(bound); }

MatmulEntry entry_from(const Json& json) {
  const Json& plan = json.at("plan");
  MatmulEntry entry{
      {parse<MatmulOp>(json.at("op").get<std::string>()),
       parse<DataType>(json.at("dtype").get<std::string>()), json.at("transpose_a").get<bool>(),
       json.at("transpose_b").get<bool>(), static_cast<int>(count_in(json, "pes")),
       json.at("device").get<std::string>(), count_in(json, "m"), count_in(json, "k"), count_in(json, "n")},
      {parse<MatmulMethod>(plan.at("method").get<std::string>()), bound_in(plan, "rows"),
       bound_in(plan, "columns"), static_cast<int>(count_in(plan, "tile")), plan.at("overlap").get<bool>(),
       static_cast<int>(count_in(plan, "blocks")), count_in(plan, "chunk_bytes", SIZE_MAX)},
      json.at("microseconds").get<double>()};
  check_sizes(entry.key.type, entry.key.m, entry.key.k, entry.key.n);
  check_plan(entry.plan, entry.key.op);
  return entry;
}

Json entry_to_json(const MatmulEntry& entry) {
  const auto& [key, plan, microseconds] = entry;
  return {{"op", name_of(key.op)},
          {"dtype", name_of(key.type)},
          {"transpose_a", key.a_transposed},
          {"transpose_b", key.b_transposed},
          {"pes", static_cast<unsigned>(key.pe_count)},
          {"device", key.device},
          {"m", key.m},
          {"k", key.k},
          {"n", key.n},
          {"plan",
           {{"method", name_of(plan.method)},
            {"rows", bound_to_json(plan.rows)},
            {"columns", bound_to_json(plan.columns)},
            {"tile", static_cast<unsigned>(plan.tile)},
            {"overlap", plan.overlap},
            {"blocks", static_cast<unsigned>(plan.blocks)},
            {"chunk_bytes", plan.chunk_bytes}}},
          {"microseconds", microseconds}};
}

std::vector<MatmulEntry> read_entries(std::istream& file, const std::string& path) {
  std::vector<MatmulEntry> entries;
  std::size_t format = 0;
  std::string place;
  try {
    const Json table = Json::parse(file);
    if (table.at("kind") != kKind) throw std::runtime_error("it is another kind of file");
    format = count_in(table, "format");
    if (format == 0) throw std::runtime_error("there is no format 0");
    if (format <= kFormat) {
      for (const Json& entry : table.at("entries").get_ref<const Json::array_t&>()) {
        place = fmt::format("entry {}: ", entries.size() + 1);
        entries.push_back(entry_from(entry));
      }
    }
  } catch (const std::exception& error) {
    detail::fail(ErrorCode::invalid_setting, "the tuning table {} is damaged, so mend or remove it: {}{}",
                 path, place, error.what());
  }
  if (format > kFormat) {
    detail::fail(
        ErrorCode::invalid_setting,
        "the tuning table {} has format {}, and this release reads only up to {}: use a newer Symra, or "
        "another table",
        path, format, kFormat);
  }
  return entries;
}

/// One entry to a line, so that two tables are easy to compare.
std::string table_text(const std::vector<MatmulEntry>& entries) {
  std::string text = fmt::format(R"({{"kind": "{}", "format": {}, "entries": [)", kKind, kFormat);
  for (const MatmulEntry& entry : entries)
    text += (&entry == entries.data() ? "\n" : ",\n") + entry_to_json(entry).dump();
  return text + "\n]}\n";
}

detail::FileDescriptor open_to_write(const fs::path& path, int flags) {
  return detail::FileDescriptor(detail::check_errno(
      open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0666), "write " + path.string()));
}

void replace_file(const fs::path& path, std::string_view text) {
  const fs::path draft = path.string() + ".new";
  const std::string action = "write " + draft.string();
  const detail::FileDescriptor file = open_to_write(draft, O_TRUNC);
  while (!text.empty())
    text.remove_prefix(detail::check_errno(write(file.get(), text.data(), text.size()), action));
  detail::check_errno(fsync(file.get()), action);
  if (fs::exists(path)) fs::permissions(draft, fs::status(path).permissions());
  fs::rename(draft, path);
}

void merge(const fs::path& path, std::span<const MatmulEntry> entries) {
  fs::create_directories(path.parent_path());
  // The table itself cannot carry the lock, since it is replaced.
  const detail::FileDescriptor lock = open_to_write(path.string() + ".lock", 0);
  detail::check_errno(flock(lock.get(), LOCK_EX), "lock " + path.string());
  std::vector<MatmulEntry> all = read_matmul_table(path);
  for (const MatmulEntry& entry : entries) {
    std::erase_if(all, [&](const MatmulEntry& known) { return known.key == entry.key; });
    all.push_back(entry_from(entry_to_json(entry)));  // What could not be read back is never written.
  }
  replace_file(path, table_text(all));
}

}  // namespace
}  // namespace fused

std::string default_matmul_table() {
  if (const std::string path(detail::variable("SYMRA_MATMUL_TABLE")); !path.empty())
    return detail::to_lower(path) == "none" ? "" : path;
  if (const std::string cache(detail::variable("XDG_CACHE_HOME")); !cache.empty())
    return cache + "/symra/matmul.json";
  const std::string home(detail::variable("HOME"));
  return home.empty() ? "" : home + "/.cache/symra/matmul.json";
}

std::vector<MatmulEntry> read_matmul_table(const std::string& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored))
    detail::fail(ErrorCode::invalid_setting, "the tuning table {} is a folder: name a file", path);
  std::ifstream file(path);
  if (!file && (errno == ENOENT || errno == ENOTDIR)) return {};
  if (!file) detail::fail_errno("read the tuning table " + path);
  return fused::read_entries(file, path);
}

void merge_into_matmul_table(const std::string& path, std::span<const MatmulEntry> entries) {
  try {
    // A link to the table stays a link.
    fused::merge(std::filesystem::weakly_canonical(std::filesystem::absolute(path)), entries);
  } catch (const std::filesystem::filesystem_error& error) {
    detail::fail(ErrorCode::system, "cannot write the tuning table {}: {}", path, error.code().message());
  }
}

}  // namespace symra
