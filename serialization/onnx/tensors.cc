#include "serialization/onnx/tensors.h"

#include <algorithm>
#include <charconv>
#include <fstream>
#include <optional>
#include <system_error>

#include "serialization/companion_file.h"
#include "serialization/data_type_codes.h"
#include "serialization/raw_bytes.h"
#include "tapeless/core/errors.h"

namespace tapeless::onnx {
namespace {

namespace fs = std::filesystem;

constexpr auto kDataTypeCodes = dataTypeCodes<int64_t>({
    {DataType::BOOL, 9},
    {DataType::INT8, 3},
    {DataType::INT16, 5},
    {DataType::INT32, 6},
    {DataType::INT64, 7},
    {DataType::UINT8, 2},
    {DataType::UINT16, 4},
    {DataType::UINT32, 12},
    {DataType::UINT64, 13},
    {DataType::HALF, 10},
    {DataType::BFLOAT16, 16},
    {DataType::FLOAT, 1},
    {DataType::DOUBLE, 11},
});

/// As it is stored: one of four bits is a vector of bytes.
std::vector<int64_t> sizesOf(const TensorProto& tensor) {
  std::vector<int64_t> sizes(tensor.dims().begin(), tensor.dims().end());
  if (!holdsNibbles(tensor)) return sizes;
  if (Shape(sizes).hasUnknownDimension()) throw FileError("a size is negative");
  const int64_t count = Shape(sizes).size();
  return {count / 2 + count % 2};
}

DataType storedTypeOf(const TensorProto& tensor) {
  return holdsNibbles(tensor) ? DataType::UINT8 : dataTypeOfCode(tensor.data_type());
}

/// UINT64_MAX if the count overflows.
uint64_t byteCountOf(const TensorProto& tensor, DataType dtype) {
  uint64_t count = sizeOf(dtype);
  for (const int64_t size : sizesOf(tensor)) {
    if (__builtin_mul_overflow(count, size, &count)) count = UINT64_MAX;
  }
  return count;
}

/// Each element is the low bytes of one of `numbers`.
template <class T>
std::string lowBytesOf(const google::protobuf::RepeatedField<T>& numbers, size_t width) {
  std::string bytes;
  for (const T& number : numbers) {
    bytes.append(static_cast<const char*>(static_cast<const void*>(&number)), width);
  }
  return bytes;
}

std::string typedBytesOf(const TensorProto& tensor, DataType dtype) {
  const size_t width = sizeOf(dtype);
  if (dtype == DataType::FLOAT) return lowBytesOf(tensor.float_data(), width);
  if (dtype == DataType::DOUBLE) return lowBytesOf(tensor.double_data(), width);
  if (dtype == DataType::INT64) return lowBytesOf(tensor.int64_data(), width);
  const bool isWideUnsigned = dtype == DataType::UINT32 || dtype == DataType::UINT64;
  return isWideUnsigned ? lowBytesOf(tensor.uint64_data(), width)
                        : lowBytesOf(tensor.int32_data(), width);
}

/// It shares the memory of `bytes`.
NDArray arrayOver(const DataBuffer& bytes, const std::vector<int64_t>& sizes, DataType dtype) {
  const Shape shape = shapeForBytes(sizes, dtype, bytes.size());
  const NDArray array =
      NDArray::wrap(shape, DataBuffer::wrapRaw(bytes.mutableRawData(), dtype, shape.size(),
                                               std::make_shared<DataBuffer>(bytes)));
  normalizeBools(array);
  return array;
}

uint64_t parseByteCount(const EntryProto& entry) {
  const std::string_view text = entry.value();
  uint64_t count = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), count);
  if (failure == std::errc() && end == text.end()) return count;
  throw FileError("its ", entry.key(), " cannot be '", text, "'");
}

}  // namespace

DataType dataTypeOfCode(int64_t code) {
  if (const std::optional<DataType> dtype = kDataTypeCodes.dataTypeOf(code)) return *dtype;
  constexpr int64_t kString = 8;
  constexpr int64_t kFirstComplex = 14;
  constexpr int64_t kFirstNarrow = 17;
  constexpr int64_t kLastNarrow = 28;
  std::string_view kind = "not known";
  if (code == kString) kind = "strings";
  if (code >= kFirstComplex && code <= kLastNarrow) {
    kind = code < kFirstNarrow ? "complex" : "of 8 bits or fewer";
  }
  throw TypeError("the element type ", code, " (", kind, ") is not supported");
}

int32_t codeOfDataType(DataType dtype) {
  const std::optional<int64_t> code = kDataTypeCodes.codeOf(dtype);
  if (!code) throw TypeError("the dtype ", dtype, " is not supported");
  return static_cast<int32_t>(*code);
}

