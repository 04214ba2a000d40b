#pragma once

#include <bit>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tapeless/core/ndarray.h"

/// Between arrays and the bytes that other programs' files hold.
namespace tapeless {

static_assert(std::endian::native == std::endian::little, "elements are copied as they lie");

/// Throws FileError if it cannot be opened, or is a folder or a device.
std::ifstream openForReading(const std::filesystem::path& path);
/// None for a pipe.
std::optional<uint64_t> sizeOfFile(const std::filesystem::path& path);
std::string readWholeFile(const std::filesystem::path& path);

/// Throws FileError unless an array of these sizes has just `byteCount` bytes.
Shape shapeForBytes(const std::vector<int64_t>& sizes, DataType dtype, uint64_t byteCount);
/// An unset array of that shape.
NDArray arrayForBytes(const std::vector<int64_t>& sizes, DataType dtype, uint64_t byteCount);
/// The same, filled with `bytes`.
NDArray arrayFromBytes(const std::vector<int64_t>& sizes, DataType dtype, std::string_view bytes);
/// Makes each byte of a BOOL array 0 or 1. Other arrays stay as they are.
void normalizeBools(const NDArray& array);
/// The elements of a contiguous array of numbers or bools.
std::string_view rawBytesOf(const NDArray& array);

}  // namespace tapeless
