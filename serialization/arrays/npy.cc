// NumPy's file of one array: a magic word, a version, a Python dictionary, and the elements.

#include <algorithm>
#include <charconv>
#include <cstring>
#include <optional>
#include <set>
#include <system_error>
#include <utility>

#include "serialization/arrays/formats.h"
#include "serialization/data_type_codes.h"
#include "serialization/raw_bytes.h"
#include "tapeless/core/errors.h"

namespace tapeless {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";
constexpr size_t kLongestNpyHeader = 0xFFFF;

constexpr auto kNpyCodes = dataTypeCodes<std::string_view>({
    {DataType::BOOL, "b1"},
    {DataType::INT8, "i1"},
    {DataType::INT16, "i2"},
    {DataType::INT32, "i4"},
    {DataType::INT64, "i8"},
    {DataType::UINT8, "u1"},
    {DataType::UINT16, "u2"},
    {DataType::UINT32, "u4"},
    {DataType::UINT64, "u8"},
    {DataType::HALF, "f2"},
    {DataType::FLOAT, "f4"},
    {DataType::DOUBLE, "f8"},
    {DataType::COMPLEX64, "c8"},
    {DataType::COMPLEX128, "c16"},
});

class NpyHeader {
 public:
  explicit NpyHeader(std::string_view text) : rest_(text) {
    std::set<std::string_view> keys;
    expect("{");
    while (!accept("}")) {
      const std::string_view key = readText();
      expect(":");
      readValueOf(key);
      keys.insert(key);
      if (!accept(",") && !rest_.starts_with('}')) fail();
    }
    skipSpace();
    if (keys.size() != 3 || !rest_.empty()) fail();
  }

  DataType dtype{};
  bool isBigEndian = false;
  bool isColumnMajor = false;
  std::vector<int64_t> sizes;

 private:
  [[noreturn]] static void fail() { throw FileError("its header is damaged"); }

  void skipSpace() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \n"), rest_.size())); }
  bool accept(std::string_view word) {
    skipSpace();
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }
  void expect(std::string_view word) {
    if (!accept(word)) fail();
  }

  std::string_view readText() {
    const std::string_view quote = accept("\"") ? "\"" : "'";
    if (quote == "'") expect(quote);
    const std::string_view text = rest_.substr(0, rest_.find(quote));
    rest_.remove_prefix(text.size());
    expect(quote);
    return text;
  }

  void readValueOf(std::string_view key) {
    if (key == "descr") {
      readDataType();
    } else if (key == "shape") {
      readSizes();
    } else if (key == "fortran_order") {
      isColumnMajor = accept("True");
      if (!isColumnMajor) expect("False");
    } else {
      fail();
    }
  }

  void readDataType() {
    if (accept("[")) throw FileError("it holds records, not numbers");
    const std::string_view descr = readText();
    const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
    const std::optional<DataType> found = kNpyCodes.dataTypeOf(code);
    if (!found) {
      throw FileError("its dtype '", descr, "' is not one of numbers or bools that can be read");
    }
    dtype = *found;
    isBigEndian = descr.starts_with('>');
  }

  void readSizes() {
    sizes.clear();
    expect("(");
    while (!accept(")")) {
      const auto [end, failure] = std::from_chars(rest_.begin(), rest_.end(), sizes.emplace_back());
      if (failure != std::errc()) fail();
      rest_ = {end, rest_.end()};
      accept("L");  // Python 2 wrote long integers so.
      if (!accept(",") && !rest_.starts_with(')')) fail();
    }
  }

