#include "serialization/arrays/file_bytes.h"

#include <algorithm>

#include "serialization/raw_bytes.h"
#include "tapeless/core/errors.h"

namespace tapeless {

FileBytes::FileBytes(const std::filesystem::path& path) {
  if (const std::optional<uint64_t> size = sizeOfFile(path)) {
    file_ = openForReading(path);
    size_ = *size;
  } else {
    piped_ = readWholeFile(path);
    memory_ = piped_;
    size_ = piped_.size();
  }
}

void FileBytes::read(uint64_t offset, char* target, size_t count) {
  if (offset > size_ || count > size_ - offset) throw FileError("it is cut");
  if (!file_.is_open()) {
    memory_.copy(target, count, offset);
    return;
  }
  file_.seekg(static_cast<std::streamoff>(offset));
  if (!file_.read(target, static_cast<std::streamsize>(count))) throw FileError("reading failed");
}

std::string FileBytes::text(uint64_t offset, uint64_t count) {
  std::string bytes(std::min(count, size_ - std::min(offset, size_)), '\0');
  if (!bytes.empty()) read(offset, bytes.data(), bytes.size());
  return bytes;
}

}  // namespace tapeless
