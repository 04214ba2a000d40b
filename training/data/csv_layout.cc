// Finds the separator, the title and the header of a CSV file.

#include <algorithm>
#include <map>

#include "training/data/csv_parts.h"

namespace tapeless {
namespace {

constexpr size_t kSampledRecords = 200;

/// The width that most records have, and how many have it. Of equals, the widest.
std::pair<size_t, size_t> usualWidth(const CsvRecords& records,
                                     size_t (CsvRecords::*width)(size_t) const) {
  std::map<size_t, size_t> times;
  for (size_t i = 0; i < std::min(records.size(), kSampledRecords); ++i) {
    ++times[(records.*width)(i)];
  }
  std::pair<size_t, size_t> usual;
  for (const auto& entry : times) {
    if (entry.second >= usual.second) usual = entry;
  }
  return usual;
}

/// The one that gives the most rows of equal width. A comma loses a tie, as it may be in numbers.
char findSeparator(std::string_view text) {
  char best = ',';
  size_t mostRows = 0;
  for (const char candidate : {'\t', ';', '|', ','}) {
    const auto [width, rows] =
        usualWidth(CsvRecords(text, candidate, 1, kSampledRecords), &CsvRecords::width);
    if (width < 2 || rows <= mostRows) continue;
    best = candidate;
    mostRows = rows;
  }
  return best;
}

bool isAnyNumber(std::string_view cell) { return plainNumber(cell, '.') || plainNumber(cell, ','); }

bool hasNumber(const CsvRecords& records, size_t record) {
  for (size_t column = 0; column < records.width(record); ++column) {
    if (isAnyNumber(records.cell(record, column))) return true;
  }
  return false;
}

/// Whether a record has such a cell in a column where the next one has a number.
bool hasAboveNumber(const CsvRecords& records, size_t record, bool (*isSuch)(std::string_view)) {
  for (size_t column = 0; record + 1 < records.size() && column < records.width(record); ++column) {
    if (isSuch(records.cell(record, column)) && isAnyNumber(records.cell(record + 1, column))) {
      return true;
    }
  }
  return false;
}

bool hasNameAboveNumber(const CsvRecords& records, size_t record) {
  return hasAboveNumber(records, record, [](std::string_view cell) {
    return !marksMissing(cell) && !isAnyNumber(cell);
  });
}

/// A title is narrower than the table, or if it is wider has no number; and a header follows it.
size_t titleRecords(const CsvRecords& records, const CsvOptions& options) {
  const size_t used = usualWidth(records, &CsvRecords::usedWidth).first;
  const size_t width = usualWidth(records, &CsvRecords::width).first;
  size_t count = 0;
  while (count < records.size() &&
         (records.usedWidth(count) < used || records.usedWidth(count) > width)) {
    ++count;
  }
  if (count == 0 || count == records.size() || options.header == false) return 0;
  const bool isHeader =
      !hasNumber(records, count) || (options.header && hasNameAboveNumber(records, count));
  return isHeader && (records.width(count - 1) != width || hasNameAboveNumber(records, count))
             ? count
             : 0;
}

/// Whether the cells from `column` on are 0, 1, 2 and so on, as pandas names columns by default.
bool countsFrom(const CsvRecords& records, size_t record, size_t column) {
  const size_t width = records.usedWidth(record);
  for (size_t i = column; i < width; ++i) {
    if (records.cell(record, i) != std::to_string(i - column)) return false;
  }
  return width > column;
}

/// Whether there are rows below, and none has a cell that is written as a whole number.
bool hasNoIntegerBelow(const CsvRecords& records, size_t first) {
  for (size_t record = first + 1; record < std::min(records.size(), kSampledRecords); ++record) {
    for (size_t column = 0; column < records.width(record); ++column) {
      if (numberIn<int64_t>(records.cell(record, column))) return false;
    }
  }
  return first + 1 < records.size();
}

/// Throws FileError if the row could as well be data.
bool isNumberedHeader(const CsvRecords& records, size_t first) {
  const size_t width = records.usedWidth(first);
  const bool standsOut = hasNoIntegerBelow(records, first);
  if (records.cell(first, 0).empty() && countsFrom(records, first, 1)) {
    if (records.cell(first + 1 < records.size() ? first + 1 : first, 0) == "0") return true;
  } else if (!countsFrom(records, first, 0) || (width == 1 && !standsOut)) {
    return false;
  } else if (width > 2 && standsOut) {
    return true;
  }
  throw FileError("line ", records.line(first),
                  " may number the columns, as pandas does. Say whether it is a header");
}

bool startsWithHeader(const CsvRecords& records, size_t first) {
  if (isNumberedHeader(records, first)) return true;
  if (records.usedWidth(first) == 1 && !hasNumber(records, first) &&
      usualWidth(records, &CsvRecords::usedWidth).first > 1) {
    throw FileError("line ", records.line(first),
                    " has one cell, and the others more. If it is a title, give skipLines; if it "
                    "is the header, say so, or give the separator");
  }
  const bool hasName = hasNameAboveNumber(records, first);
  if (hasNumber(records, first)) {
    if (!hasName) return false;
    throw FileError("line ", records.line(first),
                    " has both names and numbers. Say whether it is a header");
  }
  const auto saysMissing = [](std::string_view cell) {
    return !cell.empty() && marksMissing(cell);
  };
  if (hasName || !hasAboveNumber(records, first, saysMissing)) return true;
  throw FileError("line ", records.line(first),
                  " may hold names or missing numbers. Say whether it is a header");
}

std::vector<std::string> columnNames(const CsvRecords& records, size_t first, bool hasHeader) {
  size_t used = 0;
  for (size_t i = first; i < records.size(); ++i) used = std::max(used, records.usedWidth(i));
  const size_t width = std::min(used, records.width(first));
  for (size_t i = first; i < records.size(); ++i) {
    if (records.width(i) >= width && records.usedWidth(i) <= width) continue;
    throw FileError("line ", records.line(i), " has ", records.width(i),
                    records.width(i) == 1 ? " cell" : " cells", ", but line ", records.line(first),
                    " has ", records.width(first),
                    ". If the file is whole, give the separator or skipLines");
  }
  std::vector<std::string> names;
  for (size_t column = 0; column < width; ++column) {
    const std::string_view name = hasHeader ? records.cell(first, column) : "";
    names.push_back(name.empty() ? std::to_string(column) : std::string(name));
  }
  return names;
}

void requireValidOptions(const CsvOptions& options) {
  if (options.separator &&
      std::string_view("\"\n\r").find(*options.separator) != std::string_view::npos) {
    throw ValueError("the separator cannot be a quote or a line ending");
  }
  if (options.decimal && options.decimal != '.' && options.decimal != ',') {
    throw ValueError("the decimal mark must be '.' or ',', not '", *options.decimal, "'");
  }
  if (options.skipLines.value_or(0) < 0) throw ValueError("skipLines cannot be negative");
}

CsvContent parseCsv(std::string_view text, const CsvOptions& options) {
  int64_t line = 1;
  const auto skipLine = [&] {
    text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
    ++line;
  };
  while (line <= options.skipLines.value_or(0) && !text.empty()) skipLine();
  std::optional<char> separator = options.separator;
  if (text.starts_with("sep=") && text.find('\n') == 5) {  // As Excel reads it.
    separator = separator.value_or(text[4]);
    skipLine();
  }
  if (!separator) separator = findSeparator(text);

  CsvRecords records(text, *separator, line, SIZE_MAX);
  if (!records.fault().empty()) throw FileError(records.fault());
  if (records.size() == 0) throw FileError("it has no rows");
  const size_t first = options.skipLines ? 0 : titleRecords(records, options);
  const bool hasHeader = options.header ? *options.header : startsWithHeader(records, first);
  std::vector<std::string> columns = columnNames(records, first, hasHeader);
  if (columns.size() == 1) records.keepBlankRowsAfter(first);
  return {"",
          options,
          *separator,
          std::move(records),
          hasHeader ? first + 1 : first,
          std::move(columns)};
}

}  // namespace

CsvTable readCsv(const std::filesystem::path& path, const CsvOptions& options) {
  try {
    requireValidOptions(options);
    CsvContent content = parseCsv(readTextFile(path, options.encoding), options);
    content.name = path.string();
    for (size_t i = 0; i < content.columns.size(); ++i) {
      content.positions.emplace(content.columns[i], i);
    }
    return CsvTable(std::make_shared<const CsvContent>(std::move(content)));
  } catch (Error& error) {
    error.addContext(message("cannot read '", path.string(), "'"));
    throw;
  }
}

}  // namespace tapeless
