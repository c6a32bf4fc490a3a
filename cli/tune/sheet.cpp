#include "tune/sheet.hpp"

#include <csv.h>
#include <iconv.h>

#include <algorithm>
#include <fstream>

#include "base/fail.hpp"
#include "base/posix.hpp"
#include "base/text.hpp"

namespace symra::tools {
namespace {

using detail::fail;

constexpr std::size_t kLargestFile = std::size_t{4} << 20;

void replace_all(std::string& text, std::string_view old_part, std::string_view new_part) {
  std::string result;
  std::size_t done = 0;
  for (std::size_t at = 0; (at = text.find(old_part, done)) != std::string::npos; done = at + old_part.size())
    result.append(text, done, at - done).append(new_part);
  text = result.append(text, done);
}

std::string from_utf16(std::string bytes, const std::string& path) {
  std::string text(2 * bytes.size(), '\0');
  char* input = bytes.data();
  char* output = text.data();
  std::size_t input_left = bytes.size();
  std::size_t output_left = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  iconv(converter, &input, &input_left, &output, &output_left);
  iconv_close(converter);
  if (input_left != 0) fail(ErrorCode::invalid_argument, "{} is damaged UTF-16 text", path);
  return text.substr(0, text.size() - output_left);
}

/// With plain spaces and line feeds, and without the marks that cannot be seen.
std::string read_text(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text(kLargestFile + 1, '\0');
  if (!file || file.read(text.data(), std::ssize(text)).bad()) detail::fail_errno("read " + path);
  text.resize(file.gcount());
  if (text.size() > kLargestFile)
    fail(ErrorCode::limit_exceeded, "{} is over 4 MiB, too large for a list of shapes", path);
  if (text.starts_with("PK\3\4")) fail(ErrorCode::invalid_argument, "{} is a workbook: save it as CSV", path);
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) text = from_utf16(text, path);
  for (const char* mark : {"\ufeff", "\u200b", "\x1a"}) replace_all(text, mark, "");
  for (const char* space : {"\u00a0", "\u202f"}) replace_all(text, space, " ");
  for (const char* line_end : {"\r\n", "\r"}) replace_all(text, line_end, "\n");
  return text;
}

/// A spreadsheet's errors, such as #N/A, start with the same sign.
bool is_comment(std::string_view line) {
  line = detail::trim(line);
  return line.starts_with('#') &&
         (line.size() == 1 || std::isspace(static_cast<unsigned char>(line[1])) != 0);
}

/// Leaves out comments, and the records whose cells are all empty.
std::vector<Record> split_records(std::string_view text, char separator, const std::string& path) {
  struct Progress {
    std::vector<Record> records;
    Record open;
  } progress{};
  const auto on_cell = [](void* bytes, std::size_t size, void* state) {
    static_cast<Progress*>(state)->open.cells.emplace_back(
        detail::trim({static_cast<const char*>(bytes), size}));
  };
  const auto on_record = [](int /*end*/, void* state) {
    auto& [records, open] = *static_cast<Progress*>(state);
    while (!open.cells.empty() && open.cells.back().empty()) open.cells.pop_back();
    if (!open.cells.empty()) records.push_back(std::move(open));
    open = {};
  };
  csv_parser parser{};
  csv_init(&parser, CSV_REPALL_NL);
  csv_set_delim(&parser, separator);
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string line = std::string(text.substr(0, text.find('\n'))) + '\n';
    text.remove_prefix(std::min(line.size(), text.size()));
    if (progress.open.line == 0 && is_comment(line)) continue;
    if (progress.open.line == 0) progress.open.line = number;
    csv_parse(&parser, line.data(), line.size(), on_cell, on_record, &progress);
  }
  csv_free(&parser);
  if (progress.open.line != 0)
    fail(ErrorCode::invalid_argument, "{}, line {}: a quote is never closed", path, progress.open.line);
  return std::move(progress.records);
}

/// The separator that makes a header of the earliest line, and the text from that line on. A title may hold
/// anything, a stray quote included, so the lines above it are blanked.
std::optional<char> skip_to_header(std::string& text, const std::string& path, HeaderTest is_header) {
  constexpr std::size_t kLongestTitle = 100;  // lines
  std::size_t start = 0;
  for (std::size_t number = 0; number < kLongestTitle && start < text.size(); ++number) {
    const std::size_t end = std::min(text.find('\n', start), text.size());
    std::string line = text.substr(start, end - start);
    std::erase_if(line, [](char c) { return c == '"' || c == '#'; });  // NumPy makes the header a comment.
    for (const char separator : {',', ';', '\t', '|'}) {
      if (std::ranges::none_of(split_records(line, separator, path), is_header)) continue;
      text.replace(0, start + (text[start] == '#' ? 1 : 0), number, '\n');
      return separator;
    }
    start = end + 1;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Sheet> read_sheet(const std::string& path, HeaderTest is_header) {
  std::string text = read_text(path);
  const std::optional<char> separator = skip_to_header(text, path, is_header);
  if (!separator) return std::nullopt;
  Sheet sheet{*separator, split_records(text, *separator, path)};
  if (!is_header(sheet.records.front()))
    fail(ErrorCode::invalid_argument, "{}, line {}: the header is quoted as one cell", path,
         sheet.records.front().line);
  return sheet;
}

}  // namespace symra::tools
