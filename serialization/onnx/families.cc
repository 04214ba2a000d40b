// The rules of all families, by the name of their op.

#include <map>

#include "serialization/onnx/scope.h"
#include "tapeless/serialization/onnx/onnx.h"

namespace tapeless::onnx {
namespace {

const std::map<std::string_view, const Lowering*>& loweringsByName() {
  static const auto table = [] {
    std::map<std::string_view, const Lowering*> byName;
    for (const Lowerings family :
         {activationLowerings(),   blockWeightLowerings(),    controlLowerings(),
          detectionLowerings(),    elementwiseLowerings(),    fusedLowerings(),
          idiomLowerings(),        indexingLowerings(),       integerProductLowerings(),
          layerLowerings(),        mixerLowerings(),          packingLowerings(),
          quantizationLowerings(), quantizedLayerLowerings(), randomLowerings(),
          recurrentLowerings(),    reductionLowerings(),      runtimeAttentionLowerings(),
          samplingLowerings(),     shapeLowerings(),          signalLowerings(),
          transformerLowerings(),  windowLowerings()}) {
      for (const Lowering& lowering : family) byName[lowering.op] = &lowering;
    }
    return byName;
  }();
  return table;
}

}  // namespace

std::string qualifiedOpOf(const NodeProto& node) {
  return isStandardDomain(node.domain()) ? node.op_type()
                                         : message(node.domain(), ".", node.op_type());
}

const Lowering* findLowering(const NodeProto& node) {
  if (node.op_type().find('.') != std::string::npos) return nullptr;
  const auto found = loweringsByName().find(qualifiedOpOf(node));
  return found == loweringsByName().end() ? nullptr : found->second;
}

Vars applyRuleOf(std::string_view op, N n) { return loweringsByName().at(op)->rule(n); }

}  // namespace tapeless::onnx

std::vector<tapeless::OnnxOp> tapeless::importableOnnxOps() {
  std::vector<OnnxOp> ops;
  for (const auto& [name, lowering] : onnx::loweringsByName()) {
    ops.push_back({name, lowering->firstOpset, lowering->limits});
  }
  return ops;
}
