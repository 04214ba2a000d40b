#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <utility>

#include "tapeless/core/data_type.h"

namespace tapeless {

/// What a file format calls the dtypes that it has.
template <class Code, size_t kCount>
class DataTypeCodes {
 public:
  using Row = std::pair<DataType, Code>;

  constexpr explicit DataTypeCodes(const std::array<Row, kCount>& rows) : rows_(rows) {}

  std::optional<Code> codeOf(DataType dtype) const {
    const auto* row = std::ranges::find(rows_, dtype, &Row::first);
    return row == rows_.end() ? std::nullopt : std::optional(row->second);
  }

  std::optional<DataType> dataTypeOf(Code code) const {
    const auto* row = std::ranges::find(rows_, code, &Row::second);
    return row == rows_.end() ? std::nullopt : std::optional(row->first);
  }

 private:
  std::array<Row, kCount> rows_;
};

template <class Code, size_t kCount>
constexpr auto dataTypeCodes(const std::pair<DataType, Code> (&rows)[kCount]) {
  return DataTypeCodes<Code, kCount>(std::to_array(rows));
}

}  // namespace tapeless
