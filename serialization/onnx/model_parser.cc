// Protobuf would put each tensor's bytes in a string, from which they would have to be copied. So
// the messages on the way to a tensor are read field by field, and protobuf gets all the others.

#include "serialization/onnx/model_parser.h"

#include <algorithm>
#include <istream>
#include <new>

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <google/protobuf/wire_format_lite.h>

#include "tapeless/core/errors.h"
#include "tapeless/serialization/onnx/onnx.h"

namespace tapeless::onnx {
namespace {

namespace wire = google::protobuf::io;
using WireFormat = google::protobuf::internal::WireFormatLite;

class ModelParser {
 public:
  ModelParser(std::istream& in, std::optional<uint64_t> size)
      : stream_(in), blocks_(&in, kBlockBytes), in_(&blocks_), size_(size) {}

  TensorBytes parse(ModelProto& model) && {
    if (size_ > kLargestOnnxFile) throw tooLarge();
    readFields(model);
    check(stream_.eof() && model.has_graph() && !model.opset_import().empty());
    return std::move(bytes_);
  }

 private:
  static constexpr int kBlockBytes = 1 << 16;

  static FileError tooLarge() { return FileError("it has more than ", kLargestOnnxFile, " bytes"); }

  void check(bool holds) const {
    if (holds) return;
    if (std::cmp_greater(blocks_.ByteCount(), kLargestOnnxFile)) throw tooLarge();
    if (!stream_ && !stream_.eof()) throw FileError("reading failed");
    throw FileError("it is cut or damaged, or is not an ONNX model");
  }

  int readLength() {
    int length = 0;
    check(in_.ReadVarintSizeAsInt(&length));
    const uint64_t end = static_cast<uint64_t>(in_.CurrentPosition()) + length;
    check(end <= size_.value_or(kLargestOnnxFile) &&
          (in_.BytesUntilLimit() < 0 || length <= in_.BytesUntilLimit()));
    return length;
  }

  /// A stream may end at any time, so it gets memory only once a part of the bytes has come.
  DataBuffer readBytes(int count) {
    constexpr int kGrowth = 16;
    DataBuffer start = size_ || count <= kBlockBytes ? DataBuffer() : readBytes(count / kGrowth);
    const auto known = static_cast<int>(start.size());
    DataBuffer bytes = DataBuffer::uninitialized(DataType::UINT8, count);
    if (known > 0) std::exchange(start, {}).copyTo(bytes, known);
    check(in_.ReadRaw(bytes.data<uint8_t>().data() + known, count - known));
    return bytes;
  }

  void copyField(uint32_t tag, wire::CodedOutputStream& out) {
    if (WireFormat::GetTagWireType(tag) != WireFormat::WIRETYPE_LENGTH_DELIMITED) {
      // ONNX has no groups, and protobuf would believe the lengths inside one.
      check(WireFormat::GetTagWireType(tag) != WireFormat::WIRETYPE_START_GROUP &&
            WireFormat::SkipField(&in_, tag, &out));
      return;
    }
    const int length = readLength();
    out.WriteTag(tag);
    out.WriteVarint32(length);
    out.WriteRaw(readBytes(length).rawData(), length);
  }

  template <class Message>
  void readFields(Message& target) {
    std::string others;
    {
      wire::StringOutputStream text(&others);
      wire::CodedOutputStream out(&text);
      while (const uint32_t tag = in_.ReadTag()) {
        const bool hasLength =
            WireFormat::GetTagWireType(tag) == WireFormat::WIRETYPE_LENGTH_DELIMITED;
        if (!hasLength || !take(WireFormat::GetTagFieldNumber(tag), target)) copyField(tag, out);
      }
    }
    check(in_.ConsumedEntireMessage() && target.MergeFromString(others));
  }

  template <class Message>
  bool enter(Message* inner) {
    const auto [outerLimit, depthLeft] = in_.IncrementRecursionDepthAndPushLimit(readLength());
    check(depthLeft >= 0);
    readFields(*inner);
    check(in_.BytesUntilLimit() == 0 && in_.DecrementRecursionDepthAndPopLimit(outerLimit));
    return true;
  }

  // Each of these reads the field if it leads to elements, and says whether it has.

  bool take(int field, ModelProto& model) {
    if (field == ModelProto::kFunctionsFieldNumber) return enter(model.add_functions());
    return field == ModelProto::kGraphFieldNumber && enter(model.mutable_graph());
  }
  bool take(int field, FunctionProto& function) {
    if (field == FunctionProto::kNodeFieldNumber) return enter(function.add_node());
    return field == FunctionProto::kDefaultAttributeFieldNumber &&
           enter(function.add_default_attribute());
  }
  bool take(int field, GraphProto& graph) {
    if (field == GraphProto::kNodeFieldNumber) return enter(graph.add_node());
    return field == GraphProto::kInitializerFieldNumber && enter(graph.add_initializer());
  }
  bool take(int field, NodeProto& node) {
    return field == NodeProto::kAttributeFieldNumber && enter(node.add_attribute());
  }
  bool take(int field, AttributeProto& attribute) {
    if (field == AttributeProto::kGFieldNumber) return enter(attribute.mutable_g());
    return field == AttributeProto::kTFieldNumber && enter(attribute.mutable_t());
  }
  bool take(int field, const TensorProto& tensor) {
    const bool isList =
        field == TensorProto::kFloatDataFieldNumber || field == TensorProto::kDoubleDataFieldNumber;
    // The second piece of a list adds to the first, where that of a string replaces it.
    if (isList ? bytes_.contains({&tensor, field}) : field != TensorProto::kRawDataFieldNumber) {
      return false;
    }
    bytes_[{&tensor, field}] = readBytes(readLength());
    return true;
  }

  std::istream& stream_;
  wire::IstreamInputStream blocks_;
  wire::CodedInputStream in_;
  std::optional<uint64_t> size_;
  TensorBytes bytes_;
};

}  // namespace

TensorBytes parseModel(std::istream& in, std::optional<uint64_t> size, ModelProto& model) {
  try {
    return ModelParser(in, size).parse(model);
  } catch (const std::bad_alloc&) {
    throw FileError("it is too large for this machine");
  }
}

}  // namespace tapeless::onnx
