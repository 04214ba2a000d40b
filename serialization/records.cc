#include "serialization/records.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <istream>
#include <limits>
#include <utility>

#include <absl/crc/crc32c.h>

namespace tapeless {
namespace {

static_assert(std::endian::native == std::endian::little, "tensor data is stored as it lies");

constexpr std::string_view kMagic = "tapeless";
constexpr uint32_t kVersion = 2;
constexpr size_t kChunkBytes = size_t{4} << 20;

/// One top-level field at a time. An arena frees nothing, so each has its own.
class Record {
 public:
  file::File& blank() {
    messages_ = Messages();
    return *(message_ = &messages_.make<file::File>());
  }
  const file::File& operator*() const { return *message_; }
  const file::File* operator->() const { return message_; }

 private:
  Messages messages_;
  file::File* message_ = &messages_.make<file::File>();
};

class RecordWriter {
 public:
  explicit RecordWriter(const ByteSink& sink) : sink_(sink) {}

  void write(const file::File& record) {
    if (!record.SerializeToString(&bytes_)) throw FileError("a part of the graph passes 2 GiB");
    checksum_ = absl::ExtendCrc32c(checksum_, bytes_);
    sink_(bytes_);
  }

  void writeHeader() {
    file::Header& header = *record_.blank().mutable_header();
    header.set_magic(std::string(kMagic));
    header.set_version(kVersion);
    write(*record_);
  }

  void writeFooter() {
    record_.blank().mutable_footer()->set_crc32c(static_cast<uint32_t>(checksum_));
    write(*record_);
  }

  void writeTensor(const NDArray& array, uint32_t index) {
    file::Tensor& tensor = *record_.blank().add_tensors();
    tensor.set_dtype(message(array.dataType()));
    tensor.mutable_shape()->Add(array.shape().dims().begin(), array.shape().dims().end());
    write(*record_);

    const bool isText = array.dataType() == DataType::UTF8;
    const size_t total = isText ? array.size() : array.byteSize();
    for (size_t done = 0; done < total;) {
      file::Chunk& chunk = *record_.blank().add_chunks();
      chunk.set_tensor(index);
      if (isText) {
        const std::span<const std::string> texts = array.data<const std::string>();
        for (size_t bytes = 0; done < total && bytes < kChunkBytes;
             bytes += texts[done++].size() + 2) {
          chunk.add_texts(texts[done]);
        }
      } else {
        const size_t bytes = std::min(kChunkBytes, total - done);
        chunk.mutable_data()->assign(static_cast<const char*>(array.rawData()) + done, bytes);
        done += bytes;
      }
      write(*record_);
    }
  }

 private:
  const ByteSink& sink_;
  Record record_;
  absl::crc32c_t checksum_{0};
  std::string bytes_;
};

class RecordReader {
 public:
  explicit RecordReader(std::istream& in) : in_(in) {}

  Records readAll() && {
    readHeader();
    while (true) {
      const auto expected = static_cast<uint32_t>(checksum_);
      const int field = readRecord();
      if (field == file::File::kFooterFieldNumber) {
        if (!record_->footer().has_crc32c() || record_->footer().crc32c() != expected) {
          throw damaged("its checksum is wrong");
        }
        requireTensorFilled();
        parse(structure_, records_.structure);
        return std::move(records_);
      }
      if (field == file::File::kTensorsFieldNumber) {
        startTensor(record_->tensors(0));
      } else if (field == file::File::kChunksFieldNumber) {
        fillTensor(record_->chunks(0));
      } else if (!isStructure(field)) {
        throw damaged("it has a part of an unknown kind");
      }
    }
  }

 private:
  static FileError damaged(std::string_view cause) {
    return FileError("the file is damaged: ", cause);
  }

  static bool isStructure(int field) {
    return field == file::File::kGraphsFieldNumber || field == file::File::kTrainersFieldNumber;
  }

  static void parse(const std::string& bytes, file::File& out) {
    if (!out.ParseFromString(bytes)) throw damaged("a part cannot be parsed");
  }

  /// Grows the buffer only as bytes arrive, so that a false length costs no memory.
  void readBytes(size_t count) {
    while (count > 0) {
      const size_t piece = std::min(count, kChunkBytes);
      bytes_.resize(bytes_.size() + piece);
      if (!in_.read(bytes_.data() + bytes_.size() - piece, static_cast<std::streamsize>(piece))) {
        if (in_.bad()) throw FileError("reading failed");
        throw FileError("the file is cut short: it ends after ", position_ + in_.gcount(),
                        " bytes");
      }
      position_ += piece;
      count -= piece;
    }
  }

