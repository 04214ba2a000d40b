#include "serialization/raw_bytes.h"

#include <algorithm>
#include <cerrno>
#include <new>
#include <span>
#include <system_error>
#include <utility>

#include "tapeless/core/errors.h"

namespace tapeless {

std::ifstream openForReading(const std::filesystem::path& path) {
  std::error_code failure;
  if (std::filesystem::is_directory(path, failure)) throw FileError("it is a folder");
  if (std::filesystem::is_character_file(path, failure)) throw FileError("it is a device");
  std::ifstream in(path, std::ios::binary);
  if (!in) throw FileError(std::generic_category().message(errno));
  return in;
}

std::optional<uint64_t> sizeOfFile(const std::filesystem::path& path) {
  std::error_code failure;
  const uint64_t size = std::filesystem::file_size(path, failure);
  return failure ? std::nullopt : std::optional(size);
}

std::string readWholeFile(const std::filesystem::path& path) {
  constexpr size_t kLeastStep = size_t{1} << 16;
  std::ifstream in = openForReading(path);
  std::string bytes;
  try {
    for (size_t step = sizeOfFile(path).value_or(0) + kLeastStep; in; step = bytes.size()) {
      const size_t filled = bytes.size();
      bytes.resize(filled + step);
      in.read(bytes.data() + filled, static_cast<std::streamsize>(step));
      bytes.resize(filled + in.gcount());
    }
  } catch (const std::bad_alloc&) {
    throw FileError("it is too large for this machine");
  }
  if (!in.eof()) throw FileError("reading failed");
  return bytes;
}

Shape shapeForBytes(const std::vector<int64_t>& sizes, DataType dtype, uint64_t byteCount) {
  if (std::ranges::any_of(sizes, [](int64_t size) { return size < 0; })) {
    throw FileError("an array cannot have the shape ", sizes);
  }
  try {
    Shape shape(sizes);
    if (byteCount % sizeOf(dtype) == 0 && std::cmp_equal(byteCount / sizeOf(dtype), shape.size())) {
      return shape;
    }
  } catch (const Error& error) {
    throw FileError(error.what());
  }
  throw FileError("an array of ", dtype, sizes, " cannot have ", byteCount,
                  " bytes: the file is cut or damaged");
}

NDArray arrayForBytes(const std::vector<int64_t>& sizes, DataType dtype, uint64_t byteCount) {
  try {
    return NDArray::uninitialized(shapeForBytes(sizes, dtype, byteCount), dtype);
  } catch (const MemoryError& error) {
    throw FileError(error.what());
  }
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
