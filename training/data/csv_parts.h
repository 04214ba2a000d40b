#pragma once

#include <charconv>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tapeless/training/data/csv.h"

namespace tapeless {

inline constexpr std::string_view kNoBreakSpace = "\u00A0";

/// Takes `prefix` off `text` if it is there. Debian's Abseil has that only for a string_view of its
/// own.
inline bool consumePrefix(std::string_view& text, std::string_view prefix) {
  const bool isThere = text.starts_with(prefix);
  if (isThere) text.remove_prefix(prefix.size());
  return isThere;
}

/// The file as UTF-8, without a byte-order mark and with "\n" for each line ending.
std::string readTextFile(const std::filesystem::path& path, std::string encoding);

/// The rows of a CSV file that are not blank.
class CsvRecords {
 public:
  /// Reads at most `most` records. `line` is the number of the text's first line.
  CsvRecords(std::string_view text, char separator, int64_t line, size_t most);

  size_t size() const { return records_.size(); }
  int64_t line(size_t record) const { return records_[record].line; }
  size_t width(size_t record) const { return records_[record].width; }
  /// The width without the empty cells at the end.
  size_t usedWidth(size_t record) const;
  /// Empty beyond the record's width.
  std::string_view cell(size_t record, size_t column) const;
  /// Why the reading ended early; empty if it did not.
  const std::string& fault() const { return fault_; }

  /// For a table of one column, where an empty cell looks like a blank row. Those at the end of the
  /// file count only if they are quoted.
  void keepBlankRowsAfter(size_t record);

 private:
  struct Record {
    int64_t line;
    size_t firstCell;
    size_t width;
  };

  struct Blank {
    int64_t line;
    bool isQuoted;
  };

  void readCell(std::string_view& text, char separator, int64_t& line);

  std::string letters_;
  std::vector<size_t> bounds_ = {0};  ///< Of the cells in `letters_`.
  std::vector<Record> records_;
  std::vector<Blank> blanks_;
  std::string fault_;
};

struct CsvContent {
  std::string name;  ///< Of the file, for messages.
  CsvOptions options;
  char separator;
  CsvRecords records;
  size_t firstRow;
  std::vector<std::string> columns;
  std::multimap<std::string, size_t> positions = {};  ///< Of the columns, by name.
};

/// Names the file, the line, the column and the cell before the `cause`.
FileError cellError(const CsvContent& csv, size_t record, size_t column, std::string_view cause);

/// None unless all of `plain` is a number, as C writes one, that `T` can hold.
template <class T>
std::optional<T> numberIn(std::string_view plain) {
  T number = 0;
  const auto [end, failure] = std::from_chars(plain.data(), plain.data() + plain.size(), number);
  return failure == std::errc() && end == plain.data() + plain.size() ? std::optional(number)
                                                                      : std::nullopt;
}

/// `cell` as C writes a number, if it is one with this decimal mark.
std::optional<std::string> plainNumber(std::string_view cell, char decimal);
bool marksMissing(std::string_view cell);
/// [rows, columns].
NDArray readNumbers(const CsvContent& csv, const std::vector<size_t>& columns, DataType dtype);

}  // namespace tapeless
