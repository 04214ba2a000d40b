#pragma once

#include <filesystem>

#include "tapeless/core/ndarray.h"

namespace [[gnu::visibility("default")]] tapeless {

/// Reads an IDX file, the format of MNIST, whether plain or gzipped. The array has the file's
/// shape and dtype: UINT8, INT8, INT16, INT32, FLOAT or DOUBLE.
///
/// Throws FileError if the file cannot be read, is not IDX, is damaged, or holds fewer or more
/// elements than its header declares. Memory is taken as data arrive, never on the header's word
/// alone.
NDArray readIdx(const std::filesystem::path& path);

}  // namespace tapeless
