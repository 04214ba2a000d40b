// From the cells of a CSV file to numbers.

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "tapeless/core/indices.h"
#include "training/data/csv_parts.h"

namespace tapeless {
namespace {

size_t leadingDigits(std::string_view text) {
  return std::ranges::find_if_not(text, absl::ascii_isdigit) - text.begin();
}

/// Takes a mark and three digits off the front of `text`, and gives the digits; or nothing.
std::string_view takeThousands(std::string_view& text, char decimal) {
  const std::array<std::string_view, 6> marks = {
      decimal == '.' ? "," : ".", " ", kNoBreakSpace, "\u202F", "'", "\u2019"};
  for (const std::string_view mark : marks) {
    if (!text.starts_with(mark) || leadingDigits(text.substr(mark.size())) != 3) continue;
    const std::string_view digits = text.substr(mark.size(), 3);
    text.remove_prefix(mark.size() + 3);
    return digits;
  }
  return {};
}

/// Reads the numbers of a table's columns.
class NumberReader {
 public:
  explicit NumberReader(const CsvContent& csv) : csv_(csv) {}

  NDArray read(size_t column, DataType dtype) {
    const auto readWide = isFloating(dtype)           ? &NumberReader::readAs<double>
                          : dtype == DataType::UINT64 ? &NumberReader::readAs<uint64_t>
                                                      : &NumberReader::readAs<int64_t>;
    return narrowed((this->*readWide)(column, dtype), column, dtype);
  }

 private:
  template <class Wide>
  NDArray readAs(size_t column, DataType dtype) {
    const std::optional<char> decimal = decimalOf(column);
    NDArray wide = NDArray::zeros({csv_.records.size() - csv_.firstRow}, dataTypeOf<Wide>);
    for (size_t record = csv_.firstRow; record < csv_.records.size(); ++record) {
      const std::string plain = plainCell(record, column, decimal);
      const double number =
          plain.empty() ? csv_.options.missing.value() : parsed(plain, record, column);
      const bool isExact = number == std::floor(number) && std::abs(number) < 0x1p53 &&
                           (std::is_signed_v<Wide> || number >= 0);
      std::optional<Wide> value;
      if (std::is_floating_point_v<Wide> || isExact) {
        value = static_cast<Wide>(number);
      } else {
        value = numberIn<Wide>(plain);
      }
      if (!value) throw cellError(csv_, record, column, message("does not fit ", dtype));
      wide.data<Wide>()[record - csv_.firstRow] = *value;
    }
    return wide;
  }

  /// The mark of the first cell that is a number with only one of them.
  std::optional<char> evidenceIn(size_t column) const {
    for (size_t record = csv_.firstRow; record < csv_.records.size(); ++record) {
      const std::string_view cell = csv_.records.cell(record, column);
      if (cell.find_first_of(".,") == std::string_view::npos) continue;
      const bool takesPoint = plainNumber(cell, '.').has_value();
      if (takesPoint != plainNumber(cell, ',').has_value()) return takesPoint ? '.' : ',';
    }
    return std::nullopt;
  }

  std::optional<char> decimalOf(size_t column) {
    if (csv_.options.decimal) return csv_.options.decimal;
    if (const std::optional<char> own = evidenceIn(column)) return own;
    for (; searched_ < csv_.columns.size(); ++searched_) {
      if (const std::optional<char> mark = evidenceIn(searched_)) marks_.insert(*mark);
    }
    return marks_.size() == 1 ? std::optional(*marks_.begin()) : std::nullopt;
  }

  /// Empty for a missing number that has a stand-in.
  std::string plainCell(size_t record, size_t column, std::optional<char> decimal) const {
    const std::string_view cell = csv_.records.cell(record, column);
    const char mark = decimal.value_or('.');
    const auto withOtherMark = [&] { return plainNumber(cell, mark == '.' ? ',' : '.'); };
    if (const std::optional<std::string> plain = plainNumber(cell, mark)) {
      // Whatever separates cells by commas writes decimal points.
      const bool isUsual = csv_.separator == ',' && cell.find(',') == std::string_view::npos;
      if (decimal || isUsual || withOtherMark() == plain) return *plain;
      throw cellError(csv_, record, column,
                      "may have decimals or thousands. Give the decimal mark");
    }
    if (marksMissing(cell)) {
      if (csv_.options.missing) return "";
      throw cellError(csv_, record, column, "is not a number. Give `missing` to stand in for it");
    }
    throw cellError(csv_, record, column,
                    withOtherMark()
                        ? message("is not a number with the column's decimal mark '", mark, "'")
                        : "is not a number");
  }

  double parsed(const std::string& plain, size_t record, size_t column) const {
    if (const std::optional<double> number = numberIn<double>(plain)) return *number;
    throw cellError(csv_, record, column, "is out of range");
  }

  NDArray narrowed(const NDArray& wide, size_t column, DataType dtype) const {
    NDArray narrow = wide.castTo(dtype);
    const std::vector<double> before = wide.toVector<double>();
    const std::vector<double> after = narrow.toVector<double>();
    for (size_t row = 0; row < before.size(); ++row) {
      if (isFloating(dtype) ? std::isinf(before[row]) == std::isinf(after[row])
                            : before[row] == after[row]) {
        continue;
      }
      throw cellError(csv_, csv_.firstRow + row, column, message("does not fit ", dtype));
    }
    return narrow;
  }

  const CsvContent& csv_;
  size_t searched_ = 0;  ///< The columns whose evidence is in `marks_`.
  std::set<char> marks_;
};

}  // namespace

std::optional<std::string> plainNumber(std::string_view cell, char decimal) {
  std::string plain;
  if (consumePrefix(cell, "-") || consumePrefix(cell, "\u2212")) {
    plain = "-";
  } else {
    consumePrefix(cell, "+");
  }
  const size_t digits = leadingDigits(cell);
  const bool mayGroup = digits >= 1 && digits <= 3 && cell[0] != '0';
  plain += cell.substr(0, digits);
  cell.remove_prefix(digits);
  for (std::string_view group; mayGroup && !(group = takeThousands(cell, decimal)).empty();) {
    plain += group;
  }
  if (consumePrefix(cell, {&decimal, 1})) plain += '.';
  if (cell.starts_with('.') || cell.starts_with('-')) return std::nullopt;
  plain += cell;

  double number = 0;
  const char* end = plain.data() + plain.size();
  const auto [stop, failure] = std::from_chars(plain.data(), end, number);
  if (stop != end || failure == std::errc::invalid_argument || std::isnan(number)) {
    return std::nullopt;
  }
  return plain;
}

bool marksMissing(std::string_view cell) {
  constexpr std::array<const char*, 8> kMarks = {"",    "na",   "n/a",  "#n/a",
                                                 "nan", "null", "none", "?"};
  return std::ranges::any_of(kMarks, [&](const char* mark) {
    return absl::EqualsIgnoreCase({cell.data(), cell.size()}, mark);
  });
}

NDArray readNumbers(const CsvContent& csv, const std::vector<size_t>& columns, DataType dtype) {
  NDArray values = NDArray::zeros({csv.records.size() - csv.firstRow, columns.size()}, dtype);
  NumberReader reader(csv);
  for (int64_t i = 0; i < std::ssize(columns); ++i) {
    values.slice({indices::all(), indices::at(i)}).copyFrom(reader.read(columns[i], dtype));
  }
  return values;
}

}  // namespace tapeless
