// The dtypes that ONNX's ops take. For integers these are also those that ONNX Runtime has.

#include <algorithm>
#include <initializer_list>

#include "serialization/onnx/export/emitter.h"

namespace tapeless::onnx::writing {

DataType workingType(std::string_view op, DataType dtype) {
  const auto isAmong = [&](std::initializer_list<std::string_view> ops) {
    return std::ranges::find(ops, op) != ops.end();
  };
  if (isAmong({"Cast", "Concat", "Gather", "GatherElements", "GatherND", "Identity", "Reshape",
               "ScatterElements", "Shape", "Slice", "Squeeze", "Transpose", "Unsqueeze"})) {
    return dtype;
  }
  if (dtype == DataType::BFLOAT16) return DataType::FLOAT;
  if (isFloating(dtype) || dtype == DataType::INT32 || dtype == DataType::INT64) return dtype;
  const bool wantsWide =
      isAmong({"ArgMax", "ArgMin", "CumSum", "MatMul", "Pow", "ReduceMax", "ReduceMin",
               "ReduceProd", "ReduceSum", "TopK", "Where"}) ||
      (dtype == DataType::BOOL ? isAmong({"Less", "LessOrEqual", "Max", "Min"})
                               : sizeOf(dtype) == 2 && isAmong({"Max", "Min", "Pad"}));
  return wantsWide ? DataType::INT64 : dtype;
}

}  // namespace tapeless::onnx::writing
