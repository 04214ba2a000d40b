#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tapeless/core/ndarray.h"

namespace [[gnu::visibility("default")]] tapeless {

struct CsvContent;

/// What is not given is worked out from the file; where that could go two ways, it is an error.
struct CsvOptions {
  std::optional<char> separator = {};  ///< It finds a comma, semicolon, tab or bar.
  std::optional<char> decimal = {};    ///< '.' or ','. The other may group thousands.
  std::optional<bool> header = {};
  std::optional<int64_t> skipLines = {};  ///< Those above the header, or else above the data.
  /// The number for a cell that is empty or says NA, N/A, #N/A, NaN, null, none or ?. Without it,
  /// such a cell is an error.
  std::optional<double> missing = {};
  /// As iconv names it, such as "windows-1252". By default UTF-8, or UTF-16 by its mark.
  std::string encoding = {};
};

struct ClassLabels {
  NDArray indices;  ///< INT64 [rows]
  std::vector<std::string> classes;
};

/// The cells of a CSV file, without the space around them. A column that does not exist is a
/// ValueError, and a cell that does not convert a FileError that names its line.
class CsvTable {
 public:
  explicit CsvTable(std::shared_ptr<const CsvContent> content) : content_(std::move(content)) {}
  /// There is no moving, so that one which was moved from still has its cells.
  CsvTable(const CsvTable&) = default;
  CsvTable& operator=(const CsvTable&) = default;
  ~CsvTable() = default;

  int64_t rowCount() const;
  /// The header's names. A column that has none is named by its position: "0", "1" and so on.
  const std::vector<std::string>& columns() const;
  std::vector<std::string> columnsExcept(const std::vector<std::string>& names) const;

  /// [rows, columns]. An integer dtype takes only whole numbers that it can hold.
  NDArray matrix(const std::vector<std::string>& names, DataType dtype = DataType::FLOAT) const;
  /// [rows].
  NDArray column(const std::string& name, DataType dtype = DataType::FLOAT) const;
  std::vector<std::string> text(const std::string& name) const;
  /// Numbers the distinct texts in sorted order, by value if all are numbers. For a second
  /// file, give the `classes` of the first.
  ClassLabels labels(const std::string& name, std::vector<std::string> classes = {}) const;

 private:
  std::shared_ptr<const CsvContent> content_;
};

/// Reads a table with any line endings, quotes, blank rows, and a title above its header.
/// Throws FileError, with the line and the cause, for a file that is damaged or ambiguous.
CsvTable readCsv(const std::filesystem::path& path, const CsvOptions& options = {});

}  // namespace tapeless
