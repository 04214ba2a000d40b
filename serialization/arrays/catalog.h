#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>

#include "tapeless/serialization/arrays/array_files.h"

namespace tapeless {

/// An array in a file whose header has been checked. It keeps the file open.
struct StoredArray {
  ArrayInfo info;
  std::function<NDArray()> read;
};

using Catalog = std::map<std::string, StoredArray>;

/// The arrays that `loadArrays` reads. Errors do not name the path.
Catalog openArrays(const std::filesystem::path& path);

}  // namespace tapeless
