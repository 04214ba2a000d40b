#include "serialization/arrays/zip_archive.h"

#include <algorithm>
#include <tuple>

#include "tapeless/core/errors.h"

namespace tapeless {

ZipArchive::ZipArchive(std::shared_ptr<FileBytes> file)
    : file_(std::move(file)), reading_{.end = file_->size()} {
  open(ZIP_RDONLY);
}

ZipArchive::ZipArchive(PlacedSink sink) : sink_(std::move(sink)) {
  open(ZIP_TRUNCATE);
  zip_set_archive_flag(get(), ZIP_AFL_CREATE_OR_KEEP_FILE_FOR_EMPTY_ARCHIVE, 1);
}

void ZipArchive::open(int flags) {
  const auto callback = [](void* state, void* data, zip_uint64_t length,
                           zip_source_cmd_t command) -> zip_int64_t {
    auto& self = *static_cast<ZipArchive*>(state);
    try {
      return self.obey(command, data, length);
    } catch (...) {
      self.thrown_ = std::current_exception();
      zip_error_set(&self.error_, ZIP_ER_INTERNAL, 0);
      return -1;
    }
  };
  zip_source_t* const source = zip_source_function_create(callback, this, nullptr);
  if (source == nullptr) throw MemoryError("there is no memory for a zip archive");
  zip_error_t cause;
  zip_error_init(&cause);
  const std::unique_ptr<zip_error_t, decltype(&zip_error_fini)> guard(&cause, zip_error_fini);
  archive_.reset(zip_open_from_source(source, flags, &cause));
  if (archive_) return;
  zip_source_free(source);
  if (thrown_) std::rethrow_exception(thrown_);
  throw FileError("it is cut, or is not a .npz file: ", zip_error_strerror(&cause));
}

void ZipArchive::require(bool succeeded, zip_error_t* cause) const {
  if (thrown_) std::rethrow_exception(thrown_);
  if (!succeeded) throw FileError(zip_error_strerror(cause ? cause : zip_get_error(get())));
}

void ZipArchive::finish() {
  const bool isClosed = zip_close(get()) == 0;
  if (isClosed) std::ignore = archive_.release();
  require(isClosed);
}

zip_int64_t ZipArchive::seek(Cursor& cursor, void* data, zip_uint64_t length) {
  const zip_int64_t offset =
      zip_source_seek_compute_offset(cursor.offset, cursor.end, data, length, &error_);
  if (offset < 0) return -1;
  cursor.offset = offset;
  return 0;
}

zip_int64_t ZipArchive::obey(zip_source_cmd_t command, void* data, zip_uint64_t length) {
  switch (command) {
    case ZIP_SOURCE_SUPPORTS:
      return sink_ ? ZIP_SOURCE_SUPPORTS_WRITABLE : ZIP_SOURCE_SUPPORTS_SEEKABLE;
    case ZIP_SOURCE_STAT:
      static_cast<zip_stat_t*>(data)->size = reading_.end;
      static_cast<zip_stat_t*>(data)->valid |= ZIP_STAT_SIZE;
      return sizeof(zip_stat_t);
    case ZIP_SOURCE_ERROR:
      return zip_error_to_data(&error_, data, length);
    case ZIP_SOURCE_OPEN:
      reading_.offset = 0;
      return 0;
    case ZIP_SOURCE_READ:
      length = std::min(length, reading_.end - reading_.offset);
      if (length > 0) file_->read(reading_.offset, static_cast<char*>(data), length);
      reading_.offset += length;
      return static_cast<zip_int64_t>(length);
    case ZIP_SOURCE_WRITE:
      sink_(writing_.offset, {static_cast<const char*>(data), length});
      writing_.offset += length;
      writing_.end = std::max(writing_.end, writing_.offset);
      return static_cast<zip_int64_t>(length);
    case ZIP_SOURCE_SEEK:
      return seek(reading_, data, length);
    case ZIP_SOURCE_SEEK_WRITE:
      return seek(writing_, data, length);
    case ZIP_SOURCE_TELL:
      return static_cast<zip_int64_t>(reading_.offset);
    case ZIP_SOURCE_TELL_WRITE:
      return static_cast<zip_int64_t>(writing_.offset);
    default:
      return 0;  // The file's owner begins, keeps or drops it.
  }
}

}  // namespace tapeless
