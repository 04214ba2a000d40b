#pragma once

#include <cstdint>
#include <iosfwd>
#include <map>
#include <optional>
#include <utility>

#include "serialization/onnx/onnx_subset.pb.h"
#include "tapeless/core/data_buffer.h"

namespace tapeless::onnx {

/// The bytes of the fields that hold elements as an array does, by tensor and field number.
using TensorBytes = std::map<std::pair<const TensorProto*, int>, DataBuffer>;

/// Fills `model` from the rest of `in`, which has `size` bytes if that is known. The tensors lack
/// the fields that it returns: those go straight to the memory that their arrays will use.
/// Throws FileError unless it is a whole model.
TensorBytes parseModel(std::istream& in, std::optional<uint64_t> size, ModelProto& model);

}  // namespace tapeless::onnx
