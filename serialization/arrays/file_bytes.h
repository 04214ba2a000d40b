#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

namespace tapeless {

/// The bytes of a file, which are fetched only when they are asked for. Throws FileError.
class FileBytes {
 public:
  /// A pipe is read at once, since it cannot go back.
  explicit FileBytes(const std::filesystem::path& path);
  /// Bytes in memory, which must outlive it.
  explicit FileBytes(std::string_view bytes) : memory_(bytes), size_(bytes.size()) {}
  FileBytes(const FileBytes&) = delete;
  FileBytes& operator=(const FileBytes&) = delete;
  ~FileBytes() = default;

  uint64_t size() const { return size_; }
  void read(uint64_t offset, char* target, size_t count);
  /// Up to `count` bytes, from `offset` on.
  std::string text(uint64_t offset, uint64_t count);

 private:
  std::ifstream file_;
  std::string piped_;
  std::string_view memory_;
  uint64_t size_ = 0;
};

}  // namespace tapeless
