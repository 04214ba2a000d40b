#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "serialization/arrays/catalog.h"
#include "serialization/arrays/file_bytes.h"
#include "serialization/placed_writes.h"
#include "tapeless/core/errors.h"
#include "tapeless/serialization/atomic_file.h"

namespace tapeless {

inline constexpr uint64_t kLongestJson = 100'000'000;

/// Fills `target` with the next `count` bytes, or throws FileError.
using ByteSource = std::function<void(char* target, size_t count)>;

/// Reads a .npy file of `size` bytes.
NDArray readNpy(const ByteSource& read, uint64_t size);
/// Reads only its header.
ArrayInfo describeNpy(const ByteSource& read, uint64_t size);
/// All that comes before the elements.
std::string npyHeader(const NDArray& array);

Catalog openNpz(const std::shared_ptr<FileBytes>& file);
Catalog openSafetensors(const std::shared_ptr<FileBytes>& file);
/// The arrays of all the safetensors files that an index lists.
Catalog openShards(const std::filesystem::path& path, FileBytes& index);

void writeNpz(const NamedArrays& arrays, const PlacedSink& sink);
void writeSafetensors(const NamedArrays& arrays, const ByteSink& sink);

/// Does `step`, whose errors begin with such words as "the array 'w'".
template <class Step>
auto within(std::string_view kind, const std::string& name, const Step& step) {
  try {
    return step();
  } catch (Error& error) {
    error.addContext(message(kind, " '", name, "'"));
    throw;
  }
}

}  // namespace tapeless
