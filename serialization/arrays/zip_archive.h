#pragma once

#include <exception>
#include <memory>

#include <zip.h>

#include "serialization/arrays/file_bytes.h"
#include "serialization/placed_writes.h"

namespace tapeless {

/// An archive of libzip that reads from or writes to a file of ours, a block at a time.
class ZipArchive {
 public:
  explicit ZipArchive(std::shared_ptr<FileBytes> file);
  /// A new one, which `finish` writes.
  explicit ZipArchive(PlacedSink sink);
  ZipArchive(const ZipArchive&) = delete;
  ZipArchive& operator=(const ZipArchive&) = delete;
  ~ZipArchive() = default;

  zip_t* get() const { return archive_.get(); }
  /// Throws FileError for a failed call, with the `cause` or else the archive's own.
  void require(bool succeeded, zip_error_t* cause = nullptr) const;
  void finish();

 private:
  /// A place in a file, and where that file ends.
  struct Cursor {
    uint64_t offset = 0;
    uint64_t end = 0;
  };

  void open(int flags);
  zip_int64_t obey(zip_source_cmd_t command, void* data, zip_uint64_t length);
  zip_int64_t seek(Cursor& cursor, void* data, zip_uint64_t length);

  std::shared_ptr<FileBytes> file_;
  PlacedSink sink_;
  Cursor reading_;
  Cursor writing_;
  zip_error_t error_{};
  std::exception_ptr thrown_;  ///< By the file. It cannot pass through libzip.
  std::unique_ptr<zip_t, decltype(&zip_discard)> archive_{nullptr, zip_discard};
};

}  // namespace tapeless
