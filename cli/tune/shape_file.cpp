#include "tune/shape_file.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "tune/sheet.hpp"

namespace symra::tools {
namespace {

constexpr std::array<std::string_view, 5> kColumns{"M", "K", "N", "Transpose A", "Transpose B"};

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

class ShapeReader {
 public:
  ShapeReader(const std::string& path, char separator) : path_(path), separator_(separator) {}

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
    detail::fail(ErrorCode::invalid_argument, "{}, line {}, column {}{}: \"{}\" {}", path_, record.line,
                 position + 1, name, shown, why);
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

}  // namespace

ShapeFile read_shape_file(const std::string& path) {
  const std::optional<Sheet> sheet = read_sheet(path, is_header);
  if (!sheet) detail::fail(ErrorCode::invalid_argument, "{} has no header with the columns M, K and N", path);
  ShapeReader reader(path, sheet->separator);
  ShapeFile file;
  for (const Record& record : sheet->records) {
    is_header(record) ? reader.read_header(record, file.ignored_columns)
                      : file.shapes.push_back(reader.read_shape(record));
  }
  if (file.shapes.empty())
    detail::fail(ErrorCode::invalid_argument, "{} has no shapes below its header", path);
  return file;
}

}  // namespace symra::tools
