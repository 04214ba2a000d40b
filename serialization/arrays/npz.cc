// NumPy's file of several arrays: a zip archive with a .npy file for each.

#include <array>
#include <deque>
#include <memory>

#include <zip.h>

#include "serialization/arrays/formats.h"
#include "serialization/raw_bytes.h"
#include "tapeless/core/errors.h"
#include "tapeless/graph/name_table.h"

namespace tapeless {
namespace {

constexpr std::string_view kMemberEnding = ".npy";

using ZipSource = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;
using ZipArchive = std::unique_ptr<zip_t, decltype(&zip_discard)>;
using ZipMember = std::unique_ptr<zip_file_t, decltype(&zip_fclose)>;

void requireZipSuccess(bool succeeded, zip_error_t* cause) {
  if (!succeeded) throw FileError(zip_error_strerror(cause));
}

/// It reads `bytes` in place. What is written to it goes to memory of its own.
ZipSource sourceOver(std::string_view bytes) {
  ZipSource source(zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr),
                   zip_source_free);
  if (!source) throw MemoryError("there is no memory for a zip archive");
  return source;
}

ZipArchive openArchive(const ZipSource& source, int flags) {
  zip_error_t cause;
  zip_error_init(&cause);
  const std::unique_ptr<zip_error_t, decltype(&zip_error_fini)> guard(&cause, zip_error_fini);
  ZipArchive archive(zip_open_from_source(source.get(), flags, &cause), zip_discard);
  if (!archive) throw FileError("it is cut, or is not a .npz file: ", zip_error_strerror(&cause));
  zip_source_keep(source.get());  // The archive owns it too.
  return archive;
}

NDArray readMember(zip_t* archive, const zip_stat_t& entry) {
  constexpr uint64_t kBestDeflateRatio = 1032;
  if (entry.size / kBestDeflateRatio > entry.comp_size) {
    throw FileError("it claims more bytes than it can hold");
  }
  const ZipMember member(zip_fopen_index(archive, entry.index, 0), zip_fclose);
  requireZipSuccess(member != nullptr, zip_get_error(archive));
  const auto readSome = [&](char* target, size_t count) {
    const zip_int64_t got = zip_fread(member.get(), target, count);
    requireZipSuccess(got >= 0, zip_file_get_error(member.get()));
    return static_cast<size_t>(got);
  };
  const auto read = [&](char* target, size_t count) {
    for (size_t done = 0; done < count;) {
      const size_t got = readSome(target + done, count - done);
      if (got == 0) throw FileError("it is cut");
      done += got;
    }
  };
  const NDArray array = readNpy(read, entry.size);
  char beyond = 0;  // Reading past the end has the checksum compared.
  if (readSome(&beyond, 1) != 0) throw FileError("it is longer than it claims");
  return array;
}

void addMember(zip_t* archive, const std::string& name, std::string header, const NDArray& array,
               std::deque<std::string>& headers) {
  const auto fragment = [](std::string_view bytes) {
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): libzip only reads them.
    return zip_buffer_fragment_t{
        static_cast<zip_uint8_t*>(const_cast<void*>(static_cast<const void*>(bytes.data()))),
        bytes.size()};
  };
  const std::array parts = {fragment(headers.emplace_back(std::move(header))),
                            fragment(rawBytesOf(array))};
  ZipSource source(zip_source_buffer_fragment(archive, parts.data(), parts.size(), 0),
                   zip_source_free);
  requireZipSuccess(source != nullptr, zip_get_error(archive));
  const zip_int64_t index =
      zip_file_add(archive, message(name, kMemberEnding).c_str(), source.get(), ZIP_FL_ENC_UTF_8);
  requireZipSuccess(index >= 0, zip_get_error(archive));
  std::ignore = source.release();
  constexpr zip_uint16_t kFirstDayOf1980 = (1 << 5) | 1;  // Equal arrays give equal files.
  requireZipSuccess(zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) == 0 &&
                        zip_file_set_dostime(archive, index, 0, kFirstDayOf1980, 0) == 0,
                    zip_get_error(archive));
}

void copyOut(zip_source_t* source, const ByteSink& sink) {
  requireZipSuccess(zip_source_open(source) == 0, zip_source_error(source));
  const std::unique_ptr<zip_source_t, decltype(&zip_source_close)> guard(source, zip_source_close);
  std::string block(size_t{1} << 20, '\0');
  while (const zip_int64_t got = zip_source_read(source, block.data(), block.size())) {
    requireZipSuccess(got > 0, zip_source_error(source));
    sink(std::string_view(block).substr(0, got));
  }
}

}  // namespace

NamedArrays parseNpz(std::string_view bytes) {
  if (bytes.empty()) throw FileError("it is empty");
  const ZipSource source = sourceOver(bytes);
  const ZipArchive archive = openArchive(source, ZIP_RDONLY);
  NamedArrays arrays;
  uint64_t unclaimed = bytes.size();
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive.get(), 0); ++i) {
    zip_stat_t entry;
    requireZipSuccess(zip_stat_index(archive.get(), i, 0, &entry) == 0,
                      zip_get_error(archive.get()));
    std::string name = entry.name;
    try {
      if (!name.ends_with(kMemberEnding)) throw FileError("it is not a .npy file");
      if (entry.comp_size > unclaimed) throw FileError("it overlaps another, or is cut");
      unclaimed -= entry.comp_size;
      name.resize(name.size() - kMemberEnding.size());
      if (arrays.contains(name)) throw FileError("it is there twice");
      arrays.emplace(name, readMember(archive.get(), entry));
    } catch (Error& error) {
      error.addContext(message("the member '", name, "'"));
      throw;
    }
  }
  return arrays;
}

void writeNpz(const NamedArrays& arrays, const ByteSink& sink) {
  // The archive refers to these until it is closed.
  std::deque<std::string> headers;
  std::deque<NDArray> dense;
  const ZipSource source = sourceOver({});
  ZipArchive archive = openArchive(source, ZIP_TRUNCATE);
  zip_set_archive_flag(archive.get(), ZIP_AFL_CREATE_OR_KEEP_FILE_FOR_EMPTY_ARCHIVE, 1);
  for (const auto& [name, array] : arrays) {
    try {
      requireValidName(name);
      if (name.find('\0') != std::string::npos) throw ValueError("a name cannot hold a zero byte");
      addMember(archive.get(), name, npyHeader(array), dense.emplace_back(array.contiguous()),
                headers);
    } catch (Error& error) {
      error.addContext(message("the array '", name, "'"));
      throw;
    }
  }
  if (zip_close(archive.get()) != 0) throw FileError(zip_strerror(archive.get()));
  std::ignore = archive.release();
  copyOut(source.get(), sink);
}

}  // namespace tapeless
