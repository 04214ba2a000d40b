// Which initializers are weights. ONNX does not say, so it is told from their uses and their
// values.

#include <algorithm>
#include <map>
#include <set>

#include "serialization/onnx/scope.h"

namespace tapeless::onnx {
namespace {

/// The ways in which a value is read, as a set of bits.
using Uses = unsigned;
constexpr Uses kComputedWith = 1;
constexpr Uses kSetting = 2;
constexpr Uses kInspected = 4;  ///< For its shape, or in a test. No gradient comes back from that.

/// From which input on an op takes settings or statistics.
int firstSetting(std::string_view op) {
  static const std::map<std::string_view, int> kFirst = {{"AffineGrid", 1},
                                                         {"BatchNormalization", 3},
                                                         {"CenterCropPad", 1},
                                                         {"Clip", 1},
                                                         {"Col2Im", 1},
                                                         {"ConstantOfShape", 0},
                                                         {"CumProd", 1},
                                                         {"CumSum", 1},
                                                         {"DFT", 1},
                                                         {"DequantizeLinear", 1},
                                                         {"Dropout", 1},
                                                         {"DynamicQuantizeLSTM", 8},
                                                         {"Expand", 1},
                                                         {"GatherBlockQuantized", 1},
                                                         {"GroupQueryAttention", 5},
                                                         {"MelWeightMatrix", 0},
                                                         {"NegativeLogLikelihoodLoss", 2},
                                                         {"NonMaxSuppression", 2},
                                                         {"OneHot", 1},
                                                         {"Pad", 1},
                                                         {"Pow", 1},
                                                         {"QAttention", 3},
                                                         {"QuantizeLinear", 1},
                                                         {"Range", 0},
                                                         {"Reshape", 1},
                                                         {"Resize", 1},
                                                         {"RoiAlign", 1},
                                                         {"RotaryEmbedding", 1},
                                                         {"STFT", 1},
                                                         {"Slice", 1},
                                                         {"SoftmaxCrossEntropyLoss", 2},
                                                         {"Split", 1},
                                                         {"Squeeze", 1},
                                                         {"Tile", 1},
                                                         {"TopK", 1},
                                                         {"Unsqueeze", 1},
                                                         {"Upsample", 1}};
  const auto found = kFirst.find(op);
  if (found != kFirst.end()) return found->second;
  if (op.starts_with("QLinear") || op == "QGemm" || op == "QEmbedLayerNormalization") return 0;
  return op.starts_with("Reduce") ? 1 : INT32_MAX;
}

/// Whether it is a scale of one of ONNX Runtime's ops that take a weight after it.
bool isInnerScale(std::string_view op, int input) {
  static const std::set<std::pair<std::string_view, int>> kScales = {{"DynamicQuantizeMatMul", 2},
                                                                     {"MatMulIntegerToFloat", 2},
                                                                     {"MatMulIntegerToFloat", 3},
                                                                     {"MatMulNBits", 2}};
  return kScales.contains({op, input});
}

bool inspects(const NodeProto& node, int input) {
  static const std::set<std::string_view> kInspecting = {
      "Equal",       "EyeLike", "Greater",          "GreaterOrEqual",    "IsInf", "IsNaN", "Less",
      "LessOrEqual", "NonZero", "RandomNormalLike", "RandomUniformLike", "Shape", "Size"};
  const auto isToBool = [](const AttributeProto& attribute) {
    return attribute.name() == "to" && attribute.i() == codeOfDataType(DataType::BOOL);
  };
  return kInspecting.contains(node.op_type()) || (node.op_type() == "CastLike" && input == 1) ||
         (node.op_type() == "Cast" && std::ranges::any_of(node.attribute(), isToBool));
}

/// Whether the node's result is only that input's elements, so that its uses are the input's.
bool handsOn(const NodeProto& node, int input) {
  static const std::set<std::string_view> kMoving = {
      "Cast",    "CastLike", "Expand",  "Flatten", "Gather",    "Identity",
      "Reshape", "Slice",    "Squeeze", "Tile",    "Transpose", "Unsqueeze"};
  return node.output_size() == 1 &&
         (node.op_type() == "Concat" || (input == 0 && kMoving.contains(node.op_type())));
}

class SettingFinder {
 public:
  explicit SettingFinder(const Survey& survey) : survey_(survey) {}

  std::set<const TensorProto*> find() && {
    Body main;
    add(survey_.model.graph(), main, 0);
    settle(main);
    return std::move(settings_);
  }

 private:
  /// The main graph or a function, with the graphs inside it.
  struct Body {
    std::map<std::string_view, Uses> uses;
    std::multimap<std::string_view, std::string_view> sources;
    std::vector<const TensorProto*> initializers;
  };

