#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "tapeless/serialization/arrays/array_files.h"
#include "tapeless/serialization/atomic_file.h"

namespace tapeless {

/// Fills `target` with the next `count` bytes, or throws FileError.
using ByteSource = std::function<void(char* target, size_t count)>;

/// Reads a .npy file of `size` bytes.
NDArray readNpy(const ByteSource& read, uint64_t size);
/// All that comes before the elements.
std::string npyHeader(const NDArray& array);

void writeNpz(const NamedArrays& arrays, const ByteSink& sink);
void writeSafetensors(const NamedArrays& arrays, const ByteSink& sink);

}  // namespace tapeless
