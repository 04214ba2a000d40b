#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>

#include "serialization/onnx/model_parser.h"
#include "tapeless/core/ndarray.h"
#include "tapeless/graph/tensor_type.h"

/// ONNX's dtypes, types and tensors as ours.
namespace tapeless::onnx {

/// The values of `AttributeProto::type`.
enum class AttributeKind : uint8_t {
  Real = 1,
  Integer,
  Text,
  Tensor,
  Graph,
  Reals,
  Integers,
  Texts
};

/// The element types of four bits, two of which share a byte.
inline constexpr int32_t kUnsignedNibbleCode = 21;
inline constexpr int32_t kSignedNibbleCode = 22;

/// Throws TypeError for all but bools, integers and floats of 16 bits or more.
DataType dataTypeOfCode(int64_t code);
int32_t codeOfDataType(DataType dtype);
TensorType typeOf(const ValueInfoProto& value);
bool holdsNibbles(const TensorProto& tensor);
/// Writes all but the elements.
void describeTensor(const NDArray& array, TensorProto& out);
void writeTensor(const NDArray& array, TensorProto& out);

/// Reads each tensor of a model once.
class TensorReader {
 public:
  /// External data can be read only for a model that has a `path`.
  TensorReader(TensorBytes bytes, std::optional<std::filesystem::path> path)
      : bytes_(std::move(bytes)), path_(std::move(path)) {}

  /// With `takesNibbles`, one of four bits becomes a vector of UINT8, and 8 is added to each number
  /// of a signed one. Otherwise it is refused.
  NDArray read(const TensorProto& tensor, bool takesNibbles = false);

 private:
  NDArray readInline(const TensorProto& tensor) const;
  NDArray readExternal(const TensorProto& tensor);
  std::filesystem::path checkedPath(const std::string& location) const;

  TensorBytes bytes_;
  std::optional<std::filesystem::path> path_;
  std::map<const TensorProto*, NDArray> arrays_;
  std::map<std::filesystem::path, uint64_t> bytesTaken_;
};

}  // namespace tapeless::onnx