  void add(const GraphProto& graph, Body& body, int depth) {
    for (const TensorProto& tensor : graph.initializer()) body.initializers.push_back(&tensor);
    for (const ValueInfoProto& output : graph.output()) body.uses[output.name()] |= kComputedWith;
    for (const NodeProto& node : graph.node()) add(node, body, depth);
  }

  void add(const NodeProto& node, Body& body, int depth) {
    if (depth > kDeepestScope) return;  // Building refuses it.
    for (const AttributeProto& attribute : node.attribute()) {
      if (attribute.has_g()) add(attribute.g(), body, depth + 1);
    }
    const FunctionProto* function = survey_.functionOf(node);
    for (int i = 0; i < node.input_size(); ++i) {
      Uses& uses = body.uses[node.input(i)];
      if (function != nullptr) {
        if (i < function->input_size()) uses |= bodyOf(*function, depth).uses[function->input(i)];
      } else if (i >= firstSetting(node.op_type()) || isInnerScale(node.op_type(), i)) {
        uses |= kSetting;
      } else if (inspects(node, i)) {
        uses |= kInspected;
      } else if (handsOn(node, i)) {
        body.sources.emplace(node.output(0), node.input(i));
      } else {
        uses |= kComputedWith;
      }
    }
  }

  Body& bodyOf(const FunctionProto& function, int depth) {
    const auto [entry, isNew] = functions_.try_emplace(&function);
    Body& body = entry->second;
    if (!isNew) return body;
    for (const std::string& output : function.output()) body.uses[output] |= kComputedWith;
    for (const NodeProto& node : function.node()) add(node, body, depth + 1);
    settle(body);
    return body;
  }

  void settle(Body& body) {
    std::vector<std::string_view> changed;
    for (const auto& [name, uses] : body.uses) changed.push_back(name);
    while (!changed.empty()) {
      const Uses uses = body.uses[changed.back()];
      auto [source, end] = body.sources.equal_range(changed.back());
      for (changed.pop_back(); source != end; ++source) {
        Uses& known = body.uses[source->second];
        if ((known | uses) != known) changed.push_back(source->second);
        known |= uses;
      }
    }
    for (const TensorProto* tensor : body.initializers) {
      const Uses uses = body.uses[tensor->name()];
      if ((uses & kSetting) != 0 || uses == kInspected) settings_.insert(tensor);
    }
  }

  const Survey& survey_;
  std::map<const FunctionProto*, Body> functions_;
  std::set<const TensorProto*> settings_;
};

/// Whether `test` holds for each element and its position. Only a small part is FLOAT at a time.
template <class Test>
bool holdsForAll(const NDArray& array, Test test) {
  constexpr int64_t kPart = 1 << 12;
  const DataBuffer elements = array.buffer();
  for (int64_t first = 0; first < array.size(); first += kPart) {
    const int64_t count = std::min(kPart, array.size() - first);
    const NDArray part = NDArray::wrap({count}, elements.offset(first)).castTo(DataType::FLOAT);
    for (int64_t at = first; const float value : part.data<const float>()) {
      if (!test(value, at++)) return false;
    }
  }
  return true;
}

/// Whether each of the square matrices has ones up to its diagonal, and zeros beyond.
bool isCausalMask(const NDArray& array) {
  constexpr int64_t kLeastSide = 3;
  const int64_t side = array.rank() < 2 ? 0 : array.shape()[-1];
  if (side < kLeastSide || array.shape()[-2] != side) return false;
  return holdsForAll(array, [&](float value, int64_t at) {
    return value == (at % side <= at / side % side ? 1.0F : 0.0F);
  });
}

}  // namespace

std::set<const TensorProto*> settingsOf(const Survey& survey) {
  return SettingFinder(survey).find();
}

bool isMask(const NDArray& array) {
  constexpr float kLikeInfinity = 1e30F;
  constexpr float kHiding = -9984;  // -10,000, as bfloat16 has it.
  if (array.size() == 0) return false;
  float least = 0;
  const bool isModerate = holdsForAll(array, [&](float value, int64_t /*at*/) {
    if (value < least) least = value;
    return value > -kLikeInfinity && value < kLikeInfinity;
  });
  if (!isModerate) return true;
  if (least > kHiding) return isCausalMask(array);
  return holdsForAll(array,
                     [&](float value, int64_t /*at*/) { return value == least || value == 0; }) &&
         !holdsForAll(array, [&](float value, int64_t /*at*/) { return value == least; });
}

}  // namespace tapeless::onnx