TensorType typeOf(const ValueInfoProto& value) {
  if (!value.type().has_tensor_type()) {
    throw TypeError("sequences, maps and optional values are not supported");
  }
  const TensorTypeProto& type = value.type().tensor_type();
  std::vector<int64_t> sizes;
  for (const DimensionProto& size : type.shape().dim()) {
    sizes.push_back(size.has_dim_value() ? size.dim_value() : Shape::kUnknown);
  }
  return {dataTypeOfCode(type.elem_type()), type.has_shape() ? Shape(sizes) : Shape::unknown()};
}

void describeTensor(const NDArray& array, TensorProto& out) {
  out.set_data_type(codeOfDataType(array.dataType()));
  for (const int64_t size : array.shape().dims()) out.add_dims(size);
}

void writeTensor(const NDArray& array, TensorProto& out) {
  describeTensor(array, out);
  out.set_raw_data(std::string(rawBytesOf(array.contiguous())));
}

bool holdsNibbles(const TensorProto& tensor) {
  return tensor.data_type() == kUnsignedNibbleCode || tensor.data_type() == kSignedNibbleCode;
}

NDArray TensorReader::read(const TensorProto& tensor, bool takesNibbles) {
  if (const auto known = arrays_.find(&tensor); known != arrays_.end()) return known->second;
  try {
    const bool isExternal = tensor.data_location() == 1;
    if (!takesNibbles) dataTypeOfCode(tensor.data_type());
    const NDArray array = isExternal ? readExternal(tensor) : readInline(tensor);
    if (tensor.data_type() == kSignedNibbleCode) {
      for (uint8_t& pair : array.data<uint8_t>()) pair ^= 0x88;
    }
    return arrays_[&tensor] = array;
  } catch (Error& error) {
    error.addContext(message("the tensor '", tensor.name(), "'"));
    throw;
  }
}

NDArray TensorReader::readInline(const TensorProto& tensor) const {
  const DataType dtype = storedTypeOf(tensor);
  auto found = bytes_.find({&tensor, TensorProto::kRawDataFieldNumber});
  if (found == bytes_.end() && (dtype == DataType::FLOAT || dtype == DataType::DOUBLE)) {
    found = bytes_.find({&tensor, dtype == DataType::FLOAT ? TensorProto::kFloatDataFieldNumber
                                                           : TensorProto::kDoubleDataFieldNumber});
    if (found != bytes_.end() && !typedBytesOf(tensor, dtype).empty()) {
      throw FileError("a list of numbers in several pieces is not supported");
    }
  }
  if (found != bytes_.end()) return arrayOver(found->second, sizesOf(tensor), dtype);
  return arrayFromBytes(sizesOf(tensor), dtype, typedBytesOf(tensor, dtype));
}

fs::path TensorReader::checkedPath(const std::string& location) const {
  try {
    if (path_) return companionFile(*path_, location);
  } catch (const FileError& error) {
    throw FileError("its external data ", error.what());
  }
  throw FileError("its external data '", location,
                  "' can be read only if the model is imported from a file");
}

NDArray TensorReader::readExternal(const TensorProto& tensor) {
  std::string location;
  uint64_t offset = 0;
  std::optional<uint64_t> length;
  for (const EntryProto& entry : tensor.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() == "offset") offset = parseByteCount(entry);
    if (entry.key() == "length") length = parseByteCount(entry);
  }
  const fs::path path = checkedPath(location);
  const DataType dtype = storedTypeOf(tensor);
  const uint64_t count = length ? *length : byteCountOf(tensor, dtype);
  std::error_code failure;
  const uint64_t size = fs::file_size(path, failure);
  if (failure || offset > size || count > size - offset) {
    throw FileError("its external data lies beyond the end of '", location, "'");
  }
  // Tied weights may share bytes, but a small file must not fill the memory.
  constexpr uint64_t kMostSharing = 4;
  if ((bytesTaken_[path] += count) / kMostSharing > size) {
    throw FileError("too many tensors share the bytes of '", location, "'");
  }
  const NDArray array = arrayForBytes(sizesOf(tensor), dtype, count);
  std::ifstream in(path, std::ios::binary);
  in.seekg(static_cast<std::streamoff>(offset));
  if (!in.read(static_cast<char*>(array.mutableRawData()), static_cast<std::streamsize>(count))) {
    throw FileError("cannot read its external data '", location, "'");
  }
  normalizeBools(array);
  return array;
}

}  // namespace tapeless::onnx
