#include "serialization/raw_bytes.h"

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <span>
#include <system_error>

#include "tapeless/core/errors.h"

namespace tapeless {
namespace {

std::string readExpecting(std::istream& in, size_t expected, uint64_t most) {
  constexpr size_t kLeastStep = size_t{1} << 16;
  std::string bytes;
  for (size_t step = expected + kLeastStep; in; step = bytes.size()) {
    if (std::max(expected, bytes.size()) > most) {
      throw FileError("it has more than ", most, " bytes");
    }
    const size_t filled = bytes.size();
    bytes.resize(filled + step);
    in.read(bytes.data() + filled, static_cast<std::streamsize>(step));
    bytes.resize(filled + in.gcount());
  }
  if (!in.eof()) throw FileError("reading failed");
  return bytes;
}

}  // namespace

std::string readWholeStream(std::istream& in, uint64_t most) { return readExpecting(in, 0, most); }

std::string readWholeFile(const std::filesystem::path& path, uint64_t most) {
  std::error_code failure;
  if (std::filesystem::is_directory(path, failure)) throw FileError("it is a folder");
  if (std::filesystem::is_character_file(path, failure)) throw FileError("it is a device");
  std::ifstream in(path, std::ios::binary);
  if (!in) throw FileError(std::generic_category().message(errno));
  const uintmax_t size = std::filesystem::file_size(path, failure);
  try {
    return readExpecting(in, failure ? 0 : size, most);
  } catch (const std::bad_alloc&) {
    throw FileError("it is too large for this machine");
  }
}

NDArray arrayForBytes(const std::vector<int64_t>& sizes, DataType dtype, uint64_t byteCount) {
  if (std::ranges::any_of(sizes, [](int64_t size) { return size < 0; })) {
    throw FileError("an array cannot have the shape ", sizes);
  }
  try {
    const Shape shape(sizes);
    if (byteCount % sizeOf(dtype) == 0 && std::cmp_equal(byteCount / sizeOf(dtype), shape.size())) {
      return NDArray::uninitialized(shape, dtype);
    }
  } catch (const Error& error) {
    throw FileError(error.what());
  }
  throw FileError("an array of ", dtype, sizes, " cannot have ", byteCount,
                  " bytes: the file is cut or damaged");
}

NDArray arrayFromBytes(const std::vector<int64_t>& sizes, DataType dtype, std::string_view bytes) {
  const NDArray array = arrayForBytes(sizes, dtype, bytes.size());
  std::ranges::copy(bytes, static_cast<char*>(array.mutableRawData()));
  normalizeBools(array);
  return array;
}

void normalizeBools(const NDArray& array) {
  if (array.dataType() != DataType::BOOL) return;
  for (char& byte : std::span(static_cast<char*>(array.mutableRawData()), array.byteSize())) {
    byte = byte == 0 ? 0 : 1;
  }
}

std::string_view rawBytesOf(const NDArray& array) {
  return {static_cast<const char*>(array.rawData()), array.byteSize()};
}

}  // namespace tapeless
