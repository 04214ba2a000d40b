#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "tapeless/core/ndarray.h"

/// Files of arrays, as NumPy and PyTorch write them. Reading throws FileError for anything but a
/// whole and valid file of numbers or bools. Writing replaces a file atomically.
namespace [[gnu::visibility("default")]] tapeless {

using NamedArrays = std::map<std::string, NDArray>;

/// Reads a .npy file, in either element order and byte order.
NDArray loadNpy(const std::filesystem::path& path);
/// Throws TypeError for UTF8, and for BFLOAT16, which NumPy lacks.
void saveNpy(const std::filesystem::path& path, const NDArray& array);

/// Reads a .npz or a safetensors file, or all the shards that a "model.safetensors.index.json"
/// lists. It tells them apart by their content.
NamedArrays loadArrays(const std::filesystem::path& path);

/// What a file's header says of an array.
struct ArrayInfo {
  DataType dtype;
  Shape shape;
};

/// The arrays that `loadArrays` would give, without reading their elements. The one array of a .npy
/// file is listed with an empty name.
std::map<std::string, ArrayInfo> listArrays(const std::filesystem::path& path);

/// The path must end in ".npz" or ".safetensors". Only the second holds BFLOAT16.
void saveArrays(const std::filesystem::path& path, const NamedArrays& arrays);

// The same readers, for the bytes of a file.

NDArray parseNpy(std::string_view bytes);
NamedArrays parseNpz(std::string_view bytes);
NamedArrays parseSafetensors(std::string_view bytes);

}  // namespace tapeless
