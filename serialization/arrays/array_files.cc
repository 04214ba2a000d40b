#include "tapeless/serialization/arrays/array_files.h"

#include "serialization/arrays/formats.h"
#include "serialization/raw_bytes.h"
#include "tapeless/core/errors.h"

namespace tapeless {
namespace {

template <class Parse>
auto parseFile(const std::filesystem::path& path, Parse parse) {
  try {
    return parse(readWholeFile(path));
  } catch (Error& error) {
    error.addContext(message("cannot read '", path.string(), "'"));
    throw;
  }
}

NamedArrays parseEither(std::string_view bytes) {
  if (bytes.starts_with("\x93NUMPY")) {
    throw FileError("it is a .npy file, which holds one array without a name");
  }
  const bool isZip = bytes.starts_with("PK\3\4") || bytes.starts_with("PK\5\6");
  return isZip ? parseNpz(bytes) : parseSafetensors(bytes);
}

}  // namespace

NDArray loadNpy(const std::filesystem::path& path) { return parseFile(path, parseNpy); }

void saveNpy(const std::filesystem::path& path, const NDArray& array) {
  writeFileAtomically(path, [&](const ByteSink& sink) {
    sink(npyHeader(array));
    sink(rawBytesOf(array.contiguous()));
  });
}

NamedArrays loadArrays(const std::filesystem::path& path) { return parseFile(path, parseEither); }

void saveArrays(const std::filesystem::path& path, const NamedArrays& arrays) {
  const bool isNpz = path.extension() == ".npz";
  writeFileAtomically(path, [&](const ByteSink& sink) {
    if (!isNpz && path.extension() != ".safetensors") {
      throw ValueError("the name must end in .npz or .safetensors");
    }
    (isNpz ? writeNpz : writeSafetensors)(arrays, sink);
  });
}

}  // namespace tapeless
