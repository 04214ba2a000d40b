#include "tapeless/training/data/csv.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>
#include <absl/strings/strip.h>

#include "training/data/csv_parts.h"

namespace tapeless {
namespace {

size_t columnIndex(const CsvContent& csv, const std::string& name) {
  const size_t times = csv.positions.count(name);
  if (times == 1) return csv.positions.find(name)->second;
  if (times > 1) throw ValueError("'", csv.name, "' has ", times, " columns named '", name, "'");
  constexpr size_t kMostNames = 20;
  std::string names;
  for (size_t i = 0; i < std::min(csv.columns.size(), kMostNames); ++i) {
    names += message(i == 0 ? "'" : ", '", csv.columns[i], "'");
  }
  throw ValueError("'", csv.name, "' has no column '", name, "', only ", names,
                   csv.columns.size() > kMostNames ? " and more" : "");
}

std::vector<std::string> sortedClasses(const std::vector<std::string>& cells) {
  const std::set<std::string> distinct(cells.begin(), cells.end());
  std::vector<std::string> classes(distinct.begin(), distinct.end());
  if (std::ranges::all_of(classes, [](const std::string& text) {
        return std::isfinite(numberIn<double>(text).value_or(NAN));
      })) {
    std::ranges::stable_sort(classes, {}, numberIn<double>);
  }
  return classes;
}

/// What two spellings of one class have in common. Single letters may well be two classes.
std::string likenessOf(const std::string& label) {
  if (const std::optional<int64_t> whole = numberIn<int64_t>(label)) return std::to_string(*whole);
  if (const std::optional<double> real = numberIn<double>(label)) {
    return absl::StrFormat("%.17g", *real);
  }
  return label.size() == 1 ? label : absl::AsciiStrToLower(absl::StripSuffix(label, "."));
}

void requireUnlike(const CsvContent& csv, const std::string& column,
                   const std::vector<std::string>& cells, const std::vector<std::string>& classes) {
  std::map<std::string, std::string_view> byLikeness;
  for (const std::string& label : classes) {
    const auto [like, isNew] = byLikeness.try_emplace(likenessOf(label), label);
    if (isNew) continue;
    throw cellError(
        csv, csv.firstRow + (std::ranges::find(cells, like->second) - cells.begin()),
        columnIndex(csv, column),
        message("differs from '", label,
                "' only in case or spelling. If they are two classes, give the classes"));
  }
}

}  // namespace

FileError cellError(const CsvContent& csv, size_t record, size_t column, std::string_view cause) {
  constexpr size_t kMostLetters = 60;
  const std::string_view cell = csv.records.cell(record, column).substr(0, kMostLetters);
  return FileError("'", csv.name, "', line ", csv.records.line(record), ", column '",
                   csv.columns[column],
                   "': ", cell.empty() ? "an empty cell" : message("'", cell, "'"), " ", cause);
}

int64_t CsvTable::rowCount() const {
  return static_cast<int64_t>(content_->records.size() - content_->firstRow);
}

const std::vector<std::string>& CsvTable::columns() const { return content_->columns; }

std::vector<std::string> CsvTable::columnsExcept(const std::vector<std::string>& names) const {
  std::set<size_t> excluded;
  for (const std::string& name : names) excluded.insert(columnIndex(*content_, name));
  std::vector<std::string> rest;
  for (size_t i = 0; i < columns().size(); ++i) {
    if (!excluded.contains(i)) rest.push_back(columns()[i]);
  }
  return rest;
}

NDArray CsvTable::matrix(const std::vector<std::string>& names, DataType dtype) const {
  if (isComplex(dtype) || dtype == DataType::UTF8) {
    throw TypeError("a CSV file cannot be read as ", dtype);
  }
  std::vector<size_t> chosen;
  for (const std::string& name : names) chosen.push_back(columnIndex(*content_, name));
  return readNumbers(*content_, chosen, dtype);
}

NDArray CsvTable::column(const std::string& name, DataType dtype) const {
  return matrix({name}, dtype).withShape({rowCount()});
}

std::vector<std::string> CsvTable::text(const std::string& name) const {
  const size_t index = columnIndex(*content_, name);
  std::vector<std::string> cells;
  for (size_t record = content_->firstRow; record < content_->records.size(); ++record) {
    cells.emplace_back(content_->records.cell(record, index));
  }
  return cells;
}

ClassLabels CsvTable::labels(const std::string& name, std::vector<std::string> classes) const {
  const std::vector<std::string> cells = text(name);
  if (classes.empty()) {
    classes = sortedClasses(cells);
    requireUnlike(*content_, name, cells, classes);
  }
  std::map<std::string_view, int64_t> positions;
  for (const std::string& label : classes) {
    if (!positions.try_emplace(label, std::ssize(positions)).second) {
      throw ValueError("the class '", label, "' is given twice");
    }
  }
  std::vector<int64_t> numbers;
  for (const std::string& cell : cells) {
    const auto found = positions.find(cell);
    if (cell.empty() || found == positions.end()) {
      throw cellError(*content_, content_->firstRow + numbers.size(), columnIndex(*content_, name),
                      "is not one of the classes");
    }
    numbers.push_back(found->second);
  }
  return {NDArray::vectorOf(numbers), std::move(classes)};
}

}  // namespace tapeless