  std::string_view rest_;
};

void swapByteOrder(const NDArray& array) {
  const size_t width = sizeOf(array.dataType()) / (isComplex(array.dataType()) ? 2 : 1);
  char* const first = static_cast<char*>(array.mutableRawData());
  char* const end = first + array.byteSize();
  for (char* number = first; number != end; number += width) std::reverse(number, number + width);
}

/// Fills `array` from elements that come with the first axis varying fastest.
void readColumnMajor(const ByteSource& read, const NDArray& array) {
  constexpr size_t kBlockBytes = size_t{1} << 16;
  std::vector<int64_t> sizes = array.shape().dims();
  std::erase(sizes, 1);
  const std::vector<int64_t> strides = rowMajorStrides(sizes);
  const size_t width = sizeOf(array.dataType());
  char* const to = static_cast<char*>(array.mutableRawData());
  std::vector<int64_t> position(sizes.size());
  int64_t offset = 0;
  std::string block;
  for (size_t left = array.byteSize(); left > 0; left -= block.size()) {
    block.resize(std::min(left, kBlockBytes));
    read(block.data(), block.size());
    for (size_t at = 0; at < block.size(); at += width) {
      std::memcpy(to + offset * width, block.data() + at, width);
      for (size_t axis = 0; axis < sizes.size(); ++axis) {
        offset += strides[axis];
        if (++position[axis] < sizes[axis]) break;
        offset -= std::exchange(position[axis], 0) * strides[axis];
      }
    }
  }
}

/// Takes the bytes that it reads from `size`.
NpyHeader readNpyHeader(const ByteSource& read, uint64_t& size) {
  const auto next = [&](size_t count) {
    if (count > size) throw FileError("it is cut, or is not a .npy file");
    std::string bytes(count, '\0');
    read(bytes.data(), count);
    size -= count;
    return bytes;
  };
  if (next(kNpyMagic.size()) != kNpyMagic) throw FileError("it is not a .npy file");
  const int version = static_cast<unsigned char>(next(2)[0]);
  if (version < 1 || version > 3) throw FileError("its version, ", version, ", is not known");
  uint32_t length = 0;
  const size_t width = version == 1 ? 2 : 4;
  std::memcpy(&length, next(width).data(), width);
  if (length > kLongestNpyHeader) throw FileError("its header is too long for plain numbers");
  return NpyHeader(next(length));
}

}  // namespace

ArrayInfo describeNpy(const ByteSource& read, uint64_t size) {
  const NpyHeader header = readNpyHeader(read, size);
  return {header.dtype, shapeForBytes(header.sizes, header.dtype, size)};
}

NDArray readNpy(const ByteSource& read, uint64_t size) {
  const NpyHeader header = readNpyHeader(read, size);
  const NDArray array = arrayForBytes(header.sizes, header.dtype, size);
  if (header.isColumnMajor) {
    readColumnMajor(read, array);
  } else {
    read(static_cast<char*>(array.mutableRawData()), size);
  }
  normalizeBools(array);
  if (header.isBigEndian) swapByteOrder(array);
  return array;
}

std::string npyHeader(const NDArray& array) {
  const std::optional<std::string_view> code = kNpyCodes.codeOf(array.dataType());
  if (!code) {
    throw TypeError("NumPy's files cannot hold ", array.dataType(),
                    array.dataType() == DataType::BFLOAT16 ? ". Use safetensors" : "");
  }
  std::string sizes;
  for (const int64_t size : array.shape().dims()) sizes += message(sizes.empty() ? "" : ", ", size);
  std::string text =
      message("{'descr': '", sizeOf(array.dataType()) == 1 ? '|' : '<', *code,
              "', 'fortran_order': False, 'shape': (", sizes, array.rank() == 1 ? "," : "", "), }");
  constexpr size_t kAlignment = 64;
  const size_t used = kNpyMagic.size() + 4 + text.size() + 1;
  text += std::string(kAlignment - used % kAlignment, ' ') + '\n';
  if (text.size() > kLongestNpyHeader) throw RankError("rank ", array.rank(), " is too high");
  return message(kNpyMagic, '\1', '\0', static_cast<char>(text.size() & 0xFF),
                 static_cast<char>(text.size() >> 8), text);
}

}  // namespace tapeless