  /// Reads one top-level field into `record_`, and gives its number. Graphs and trainers are only
  /// set aside, to be parsed once the checksum has vouched for them.
  int readRecord() {
    constexpr int kLengthDelimited = 2;
    bytes_.clear();
    readBytes(1);
    const int tag = static_cast<uint8_t>(bytes_[0]);
    if (tag >= 0x80 || (tag & 7) != kLengthDelimited) throw damaged("a part has no valid tag");
    uint64_t length = 0;
    for (int shift = 0; shift == 0 || (bytes_.back() & 0x80) != 0; shift += 7) {
      readBytes(1);
      length |= static_cast<uint64_t>(bytes_.back() & 0x7F) << shift;
      const size_t earlier = isStructure(tag >> 3) ? structure_.size() : 0;
      if (shift > 28 || earlier + bytes_.size() + length > std::numeric_limits<int32_t>::max()) {
        throw damaged("a part is too long");
      }
    }
    readBytes(length);
    checksum_ = absl::ExtendCrc32c(checksum_, bytes_);
    if (isStructure(tag >> 3)) {
      structure_ += bytes_;
    } else {
      parse(bytes_, record_.blank());
    }
    return tag >> 3;
  }

  void readHeader() {
    constexpr int kHeaderTag = file::File::kHeaderFieldNumber << 3 | 2;
    const int first = in_.peek();
    if (first == std::istream::traits_type::eof()) {
      throw FileError("the file is empty, or cut short");
    }
    if (first == kHeaderTag) readRecord();
    if (record_->header().magic() != kMagic) throw FileError("it is not a tapeless graph file");
    const uint32_t version = record_->header().version();
    records_.version = version;
    if (version == 0) throw damaged("it has no format version");
    if (version > kVersion) {
      throw FileError("it has format version ", version,
                      ", and this release of tapeless reads up to ", kVersion,
                      ". Upgrade tapeless");
    }
  }

  /// In bytes, or for text in elements.
  size_t unfilled() const {
    if (records_.tensors.empty()) return 0;
    const NDArray& array = records_.tensors.back();
    return (isText_ ? textShape_.size() : array.byteSize()) - filled_;
  }

  void requireTensorFilled() {
    if (unfilled() != 0) throw damaged("a tensor has less data than its shape needs");
    if (std::exchange(isText_, false)) {
      records_.tensors.back() =
          NDArray::wrap(textShape_, DataBuffer::adopt(std::exchange(texts_, {})));
    }
  }

  void startTensor(const file::Tensor& tensor) {
    requireTensorFilled();
    try {
      const DataType dtype = parseDataType(tensor.dtype());
      const Shape shape(std::vector<int64_t>(tensor.shape().begin(), tensor.shape().end()));
      if (shape.hasUnknownDimension()) throw ShapeError("a tensor has the shape ", shape);
      // Numbers get memory that costs nothing until it is filled. Strings cannot, and so wait.
      isText_ = dtype == DataType::UTF8;
      textShape_ = shape;
      records_.tensors.push_back(isText_ ? NDArray() : NDArray::uninitialized(shape, dtype));
    } catch (const MemoryError& error) {
      throw FileError("the file is damaged, or too large for this machine: ", error.what());
    } catch (const Error& error) {
      throw damaged(error.what());
    }
    filled_ = 0;
  }

  void fillTensor(const file::Chunk& chunk) {
    const size_t count = isText_ ? chunk.texts().size() : chunk.data().size();
    if (chunk.tensor() + size_t{1} != records_.tensors.size() || count > unfilled() || count == 0) {
      throw damaged("a chunk of data does not fit its tensor");
    }
    const NDArray& array = records_.tensors.back();
    if (isText_) {
      texts_.insert(texts_.end(), chunk.texts().begin(), chunk.texts().end());
    } else if (array.dataType() == DataType::BOOL &&
               std::ranges::any_of(chunk.data(),
                                   [](char byte) { return byte != 0 && byte != 1; })) {
      throw damaged("a bool is neither 0 nor 1");
    } else {
      std::memcpy(static_cast<char*>(array.mutableRawData()) + filled_, chunk.data().data(), count);
    }
    filled_ += count;
  }

  std::istream& in_;
  size_t position_ = 0;
  absl::crc32c_t checksum_{0};
  std::string bytes_;
  std::string structure_;
  Record record_;
  Records records_;
  size_t filled_ = 0;
  bool isText_ = false;
  Shape textShape_;
  std::vector<std::string> texts_;
};

}  // namespace

void requireBoundedSize(const file::File& structure) {
  constexpr int64_t kMostNodes = int64_t{1} << 24;
  std::vector<int64_t> counts;
  for (const file::Graph& graph : structure.graphs()) {
    int64_t count = graph.nodes_size();
    for (const file::Node& node : graph.nodes()) {
      for (const file::Attribute& attribute : node.attributes()) {
        if (attribute.has_subgraph() && attribute.subgraph() < counts.size()) {
          count += counts[attribute.subgraph()];
        }
      }
    }
    if (count > kMostNodes) {
      throw FileError("a file can have at most ", kMostNodes,
                      " nodes, counting a subgraph for each use");
    }
    counts.push_back(count);
  }
}

void writeRecords(const Records& records, const ByteSink& sink) {
  RecordWriter writer(sink);
  writer.writeHeader();
  writer.write(records.structure);
  for (size_t i = 0; i < records.tensors.size(); ++i) {
    writer.writeTensor(records.tensors[i], static_cast<uint32_t>(i));
  }
  writer.writeFooter();
}

Records readRecords(std::istream& in) { return RecordReader(in).readAll(); }

}  // namespace tapeless
