#include "tapeless/training/data/idx.h"

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <new>
#include <system_error>
#include <vector>

#include <absl/strings/escaping.h>
#include <zlib.h>

#include "tapeless/core/errors.h"

namespace tapeless {
namespace {

/// Bounds what a false header can make us allocate. A multiple of every element size.
constexpr int64_t kChunkBytes = int64_t{1} << 20;

/// The bytes of a file, decompressed if it is gzipped. zlib's `gzread` would not do: it passes
/// over trailing bytes, and over a missing checksum if the data end where one of its buffers does.
class Reader {
 public:
  explicit Reader(const std::filesystem::path& path) : file_(std::fopen(path.c_str(), "rb")) {
    if (!file_) throw FileError("cannot open it: ", std::generic_category().message(errno));
    gzipped_ = hasInput() && input_[0] == kGzipFirstByte;
    if (inflateInit2(&stream_, kGzipWindowBits) != Z_OK) throw std::bad_alloc();
  }
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() { inflateEnd(&stream_); }

  /// The next `count` bytes, or fewer where the file ends.
  std::string readUpTo(int64_t count) {
    std::string bytes(count, '\0');
    stream_.next_out = reinterpret_cast<Bytef*>(bytes.data());
    stream_.avail_out = static_cast<uInt>(count);
    while (stream_.avail_out > 0 && hasInput()) gzipped_ ? inflateInput() : copyInput();
    if (stream_.avail_out > 0 && insideMember_) throw FileError("its gzip data are cut short");
    bytes.resize(count - stream_.avail_out);
    return bytes;
  }

 private:
  static constexpr Bytef kGzipFirstByte = 0x1F;  // That of an IDX file is 0.
  static constexpr int kGzipWindowBits = 16 + MAX_WBITS;

  struct Closer {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  bool hasInput() {
    if (stream_.avail_in > 0) return true;
    stream_.next_in = input_.data();
    stream_.avail_in = static_cast<uInt>(std::fread(input_.data(), 1, input_.size(), file_.get()));
    if (std::ferror(file_.get())) {
      throw FileError("cannot read it: ", std::generic_category().message(errno));
    }
    return stream_.avail_in > 0;
  }

  void copyInput() {
    const uInt count = std::min(stream_.avail_in, stream_.avail_out);
    stream_.next_out = std::copy_n(stream_.next_in, count, stream_.next_out);
    stream_.next_in += count;
    stream_.avail_in -= count;
    stream_.avail_out -= count;
  }

  /// A gzip file is one or more members, each with its own checksum.
  void inflateInput() {
    if (!insideMember_ && *stream_.next_in != kGzipFirstByte) {
      throw FileError("it has trailing bytes after its gzip data");
    }
    const int status = inflate(&stream_, Z_NO_FLUSH);
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status != Z_OK && status != Z_STREAM_END) {
      throw FileError("its gzip data are corrupt: ", stream_.msg ? stream_.msg : zError(status));
    }
    insideMember_ = status == Z_OK;
    if (!insideMember_) inflateReset(&stream_);
  }

  std::vector<Bytef> input_ = std::vector<Bytef>(1 << 16);
  std::unique_ptr<std::FILE, Closer> file_;
  z_stream stream_{};
  bool gzipped_ = false;
  bool insideMember_ = false;
};

struct Header {
  DataType dtype;
  Shape shape;
};

DataType dataTypeOfMagic(const std::string& magic) {
  if (magic[0] == 0 && magic[1] == 0) {
    // clang-format off
    switch (magic[2]) {
      case 0x08: return DataType::UINT8;
      case 0x09: return DataType::INT8;
      case 0x0B: return DataType::INT16;
      case 0x0C: return DataType::INT32;
      case 0x0D: return DataType::FLOAT;
      case 0x0E: return DataType::DOUBLE;
      default: break;
    }
    // clang-format on
  }
  throw FileError("it is not an IDX file: it starts with 0x", absl::BytesToHexString(magic),
                  ", not with two zero bytes and the code of an element type");
}

/// Copies big-endian numbers of `width` bytes each into this machine's byte order.
void copyBigEndian(std::string_view bytes, size_t width, void* target) {
  char* out = static_cast<char*>(target);
  if (width == 1 || std::endian::native == std::endian::big) {
    std::ranges::copy(bytes, out);
    return;
  }
  for (size_t i = 0; i < bytes.size(); i += width) {
    std::ranges::reverse_copy(bytes.substr(i, width), out + i);
  }
}

Header readHeader(Reader& reader) {
  const std::string magic = reader.readUpTo(4);
  if (magic.empty()) throw FileError("it is empty");
  if (magic.size() < 4) throw FileError("it is cut short inside its header");
  const DataType dtype = dataTypeOfMagic(magic);

  std::vector<uint32_t> sizes(static_cast<uint8_t>(magic[3]));
  const std::string bytes = reader.readUpTo(4 * std::ssize(sizes));
  if (bytes.size() < 4 * sizes.size()) throw FileError("it is cut short inside its header");
  copyBigEndian(bytes, 4, sizes.data());
  try {
    return {dtype, Shape(sizes)};
  } catch (const ShapeError& error) {
    throw FileError("its header is corrupt: ", error.what());
  }
}

NDArray readElements(Reader& reader, const Header& header) {
  const auto width = static_cast<int64_t>(sizeOf(header.dtype));
  const int64_t size = header.shape.size();
  const std::string declared =
      message("its header declares ", header.dtype, header.shape, ", of size ", size);

  std::vector<std::string> chunks;
  for (int64_t done = 0; done < size;) {
    const int64_t wanted = std::min(size - done, kChunkBytes / width);
    const int64_t found = std::ssize(chunks.emplace_back(reader.readUpTo(wanted * width))) / width;
    done += found;
    if (found < wanted) throw FileError("it is cut short: ", declared, ", but it holds ", done);
  }
  // Reading past the end is also what makes zlib reach the checksum.
  if (!reader.readUpTo(1).empty()) throw FileError("it has trailing bytes: ", declared);

  NDArray array = NDArray::uninitialized(header.shape, header.dtype);
  char* out = static_cast<char*>(array.mutableRawData());
  for (const std::string& chunk : chunks) {
    copyBigEndian(chunk, width, out);
    out += chunk.size();
  }
  return array;
}

}  // namespace

NDArray readIdx(const std::filesystem::path& path) {
  const std::string context = message("readIdx '", path.string(), "'");
  try {
    Reader reader(path);
    return readElements(reader, readHeader(reader));
  } catch (Error& error) {
    error.addContext(context);
    throw;
  } catch (const std::bad_alloc&) {
    throw MemoryError(context, ": its data do not fit in memory");
  }
}

}  // namespace tapeless
