// A message is its fields in any order. So protobuf writes all but the elements of large tensors,
// and those follow straight from their arrays.

#include "serialization/onnx/export/model_writer.h"

#include <list>
#include <variant>

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/wire_format_lite.h>

#include "serialization/raw_bytes.h"
#include "tapeless/core/errors.h"

namespace tapeless::onnx::writing {
namespace {

/// Some fields of a message, as they lie in a file.
class Encoded {
 public:
  Encoded() = default;
  explicit Encoded(const NDArray& elements) : size_(elements.byteSize()), pieces_{elements} {}
  explicit Encoded(const google::protobuf::MessageLite& fields) { append(fields); }

  void append(const google::protobuf::MessageLite& fields) {
    grow(fields.ByteSizeLong());
    pieces_.emplace_back(fields.SerializeAsString());
  }

  /// Adds the field of that number.
  Encoded& add(int field, Encoded content) {
    using google::protobuf::internal::WireFormatLite;
    std::string head;
    {
      google::protobuf::io::StringOutputStream text(&head);
      google::protobuf::io::CodedOutputStream out(&text);
      out.WriteTag(WireFormatLite::MakeTag(field, WireFormatLite::WIRETYPE_LENGTH_DELIMITED));
      out.WriteVarint64(content.size_);
    }
    grow(head.size() + content.size_);
    pieces_.emplace_back(std::move(head));
    pieces_.splice(pieces_.end(), content.pieces_);
    return *this;
  }

  void writeTo(const ByteSink& sink) const {
    for (const auto& piece : pieces_) {
      if (const auto* elements = std::get_if<NDArray>(&piece)) {
        sink(rawBytesOf(elements->contiguous()));
      } else {
        sink(std::get<std::string>(piece));
      }
    }
  }

 private:
  void grow(uint64_t bytes) {
    size_ += bytes;
    if (size_ > INT32_MAX) throw ValueError("a model of over 2 GiB cannot be written");
  }

  uint64_t size_ = 0;
  std::list<std::variant<std::string, NDArray>> pieces_;
};

Encoded encodedTensor(const std::string& name, const NDArray& array) {
  TensorProto tensor;
  tensor.set_name(name);
  describeTensor(array, tensor);
  return Encoded(tensor).add(TensorProto::kRawDataFieldNumber, Encoded(array));
}

Encoded encodedNibbles(const LargeTensors::Nibbles& codes) {
  TensorProto tensor;
  tensor.set_name(codes.name);
  tensor.set_data_type(kUnsignedNibbleCode);
  tensor.mutable_dims()->Assign(codes.shape.dims().begin(), codes.shape.dims().end());
  return Encoded(tensor).add(TensorProto::kRawDataFieldNumber, Encoded(codes.bytes));
}

Encoded encodedConstant(const std::string& name, const NDArray& array) {
  NodeProto node;
  node.set_op_type("Constant");
  node.add_output(name);
  AttributeProto value;
  value.set_name("value");
  value.set_type(static_cast<int32_t>(AttributeKind::Tensor));
  return Encoded(node).add(
      NodeProto::kAttributeFieldNumber,
      Encoded(value).add(AttributeProto::kTFieldNumber, encodedTensor(name, array)));
}

}  // namespace

void writeModel(ModelProto model, const LargeTensors& tensors, const ByteSink& sink) {
  Encoded graph;
  for (const auto& [name, array] : tensors.constants) {
    graph.add(GraphProto::kNodeFieldNumber, encodedConstant(name, array));
  }
  graph.append(model.graph());
  for (const auto& [name, array] : tensors.initializers) {
    graph.add(GraphProto::kInitializerFieldNumber, encodedTensor(name, array));
  }
  for (const LargeTensors::Nibbles& codes : tensors.nibbles) {
    graph.add(GraphProto::kInitializerFieldNumber, encodedNibbles(codes));
  }
  model.clear_graph();
  Encoded(model).add(ModelProto::kGraphFieldNumber, std::move(graph)).writeTo(sink);
}

}  // namespace tapeless::onnx::writing
