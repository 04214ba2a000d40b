#include "autodiff/derivatives.h"

#include <algorithm>

#include "autodiff/reverse.h"
#include "graph/dependencies.h"
#include "ops/building/toolkit.h"
#include "ops/control/gradient_blocks.h"
#include "tapeless/ops/control/control_flow.h"

namespace tapeless {
namespace {

/// The gradient of each element of `y`, stacked in their order.
SDVariable gradientOfEach(const SDVariable& y, const SDVariable& x) {
  Graph& graph = y.graph();
  const SDBase sd(graph);
  const SDVariable size = sd.size(y);
  const SDVariable rows = sd.range(numberLike(size, 0), size, numberLike(size, 1), DataType::INT64);
  const SDVariable positions = reshapeLike(rows, y);
  const auto step = [&, call = graph.currentCall](const Vars& /*carry*/, const Vars& row) {
    const CallScope ours(graph, call);
    const SDVariable isRead = sd.eq(positions, row[0]);
    const Vars gradient = vectorJacobianProduct({y}, {castLike(isRead, y)}, {x}, {isRead});
    return ScanResult{.outputs = {requireShapeOf(gradient[0], x)}};
  };
  return control::scan(graph, {}, {rows}, step).outputs[0];
}

/// A user's rule need not be linear in the gradient, or have a derivative, so it has no transpose.
bool hasOnlyOurRules(const SDVariable& y, const SDVariable& x) {
  const Graph& graph = y.graph();
  const auto isUsers = [](const Op& op) { return !op.isBuiltIn() || isCustomGradient(op); };
  return std::ranges::none_of(
      neededNodes(
          graph, ValueIds{y.id()},
          [&](ValueId id) { return id == x.id() || id < graph.firstPossibleReader(x.id()); }),
      [&](NodeId id) { return anyOpWithin(*graph.node(id).op, isUsers); });
}

}  // namespace

Vars fittedTo(const Vars& values, const Vars& vectors, std::string_view kind,
              std::string_view role) {
  if (values.size() != vectors.size()) {
    throw ValueError("there are ", vectors.size(), " ", kind, " for ", values.size(), " ", role);
  }
  Vars fitted;
  for (size_t i = 0; i < values.size(); ++i) {
    requireSameType(values[i], vectors[i]);
    fitted.push_back(requireShapeOf(vectors[i], values[i]));
  }
  return fitted;
}

Vars jacobianVectorProduct(const Vars& ys, const Vars& xs, const Vars& tangents) {
  const Vars directions = fittedTo(xs, tangents, "tangents", "inputs");
  // The reverse pass is linear in its seeds, so its own gradient with respect to them is its
  // transpose, whatever their values are. Without the identity, ops would read past a complex seed.
  Vars seeds;
  for (const SDVariable& y : ys) seeds.push_back(y.sd().identity(y.sd().zerosLike(y)));
  return vectorJacobianProduct(vectorJacobianProduct(ys, seeds, xs), directions, seeds);
}

SDVariable jacobianOf(const SDVariable& y, const SDVariable& x) {
  const SDBase sd = require(y, kFloating).sd();
  const SDVariable shape = sd.concat(0, {sd.shape(y), sd.shape(x)});
  const auto byRows = [&] { return sd.reshape(gradientOfEach(y, x), shape); };
  const auto byColumns = [&] {
    const SDVariable seed = sd.zerosLike(y);
    const SDVariable columns = gradientOfEach(vectorJacobianProduct({y}, {seed}, {x})[0], seed);
    const SDVariable matrix = sd.reshape(columns, {sd.size(x), sd.size(y)});
    return sd.reshape(castLike(transposeMatrices(matrix), x), shape);
  };
  // A column costs about as much as a row, but makes the graph larger.
  constexpr int64_t kLeastGain = 2;
  const int64_t inputs = x.getShape().size();
  const int64_t outputs = y.getShape().size();
  const bool mayGain = inputs > 0 && (outputs == Shape::kUnknown || outputs > kLeastGain * inputs);
  if (!mayGain || isComplex(x.dataType()) || !hasOnlyOurRules(y, x)) return byRows();
  if (outputs != Shape::kUnknown) return byColumns();
  return control::choose(sd.size(y) > kLeastGain * inputs, byColumns, byRows)[0];
}

}  // namespace tapeless
