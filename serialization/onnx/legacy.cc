// Opsets 1 to 6. What they say in other ways is read here, so that the rules know only later forms.

#include <set>

#include "serialization/onnx/node.h"

namespace tapeless::onnx {
namespace {

/// The second operand was aligned with `axis` of the first, where NumPy aligns the last axes.
void alignSecondOperand(N n) {
  const bool broadcasts = n.flag("broadcast");
  n.ignore({"axis"});
  if (!broadcasts || !n.hasAttribute("axis") || n[1].getShape().size() == 1) return;
  const int64_t rank = knownRank(n[1]);
  const int64_t rest = knownRank(n[0]) - normalizeAxis(n.integer("axis"), knownRank(n[0]));
  if (rank > rest) {
    throw RankError("the operand ", n[1], " does not fit in ", n[0], " from that axis on");
  }
  if (rank < rest) n.setInput(1, insertAxes(n[1], axesBetween(rank, rest)));
}

void adaptLegacyNode(N n) {
  static const std::set<std::string_view> kBinary = {
      "Add", "And", "Div", "Equal", "Greater", "Less", "Mul", "Or", "Pow", "Sub", "Xor"};
  const std::string_view op = n.op();
  if (n.opset < 6) n.ignore({"consumed_inputs"});  // It allowed work in place.
  if (kBinary.contains(op)) alignSecondOperand(n);
  if (op == "Gemm") n.ignore({"broadcast"});
  if (op == "GRU" || op == "LSTM" || op == "RNN") n.ignore({"output_sequence"});
  if ((op == "BatchNormalization" || op == "Dropout") && !n.flag("is_test")) {
    throw ValueError("is_test=0, which asks for training mode, is not supported");
  }
  if (op == "PRelu" && knownRank(n[1]) == 1 && knownRank(n[0]) > 2) {
    n.setInput(1, alongAxisOf(n[1], n[0], 1));
  }
  if (op == "Reshape" && n.opset < 5) {
    n.setInput(1, n.sd.constant(NDArray::vectorOf(n.integers("shape"))));
  }
  if (op == "Upsample" && !n.hasAttribute("scales")) {
    const std::vector scales = {1.0, 1.0, n.real("height_scale"), n.real("width_scale")};
    n.setInput(1, n.sd.constant(NDArray::vectorOf(scales)));
  }
}

}  // namespace

Vars applyLowering(const Lowering& lowering, N n) {
  constexpr int64_t kFirstModern = 7;
  if (n.opset >= kFirstModern || lowering.op != n.op()) return lowering.rule(n);
  adaptLegacyNode(n);
  // These had other defaults.
  if (n.op() == "Concat" && n.opset < 4) return {n.sd.concat(n.integer("axis", 1), n.inputs())};
  if (n.op() == "Selu" && n.opset < 6) {
    Activation elu("Elu");
    elu.alpha = n.real("alpha", 1.6732);
    return {elu(n[0]) * n.real("gamma", 1.0507)};
  }
  return lowering.rule(n);
}

}  // namespace tapeless::onnx
