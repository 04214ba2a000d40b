// Reads what tools/op_cases/case_file.py writes.

#include "tests/ops/harness/case_file.h"

#include <algorithm>
#include <complex>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include <nlohmann/json.hpp>

namespace tapeless::testing {
namespace {

using Json = nlohmann::json;

bool isNamedBy(const std::string& word, DataType dtype) {
  if (word == "A") return true;
  if (word == "B") return dtype == DataType::BOOL || isNamedBy("N", dtype);
  if (word == "N") return isInteger(dtype) || isFloating(dtype);
  if (word == "I") return isInteger(dtype);
  if (word == "F") return isFloating(dtype);
  if (word == "S") return isSignedInteger(dtype);
  if (word == "U") return isInteger(dtype) && !isSignedInteger(dtype);
  return parseDataType(word) == dtype;
}

std::vector<DataType> readDataTypes(const Json& text) {
  std::vector<DataType> dtypes;
  std::istringstream words(text.get<std::string>());
  for (std::string word; words >> word;) {
    for (int i = 0; i < kDataTypeCount; ++i) {
      if (isNamedBy(word, static_cast<DataType>(i))) dtypes.push_back(static_cast<DataType>(i));
    }
  }
  return dtypes;
}

double readReal(const Json& value) {
  return value.is_string() ? std::stod(value.get<std::string>()) : value.get<double>();
}

/// An integer stands for a value of any dtype, which lets the dtypes share their data.
void readElement(const Json& value, const NDArray& flat, int64_t i) {
  const DataType dtype = flat.dataType();
  if (isFloating(dtype)) {
    flat.setScalar(readReal(value), {i});
  } else if (value.is_string()) {
    flat.setScalar(value.get<std::string>(), {i});
  } else if (value.is_array()) {
    flat.setScalar(std::complex(readReal(value[0]), readReal(value[1])), {i});
  } else if (isComplex(dtype)) {
    flat.setScalar(std::complex(readReal(value), 0 - readReal(value)), {i});
  } else if (const auto integer = value.get<int64_t>(); dtype == DataType::UTF8) {
    flat.setScalar(integer == 0 ? "" : std::to_string(integer), {i});
  } else {
    flat.setScalar(dtype == DataType::BOOL ? integer & 1 : integer, {i});
  }
}

/// From [dtype, shape, elements].
NDArray readArray(const Json& tensor, DataType dtype) {
  const auto declared = tensor[0].get<std::string>();
  if (declared != "T") dtype = declared == "index" ? DataType::INT64 : parseDataType(declared);
  const NDArray flat = NDArray::zeros({tensor[2].size()}, dtype);
  for (int64_t i = 0; i < flat.size(); ++i) readElement(tensor[2][i], flat, i);
  return flat.withShape(tensor[1].get<std::vector<int64_t>>());
}

Case::Argument readArgument(const Json& value) {
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_number_float()) return value.get<double>();
  if (value.is_string()) return value.get<std::string>();
  if (value.is_array()) return value.get<std::vector<int64_t>>();
  if (value.is_number_unsigned() && value.get<int64_t>() < 0) return value.get<uint64_t>();
  return value.get<int64_t>();
}

const Json& fieldOrEmpty(const Json& record, const char* key) {
  static const Json kEmpty;
  return record.contains(key) ? record[key] : kEmpty;
}

Case readCase(const Json& record, DataType dtype) {
  Case read{.number = record["case"].get<int>(), .dtype = dtype};
  for (const auto& item : fieldOrEmpty(record, "args").items()) {
    if (!item.value().is_null()) read.arguments.emplace(item.key(), readArgument(item.value()));
  }
  for (const Json& tensor : fieldOrEmpty(record, "in")) {
    read.inputs.push_back({.array = readArray(tensor, dtype),
                           .followsDtype = tensor[0] == "T",
                           .isIndex = tensor[0] == "index",
                           .mustBeConstant = tensor.back() == "constant",
                           .mustBeShaped = tensor.back() == "shaped"});
  }
  for (const Json& tensor : fieldOrEmpty(record, "out")) {
    read.outputs.push_back(readArray(tensor, dtype));
  }
  for (const Json& tensor : fieldOrEmpty(record, "gradients")) {
    read.gradients.push_back(readArray(tensor, dtype));
  }
  for (const Json& text : fieldOrEmpty(record, "error")) {
    (read.errorClass.empty() ? read.errorClass : read.errorFragments.emplace_back()) =
        text.get<std::string>();
  }
  for (const Json& mark : fieldOrEmpty(record, "marks")) {
    read.isKink |= mark == "kink";
    read.cancels |= mark == "cancels";
    read.allowsEitherZero |= mark == "eitherZero";
  }
  return read;
}

std::map<std::string, EntryCases> readFamily(const std::string& family) {
  std::ifstream file(TAPELESS_SOURCE_DIR "/tests/ops/data/" + family + ".json");
  if (!file) throw std::runtime_error("there is no data. Run ./dev cases " + family);
  const Json content = Json::parse(file);
  std::map<std::string, EntryCases> entries;
  for (const auto& item : content.items()) {
    EntryCases& entry = entries[item.key()];
    for (const Json& record : item.value()) {
      if (record.contains("rejects")) {
        entry.rejected = readDataTypes(record["rejects"]);
        continue;
      }
      for (const DataType dtype : readDataTypes(record["T"])) {
        entry.cases.push_back(readCase(record, dtype));
      }
    }
  }
  return entries;
}

}  // namespace

const std::map<std::string, EntryCases>& casesOf(const std::string& family) {
  static std::map<std::string, std::map<std::string, EntryCases>> families;
  if (!families.contains(family)) families.emplace(family, readFamily(family));
  return families.at(family);
}

}  // namespace tapeless::testing
