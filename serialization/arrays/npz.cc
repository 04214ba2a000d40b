// NumPy's file of several arrays: a zip archive with a .npy file for each.

#include <array>
#include <deque>
#include <memory>
#include <tuple>

#include "serialization/arrays/formats.h"
#include "serialization/arrays/zip_archive.h"
#include "serialization/raw_bytes.h"
#include "tapeless/graph/name_table.h"

namespace tapeless {
namespace {

constexpr std::string_view kMemberEnding = ".npy";

class MemberReader {
 public:
  MemberReader(const ZipArchive& archive, const zip_stat_t& entry)
      : archive_(archive), member_(zip_fopen_index(archive.get(), entry.index, 0), zip_fclose) {
    archive.require(member_ != nullptr);
  }

  ByteSource source() const {
    return [this](char* target, size_t count) {
      for (size_t done = 0; done < count;) {
        const size_t got = readSome(target + done, count - done);
        if (got == 0) throw FileError("it is cut");
        done += got;
      }
    };
  }

  /// Reading past the end has the checksum compared.
  void requireEnd() const {
    char beyond = 0;
    if (readSome(&beyond, 1) != 0) throw FileError("it is longer than it claims");
  }

 private:
  size_t readSome(char* target, size_t count) const {
    const zip_int64_t got = zip_fread(member_.get(), target, count);
    archive_.require(got >= 0, zip_file_get_error(member_.get()));
    return static_cast<size_t>(got);
  }

  const ZipArchive& archive_;
  std::unique_ptr<zip_file_t, decltype(&zip_fclose)> member_;
};

StoredArray openMember(const std::shared_ptr<ZipArchive>& archive, const zip_stat_t& entry,
                       const std::string& name) {
  constexpr uint64_t kBestDeflateRatio = 1032;
  if (entry.size / kBestDeflateRatio > entry.comp_size) {
    throw FileError("it claims more bytes than it can hold");
  }
  const auto read = [archive, entry] {
    const MemberReader member(*archive, entry);
    NDArray array = readNpy(member.source(), entry.size);
    member.requireEnd();
    return array;
  };
  return {describeNpy(MemberReader(*archive, entry).source(), entry.size),
          [read, name] { return within("the member", name, read); }};
}

/// The archive refers to the header and the array until it is finished.
void addMember(const ZipArchive& archive, const std::string& name, std::string_view header,
               const NDArray& array) {
  const auto fragment = [](std::string_view bytes) {
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): libzip only reads them.
    return zip_buffer_fragment_t{
        static_cast<zip_uint8_t*>(const_cast<void*>(static_cast<const void*>(bytes.data()))),
        bytes.size()};
  };
  const std::array parts = {fragment(header), fragment(rawBytesOf(array))};
  std::unique_ptr<zip_source_t, decltype(&zip_source_free)> source(
      zip_source_buffer_fragment(archive.get(), parts.data(), parts.size(), 0), zip_source_free);
  archive.require(source != nullptr);
  const zip_int64_t index = zip_file_add(archive.get(), message(name, kMemberEnding).c_str(),
                                         source.get(), ZIP_FL_ENC_UTF_8);
  archive.require(index >= 0);
  std::ignore = source.release();
  constexpr zip_uint16_t kFirstDayOf1980 = (1 << 5) | 1;  // Equal arrays give equal files.
  archive.require(zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0) == 0 &&
                  zip_file_set_dostime(archive.get(), index, 0, kFirstDayOf1980, 0) == 0);
}

}  // namespace

Catalog openNpz(const std::shared_ptr<FileBytes>& file) {
  if (file->size() == 0) throw FileError("it is empty");
  const auto archive = std::make_shared<ZipArchive>(file);
  Catalog arrays;
  uint64_t unclaimed = file->size();
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive->get(), 0); ++i) {
    zip_stat_t entry;
    archive->require(zip_stat_index(archive->get(), i, 0, &entry) == 0);
    std::string name = entry.name;
    const bool hasEnding = name.ends_with(kMemberEnding);
    if (hasEnding) name.resize(name.size() - kMemberEnding.size());
    within("the member", name, [&] {
      if (!hasEnding) throw FileError("it is not a .npy file");
      if (entry.comp_size > unclaimed) throw FileError("it overlaps another, or is cut");
      unclaimed -= entry.comp_size;
      if (arrays.contains(name)) throw FileError("it is there twice");
      arrays.emplace(name, openMember(archive, entry, name));
    });
  }
  return arrays;
}

void writeNpz(const NamedArrays& arrays, const PlacedSink& sink) {
  std::deque<std::string> headers;
  std::deque<NDArray> dense;
  ZipArchive archive(sink);
  for (const auto& named : arrays) {
    const std::string& name = named.first;
    within("the array", name, [&] {
      requireValidName(name);
      if (name.find('\0') != std::string::npos) throw ValueError("a name cannot hold a zero byte");
      headers.push_back(npyHeader(named.second));
      addMember(archive, name, headers.back(), dense.emplace_back(named.second.contiguous()));
    });
  }
  archive.finish();
}

}  // namespace tapeless
