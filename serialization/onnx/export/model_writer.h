#pragma once

#include <string>
#include <utility>
#include <vector>

#include "serialization/onnx/tensors.h"
#include "tapeless/serialization/atomic_file.h"

namespace tapeless::onnx::writing {

using NamedTensors = std::vector<std::pair<std::string, NDArray>>;

/// The tensors of a main graph that are kept out of its message, which would copy them.
struct LargeTensors {
  NamedTensors constants;  ///< Each becomes a Constant node, before all other nodes.
  NamedTensors initializers;

  /// An initializer of UINT4, with two elements in each byte.
  struct Nibbles {
    std::string name;
    NDArray bytes;
    Shape shape;
  };
  std::vector<Nibbles> nibbles;
};

/// Throws ValueError, before it writes anything, if the model is too large for protobuf.
void writeModel(ModelProto model, const LargeTensors& tensors, const ByteSink& sink);

}  // namespace tapeless::onnx::writing
