#include "perf/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <system_error>
#include <utility>

#include "symra/error.hpp"
#include "symra/info.hpp"
#include "symra/names.hpp"

namespace symra::perf {
namespace {

using Json = nlohmann::ordered_json;

void check_file(const std::ofstream& file, const std::string& path) {
  if (!file) throw std::system_error(errno, std::generic_category(), "cannot write " + path);
}

std::ofstream create(const std::string& path) {
  if (path.empty()) return {};
  std::ofstream file(path, std::ios::app);
  check_file(file, path);
  return file;
}

void write(std::ofstream& file, const std::string& path, const std::string& text) {
  if (!file.is_open()) return;
  if (std::filesystem::is_regular_file(path)) std::filesystem::resize_file(path, 0);
  file << text << std::flush;
  check_file(file, path);
}

double gigabytes_per_second(const Result& result) {
  return static_cast<double>(result.bytes) / result.median_seconds / 1e9;
}

double millions_per_second(const Result& result) { return 1e-6 / result.median_seconds; }

bool has_blocks(const Record& record) { return record.what.path.origin == Origin::kernel; }

/// The library does not tell how long each part of its own stripe takes.
bool has_speed_of(const Record& record, Link link) {
  const Path& path = record.what.path;
  return std::ranges::count(path.links, link) != 0 && path.links.size() > 1 &&
         (record.operation->traits.links == LinkUse::two || has_blocks(record));
}

double gigabytes_per_second(const Result& result, Link link) {
  return result.parts.bytes_per_second.at(static_cast<std::size_t>(link)) / 1e9;
}

std::string join_links(const Path& path, std::string_view separator) {
  std::vector<std::string_view> names(path.links.size());
  std::ranges::transform(path.links, names.begin(), name_of<Link>);
  return fmt::format("{}", fmt::join(names, separator));
}

std::string ratio_of(const Path& path) {
  return path.ratio.empty() ? "measured" : fmt::format("{:.3g}", fmt::join(path.ratio, ":"));
}

/// Options that do not apply to the operation are null.
Json fields_of(const Record& record) {
  const Traits& traits = record.operation->traits;
  const Case& what = record.what;
  const auto only_if = [](bool applies, const Json& value) { return applies ? value : Json(); };
  const auto rounded = [](double value) { return std::round(value * 1e6) / 1e6; };
  const Path& path = what.path;
  const Breakdown& parts = record.result.parts;
  const auto speed_of = [&](Link link) {
    return only_if(has_speed_of(record, link), rounded(gigabytes_per_second(record.result, link)));
  };
  return {{"operation", record.operation->name},
          {"device", name_of(record.device)},
          {"pes", record.pe_count},
          {"dtype", only_if(traits.arrays, name_of(what.type))},
          {"op", only_if(traits.reduces, name_of(what.op))},
          {"buffers", only_if(traits.arrays, name_of(what.buffers))},
          {"in_place", only_if(traits.in_place, what.in_place)},
          {"algorithm", name_of(record.algorithm)},
          {"mode", only_if(!traits.pair, name_of(what.mode))},
          {"bytes", record.result.bytes},
          {"calls", what.calls},
          {"rounds", record.result.rounds},
          {"median_us", rounded(record.result.median_seconds * 1e6)},
          {"p99_us", rounded(record.result.p99_seconds * 1e6)},
          {"gb_per_s", only_if(traits.completes, rounded(gigabytes_per_second(record.result)))},
          {"link", only_if(!path.links.empty(), join_links(path, "+"))},
          {"link_named", only_if(traits.links != LinkUse::none, path.is_named)},
          {"ratio", only_if(traits.links == LinkUse::stripe, ratio_of(path))},
          {"from", only_if(traits.pair, name_of(path.origin))},
          {"peer", only_if(traits.pair, path.peer)},
          {"million_per_s", only_if(traits.pair, rounded(millions_per_second(record.result)))},
          {"blocks", only_if(has_blocks(record), parts.lanes)},
          {"slowest_block_us", only_if(has_blocks(record), rounded(parts.slowest_seconds * 1e6))},
          {"mean_block_us", only_if(has_blocks(record), rounded(parts.mean_seconds * 1e6))},
          {"mapped_gb_per_s", speed_of(Link::mapped)},
          {"copy_gb_per_s", speed_of(Link::copy)},
          {"network_gb_per_s", speed_of(Link::network)}};
}

/// Values are numbers and plain words, so nothing needs quoting.
std::string csv_of(const Json& rows) {
  std::vector<std::string> cells;
  for (const auto& column : rows.at(0).items()) cells.push_back(column.key());
  std::string text = fmt::format("{}\n", fmt::join(cells, ","));
  for (const Json& row : rows) {
    cells.clear();
    for (const Json& value : row) {
      if (value.is_string()) {
        cells.push_back(value.get<std::string>());
      } else {
        cells.push_back(value.is_null() ? "" : value.dump());
      }
    }
    text += fmt::format("{}\n", fmt::join(cells, ","));
  }
  return text;
}

std::string title_of(const Record& record) {
  const Traits& traits = record.operation->traits;
  const Case& what = record.what;
  const std::string pes = traits.pair
                              ? fmt::format("PEs 0 and {}", what.path.peer)
                              : fmt::format("{} PE{}", record.pe_count, record.pe_count == 1 ? "" : "s");
  std::string title = fmt::format("{}{}: {} on {}", record.operation->name, describe(traits, what.path), pes,
                                  name_of(record.device));
  if (!traits.pair) title += fmt::format(", {}", name_of(what.mode));
  if (traits.arrays) title += fmt::format(", {} buffers, {}", name_of(what.buffers), name_of(what.type));
  if (traits.reduces) title += fmt::format(" {}", name_of(what.op));
  if (what.in_place) title += ", in place";
  if (record.algorithm != Algorithm::automatic) title += fmt::format(", {}", name_of(record.algorithm));
  if (traits.legs == 2) title += ", half round trip";
  return title;
}

struct Cell {
  std::string heading;
  int width;
  std::string text;
};

std::vector<Cell> cells_of(const Record& record) {
  const Traits& traits = record.operation->traits;
  const Result& result = record.result;
  const auto time = [](double seconds) { return fmt::format("{:.3f}", seconds * 1e6); };
  const auto rate = [](double value) { return fmt::format("{:.2f}", value); };
  std::vector<Cell> cells = {{"size", 11, format_bytes(result.bytes)},
                             {"median us", 12, time(result.median_seconds)},
                             {"p99 us", 12, time(result.p99_seconds)}};
  if (traits.completes) cells.push_back({"GB/s", 9, rate(gigabytes_per_second(result))});
  cells.push_back({"rounds", 8, fmt::to_string(result.rounds)});
  cells.push_back({"calls", 6, fmt::to_string(record.what.calls)});
  if (traits.pair && traits.links == LinkUse::one)
    cells.push_back({"M/s", 9, fmt::format("{:.3f}", millions_per_second(result))});
  if (traits.links == LinkUse::stripe) cells.push_back({"ratio", 14, ratio_of(record.what.path)});
  for (const Link link : record.what.path.links) {
    if (has_speed_of(record, link))
      cells.push_back({fmt::format("{} GB/s", name_of(link)), 12, rate(gigabytes_per_second(result, link))});
  }
  if (has_blocks(record) && record.what.path.blocks > 1) {
    cells.push_back({"blocks", 6, fmt::to_string(result.parts.lanes)});
    cells.push_back({"slowest us", 12, time(result.parts.slowest_seconds)});
    cells.push_back({"mean us", 12, time(result.parts.mean_seconds)});
  }
  return cells;
}

}  // namespace

std::string describe(const Traits& traits, const Path& path) {
  std::string text = traits.pair ? fmt::format(" from {}", name_of(path.origin)) : "";
  if (path.links.empty()) return text;
  const std::string links = join_links(path, "+");
  return fmt::format("{} over {}", text, path.is_named ? links : fmt::format("auto ({})", links));
}

Report::Report(ReportPaths paths)
    : paths_(std::move(paths)), csv_(create(paths_.csv)), json_(create(paths_.json)) {
  if (std::error_code no_file; std::filesystem::equivalent(paths_.csv, paths_.json, no_file))
    throw Error(ErrorCode::invalid_setting, "--csv and --json name the same file");
}

void Report::add(const Record& record) {
  const std::vector<Cell> cells = cells_of(record);
  const auto print_line = [&](auto part) {
    std::vector<std::string> line;
    line.reserve(cells.size());
    for (const Cell& cell : cells) line.push_back(fmt::format("{:>{}}", cell.*part, cell.width));
    fmt::print("{}\n", fmt::join(line, " "));
  };
  if (records_.empty() || title_of(records_.back()) != title_of(record)) {
    fmt::print("{}{}\n", records_.empty() ? "" : "\n", title_of(record));
    print_line(&Cell::heading);
  }
  print_line(&Cell::text);
  std::fflush(stdout);
  records_.push_back(record);
}

void Report::save() {
  Json rows = Json::array();
  for (const Record& record : records_) rows.push_back(fields_of(record));
  write(csv_, paths_.csv, csv_of(rows));
  write(json_, paths_.json, Json{{"version", version()}, {"results", rows}}.dump(2) + '\n');
}

}  // namespace symra::perf
