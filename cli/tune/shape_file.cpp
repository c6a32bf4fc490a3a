#include "tune/shape_file.hpp"

#include <csv.h>
#include <iconv.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <optional>

#include "base/fail.hpp"
#include "base/posix.hpp"
#include "base/text.hpp"

namespace symra::tools {
namespace {

using detail::fail;

constexpr std::size_t kLargestFile = std::size_t{4} << 20;
constexpr std::array<std::string_view, 5> kColumns{"M", "K", "N", "Transpose A", "Transpose B"};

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

struct Record {
  std::size_t line;
  std::vector<std::string> cells;
};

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

/// Which of kColumns a heading names, whatever its case and punctuation.
std::optional<std::size_t> meaning_of(std::string_view heading) {
  std::string word = detail::to_lower(heading);
  std::erase_if(word, [](unsigned char c) { return std::isalnum(c) == 0; });
  constexpr std::pair<std::string_view, std::size_t> kSpellings[] = {
      {"m", 0},      {"k", 1},      {"n", 2},           {"transposea", 3}, {"transposeb", 4},
      {"transa", 3}, {"transb", 4}, {"transposeda", 3}, {"transposedb", 4}};
  const auto* found = std::ranges::find(kSpellings, word, &std::pair<std::string_view, std::size_t>::first);
  return found != std::end(kSpellings) ? std::optional(found->second) : std::nullopt;
}

bool is_header(const Record& record) {
  const auto has = [&](std::size_t column) {
    return std::ranges::any_of(record.cells,
                               [&](const std::string& cell) { return meaning_of(cell) == column; });
  };
  return has(0) && has(1) && has(2);
}

/// Without a fraction of zeros, unless its three digits could be thousands.
std::string_view whole_part(std::string_view text) {
  const std::size_t point = text.find_last_of(".,");
  const std::string_view fraction = text.substr(point + 1);
  const bool is_zeros =
      point != std::string_view::npos && fraction.find_first_not_of('0') == std::string_view::npos;
  const bool may_be_thousands = fraction.size() == 3 && (point <= 3 || text[point - 4] == text[point]);
  return is_zeros && !may_be_thousands ? text.substr(0, point) : text;
}

class TableReader {
 public:
  TableReader(const std::string& path, char separator) : path_(path), separator_(separator) {}

  void read_header(const Record& header, std::vector<std::string>& ignored) {
    positions_ = {};
    width_ = header.cells.size();
    for (std::size_t position = 0; position < width_; ++position) {
      const std::string& heading = header.cells[position];
      if (const std::optional<std::size_t> column = meaning_of(heading)) {
        if (positions_[*column]) refuse(header, position, "names a column a second time");
        positions_[*column] = position;
      } else if (detail::to_lower(heading).find("trans") != std::string::npos) {
        refuse(header, position, "is neither Transpose A nor Transpose B");
      } else if (!heading.empty()) {
        ignored.push_back(heading);
      }
    }
  }

  [[nodiscard]] Shape read_shape(Record record) const {
    if (record.cells.size() > width_)
      refuse(record, record.cells.size() - 1, "lies beyond the header's last column");
    record.cells.resize(width_);
    return {size_in(record, 0), size_in(record, 1), size_in(record, 2), flag_in(record, 3),
            flag_in(record, 4)};
  }

 private:
  [[noreturn]] void refuse(const Record& record, std::size_t position, std::string_view why) const {
    constexpr std::size_t kLongestShown = 60;
    const auto* known = std::ranges::find(positions_, position);
    const std::string name =
        known != positions_.end() ? fmt::format(" ({})", kColumns[known - positions_.begin()]) : "";
    std::string shown = record.cells[position].substr(0, kLongestShown);
    std::ranges::replace_if(shown, [](unsigned char c) { return std::iscntrl(c) != 0; }, '?');
    fail(ErrorCode::invalid_argument, "{}, line {}, column {}{}: \"{}\" {}", path_, record.line, position + 1,
         name, shown, why);
  }

  [[nodiscard]] std::size_t size_in(const Record& record, std::size_t column) const {
    const std::size_t position = *positions_[column];
    std::string digits(whole_part(record.cells[position]));
    if (digits.starts_with('+')) digits.erase(0, 1);
    // Where commas separate the cells, a comma inside one is no decimal mark.
    if (digits.size() <= 7 && (digits.ends_with(".000") || (digits.ends_with(",000") && separator_ != ',')))
      refuse(record, position, "may be thousands or a fraction: write the digits alone");
    if (const std::size_t first = digits.find_first_of(",.' _");
        first >= 1 && first <= 3 && digits[0] != '0') {
      const char mark = digits[first];
      bool is_grouped = (digits.size() - first) % 4 == 0;
      for (std::size_t at = first; at < digits.size(); ++at)
        is_grouped &= (digits[at] == mark) == ((at - first) % 4 == 0);
      if (is_grouped) std::erase(digits, mark);
    }
    const auto size = detail::parse_quantity<double>(digits);
    if (!size || !size->unit.empty() || size->number < 1 || size->number > INT32_MAX ||
        size->number != std::floor(size->number))
      refuse(record, position, "is not a whole number from 1 to 2147483647");
    return static_cast<std::size_t>(size->number);
  }

  [[nodiscard]] bool flag_in(const Record& record, std::size_t column) const {
    constexpr std::string_view kYes[] = {"1", "true", "yes", "y", "t", "wahr", "vrai", "verdadero"};
    constexpr std::string_view kNo[] = {"0", "false", "no", "n", "f", "falsch", "faux", "falso", ""};
    if (!positions_[column]) return false;
    const std::string word = detail::to_lower(whole_part(record.cells[*positions_[column]]));
    if (std::ranges::count(kYes, word) + std::ranges::count(kNo, word) == 0)
      refuse(record, *positions_[column], "is none of 0, 1, TRUE and FALSE");
    return std::ranges::count(kYes, word) != 0;
  }

  const std::string& path_;
  char separator_;
  std::array<std::optional<std::size_t>, kColumns.size()> positions_;
  std::size_t width_ = 0;
};

/// The separator that makes a header of the earliest line, and the text from that line on. A title may hold
/// anything, a stray quote included, so the lines above it are blanked.
char skip_to_header(std::string& text, const std::string& path) {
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
  fail(ErrorCode::invalid_argument, "{} has no header with the columns M, K and N", path);
}

}  // namespace

ShapeFile read_shape_file(const std::string& path) {
  std::string text = read_text(path);
  const char separator = skip_to_header(text, path);
  const std::vector<Record> records = split_records(text, separator, path);
  if (!is_header(records.front()))
    fail(ErrorCode::invalid_argument, "{}, line {}: the header is quoted as one cell", path,
         records.front().line);
  TableReader reader(path, separator);
  ShapeFile file;
  for (const Record& record : records) {
    is_header(record) ? reader.read_header(record, file.ignored_columns)
                      : file.shapes.push_back(reader.read_shape(record));
  }
  if (file.shapes.empty()) fail(ErrorCode::invalid_argument, "{} has no shapes below its header", path);
  return file;
}

}  // namespace symra::tools
