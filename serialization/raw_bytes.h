#pragma once

#include <bit>
#include <cstdint>
#include <filesystem>
#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

#include "tapeless/core/ndarray.h"

/// Between arrays and the bytes that other programs' files hold.
namespace tapeless {

static_assert(std::endian::native == std::endian::little, "elements are copied as they lie");

/// Throws FileError if it cannot be read, or has more than `most` bytes.
std::string readWholeFile(const std::filesystem::path& path, uint64_t most = UINT64_MAX);
std::string readWholeStream(std::istream& in, uint64_t most);

/// An unset array for `byteCount` bytes of a file. Throws FileError, before it allocates, unless
/// that is just what the sizes need.
NDArray arrayForBytes(const std::vector<int64_t>& sizes, DataType dtype, uint64_t byteCount);
/// The same, filled with `bytes`.
NDArray arrayFromBytes(const std::vector<int64_t>& sizes, DataType dtype, std::string_view bytes);
/// Makes each byte of a BOOL array 0 or 1. Other arrays stay as they are.
void normalizeBools(const NDArray& array);
/// The elements of a contiguous array of numbers or bools.
std::string_view rawBytesOf(const NDArray& array);

}  // namespace tapeless
