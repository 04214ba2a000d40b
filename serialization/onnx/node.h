#pragma once

#include <initializer_list>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ops/cnn/window.h"
#include "ops/quantized/byte_products.h"
#include "ops/shape/checks.h"
#include "ops/shape/permute.h"
#include "serialization/onnx/roundings.h"
#include "serialization/onnx/rule.h"
#include "serialization/onnx/tensors.h"
#include "tapeless/ops/sd_nn.h"

/// What the rules that lower ONNX's ops to ours are written with.
namespace tapeless::onnx {

using V = const SDVariable&;
using List = std::vector<int64_t>;
using AttributeMap = std::map<std::string_view, const AttributeProto*>;

class Scope;
struct QuantizedValues;

/// An op needs the value of `variable` while building, and it is not known then.
class UnknownValueError : public ValueError {
 public:
  explicit UnknownValueError(V needed)
      : ValueError("the value of ", needed, " must be known when the model is imported"),
        variable(needed) {}
  SDVariable variable;
};

/// The data of `x`, if it is known while building.
std::optional<NDArray> knownValue(V x);
/// `x`, as a literal if it is known, so that what follows from it is known too.
SDVariable settled(V x);

/// One node of a model. An input or attribute that its rule never asks about is refused.
class OnnxNode {
 public:
  /// `inputs` is null where one is left out.
  OnnxNode(Scope& scope, const NodeProto& proto, Vars inputs);

  SDBase sd;
  SDMath math;
  SDNN nn;
  int64_t opset;

  std::string_view op() const { return op_; }

  // Inputs and outputs

  bool has(size_t input);
  SDVariable operator[](size_t input);
  /// Null if it is left out.
  SDVariable inputOrNull(size_t input);
  /// For what an early opset gives in another way.
  void setInput(size_t input, V value);
  /// All from `first` on.
  Vars inputs(size_t first = 0);
  /// Throws UnknownValueError unless it is known while building.
  NDArray constant(size_t input);
  List constantList(size_t input);
  /// A list that later opsets take as an input, and earlier ones as an attribute.
  List listFrom(size_t input, std::string_view attribute);
  int64_t outputCount() const { return proto_.output_size(); }
  bool wants(int output) const { return output < outputCount() && !proto_.output(output).empty(); }

  // Attributes. One without a fallback must be there.

  bool hasAttribute(std::string_view name) const { return attributes_.contains(name); }
  /// For those that make no difference here.
  void ignore(std::initializer_list<std::string_view> names) { asked_.insert(names); }
  int64_t integer(std::string_view name, std::optional<int64_t> fallback = {});
  bool flag(std::string_view name, bool fallback = false);
  double real(std::string_view name, std::optional<double> fallback = {});
  std::string text(std::string_view name);
  /// One of `options`, of which the first is the fallback.
  std::string_view choice(std::string_view name, std::initializer_list<std::string_view> options);
  List integers(std::string_view name, const std::optional<List>& fallback = {});
  /// These two are empty if they are not there.
  std::vector<double> reals(std::string_view name);
  std::vector<std::string> texts(std::string_view name);
  NDArray tensor(std::string_view name);
  DataType dataType(std::string_view name, std::optional<DataType> fallback = {});
  /// Builds the graph of that attribute, which sees the values around this node.
  Vars call(std::string_view name, const Vars& arguments);

  /// What the rule of `op` makes of this node's attributes and other inputs.
  Vars lowerAs(std::string_view op, Vars inputs);

  Roundings& roundings() const;
  QuantizedValues& quantizedValues() const;
  void requireAllAsked() const;

 private:
  const AttributeProto* find(std::string_view name, AttributeKind kind, bool isRequired);

  Scope& scope_;
  const NodeProto& proto_;
  std::string_view op_;
  Vars inputs_;
  AttributeMap attributes_;
  size_t inputsAsked_ = 0;
  std::set<std::string_view> asked_;
};

using N = OnnxNode&;

inline constexpr int64_t kFirstOpset = 1;
inline constexpr int64_t kLastOpset = 29;

struct Lowering {
  std::string_view op;
  Rule<N, SDVariable> rule;
  std::string_view limits = {};
  int64_t firstOpset = kFirstOpset;
};

using Lowerings = std::span<const Lowering>;

// The families.
Lowerings activationLowerings();
Lowerings blockWeightLowerings();
Lowerings controlLowerings();
Lowerings detectionLowerings();
Lowerings elementwiseLowerings();
Lowerings fusedLowerings();
Lowerings idiomLowerings();
Lowerings indexingLowerings();
Lowerings integerProductLowerings();
Lowerings layerLowerings();
Lowerings mixerLowerings();
Lowerings packingLowerings();
Lowerings quantizationLowerings();
Lowerings quantizedLayerLowerings();
Lowerings randomLowerings();
Lowerings recurrentLowerings();
Lowerings reductionLowerings();
Lowerings runtimeAttentionLowerings();
Lowerings samplingLowerings();
Lowerings shapeLowerings();
Lowerings signalLowerings();
Lowerings transformerLowerings();
Lowerings windowLowerings();

/// The name of a node's op in the tables: "Conv", or with its domain, "com.microsoft.FastGelu".
std::string qualifiedOpOf(const NodeProto& node);
/// Null if there is none.
const Lowering* findLowering(const NodeProto& node);
/// Applies its rule, also to a node in the form of an opset before 7.
Vars applyLowering(const Lowering& lowering, N n);
/// What the rule of another op makes of the node.
Vars applyRuleOf(std::string_view op, N n);

// What several families use.

/// `x`, which has one element, with rank 0.
SDVariable asScalar(V x);
/// Element `i` of a vector.
SDVariable entryOf(V list, int64_t i);
SDVariable asDouble(V x);
/// The p-norm over `axes`, which it keeps, without overflow.
SDVariable lpNorm(V x, int64_t p, const List& axes);
/// The axes before `axis` become the rows, and the others the columns.
SDVariable asMatrix(V x, int64_t axis);
/// Adds to each end of `axis`, or takes away for a negative amount. `fill` is for "constant".
SDVariable padAxis(V x, int64_t axis, V before, V after, std::string_view mode, V fill);
/// How the node's attributes move a window over `rank` axes.
Window windowOf(N n, int64_t rank);
/// ONNX's convolution, with the node's attributes. `bias` may be null.
SDVariable convolutionOf(N n, V x, V w, V bias);
/// The same for bytes, in one group.
SDVariable byteConvolutionOf(N n, const OffsetBytes& x, const OffsetBytes& w);
/// Looks up an activation by its name in ONNX.
struct Activation {
  explicit Activation(std::string_view name);
  SDVariable operator()(V x) const { return castLike(apply(widened(x), alpha, beta), x); }

  SDVariable (*apply)(V x, double alpha, double beta) = nullptr;
  int parameters = 0;  ///< How many of the two it has.
  double alpha = 0;
  double beta = 0;
};

}  // namespace tapeless::onnx
