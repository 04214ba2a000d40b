#include "tapeless/serialization/arrays/array_files.h"

#include <map>

#include "serialization/arrays/formats.h"
#include "serialization/raw_bytes.h"

namespace tapeless {
namespace {

ByteSource fromStart(FileBytes& file) {
  return [&file, offset = uint64_t{0}](char* target, size_t count) mutable {
    file.read(offset, target, count);
    offset += count;
  };
}

bool isNpy(FileBytes& file) { return file.text(0, 6) == "\x93NUMPY"; }

Catalog openByContent(const std::filesystem::path& path, const std::shared_ptr<FileBytes>& file) {
  if (isNpy(*file)) throw FileError("it is a .npy file, which holds one array without a name");
  const std::string start = file->text(0, 8);
  if (start.starts_with("PK\3\4") || start.starts_with("PK\5\6")) return openNpz(file);
  // A safetensors file begins with a small number of eight bytes, so one of those is 0.
  const bool isText = start.find('\0') == std::string::npos;
  const bool isIndex = path.extension() == ".json" || (isText && start.starts_with('{'));
  return isIndex ? openShards(path, *file) : openSafetensors(file);
}

NamedArrays readAll(const Catalog& catalog) {
  NamedArrays arrays;
  for (const auto& [name, stored] : catalog) arrays.emplace(name, stored.read());
  return arrays;
}

}  // namespace

Catalog openArrays(const std::filesystem::path& path) {
  return openByContent(path, std::make_shared<FileBytes>(path));
}

NDArray loadNpy(const std::filesystem::path& path) {
  return within("cannot read", path, [&] {
    FileBytes file(path);
    return readNpy(fromStart(file), file.size());
  });
}

NamedArrays loadArrays(const std::filesystem::path& path) {
  return within("cannot read", path, [&] { return readAll(openArrays(path)); });
}

std::map<std::string, ArrayInfo> listArrays(const std::filesystem::path& path) {
  return within("cannot read", path, [&] {
    const auto file = std::make_shared<FileBytes>(path);
    std::map<std::string, ArrayInfo> list;
    if (isNpy(*file)) {
      list.emplace("", describeNpy(fromStart(*file), file->size()));
      return list;
    }
    for (const auto& [name, stored] : openByContent(path, file)) list.emplace(name, stored.info);
    return list;
  });
}

NDArray parseNpy(std::string_view bytes) {
  FileBytes file(bytes);
  return readNpy(fromStart(file), file.size());
}

NamedArrays parseNpz(std::string_view bytes) {
  return readAll(openNpz(std::make_shared<FileBytes>(bytes)));
}

NamedArrays parseSafetensors(std::string_view bytes) {
  return readAll(openSafetensors(std::make_shared<FileBytes>(bytes)));
}

void saveNpy(const std::filesystem::path& path, const NDArray& array) {
  writeFileAtomically(path, [&](const ByteSink& sink) {
    sink(npyHeader(array));
    sink(rawBytesOf(array.contiguous()));
  });
}

void saveArrays(const std::filesystem::path& path, const NamedArrays& arrays) {
  if (path.extension() == ".npz") {
    writePlacesAtomically(path, [&](const PlacedSink& sink) { writeNpz(arrays, sink); });
    return;
  }
  writeFileAtomically(path, [&](const ByteSink& sink) {
    if (path.extension() != ".safetensors") {
      throw ValueError("the name must end in .npz or .safetensors");
    }
    writeSafetensors(arrays, sink);
  });
}

}  // namespace tapeless
