#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "tapeless/serialization/arrays/array_files.h"

/// ONNX models, in and out. `SameDiff` has the calls that users make.
namespace [[gnu::visibility("default")]] tapeless {

struct OnnxOptions {
  /// A few ops need an input while the graph is built, as a reduction does its axes. If that
  /// depends on inputs of the model, those become constants with the arrays given here.
  /// All other inputs stay placeholders, which take these arrays' shapes only if an op needs a
  /// rank that is not known otherwise. An array for an input that has an initializer always makes
  /// that a constant.
  NamedArrays knownInputs = {};
};

/// An op of ONNX that can be imported.
struct OnnxOp {
  std::string_view name;
  int64_t firstOpset;
  std::string_view limits;  ///< Empty if there are none.
};

/// Sorted by name.
std::vector<OnnxOp> importableOnnxOps();

/// Protobuf's limit for one message.
inline constexpr uint64_t kLargestOnnxFile = INT32_MAX;

}  // namespace tapeless
