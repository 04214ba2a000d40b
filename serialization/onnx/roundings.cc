#include <algorithm>
#include <set>

#include "serialization/onnx/node.h"
#include "tapeless/ops/control/control_flow.h"

namespace tapeless::onnx {
namespace {

/// Which of its `count` inputs are data, for an op that means the same on floats as on integers.
List dataInputsOf(std::string_view op, int64_t count) {
  static const std::set<std::string_view> kAll = {"Add", "Clip", "Concat", "Div",
                                                  "Max", "Min",  "Mul",    "Sub"};
  static const std::set<std::string_view> kFirst = {
      "Abs",          "CenterCropPad",  "Compress", "DepthToSpace", "Expand", "Flatten",
      "Gather",       "GatherElements", "GatherND", "MaxPool",      "Neg",    "ReduceMax",
      "ReduceMin",    "ReduceSum",      "Relu",     "Reshape",      "Resize", "Slice",
      "SpaceToDepth", "Split",          "Squeeze",  "Tile",         "TopK",   "Transpose",
      "Trilu",        "Unsqueeze",      "Upsample"};
  if (kAll.contains(op)) return axesBetween(0, count);
  if (kFirst.contains(op)) return {0};
  if (op == "Where") return {1, 2};
  return op == "Pad" || op.starts_with("Scatter") ? List{0, 2} : List();
}

}  // namespace

SDVariable withGradientOf(V path, V value) {
  return control::customGradient(
      path.graph(), {path}, [&](const Vars& /*path*/) { return value; },
      [](const Vars& /*path*/, const Vars& /*result*/, const Vars& dy) { return dy; })[0];
}

SDVariable Roundings::sourceOf(V x) const {
  const auto found = x.isNull() ? sources_.end() : sources_.find(x.id());
  return found == sources_.end() ? SDVariable() : found->second;
}

SDVariable Roundings::note(V integers, V source) {
  if (!source.isNull() && isInteger(integers.dataType()) && isFloating(source.dataType()) &&
      !integers.graph().value(integers.id()).isLiteral()) {
    sources_.emplace(integers.id(), source);
  }
  return integers;
}

void Roundings::share(V x, V copy) { note(copy, sourceOf(x)); }

SDVariable Roundings::cast(V x, DataType dtype) {
  const SDBase sd = x.sd();
  const SDVariable source = sourceOf(x);
  if (source.isNull() || !isFloating(dtype)) return note(sd.castTo(x, dtype), source);
  return withGradientOf(sd.castTo(source, dtype), sd.castTo(x, dtype));
}

void Roundings::follow(std::string_view op, Vars inputs, const Vars& results,
                       const std::function<Vars(const Vars&)>& apply) {
  List data = dataInputsOf(op, std::ssize(inputs));
  std::erase_if(data, [&](int64_t i) { return i >= std::ssize(inputs) || inputs[i].isNull(); });
  if (std::ranges::all_of(data, [&](int64_t i) { return sourceOf(inputs[i]).isNull(); })) return;
  for (const int64_t i : data) inputs[i] = cast(inputs[i], DataType::FLOAT);
  const Vars sources = apply(inputs);
  for (size_t i = 0; i < results.size(); ++i) note(results[i], sources.at(i));
}

}  // namespace tapeless::onnx
