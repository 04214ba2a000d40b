#include "autodiff/derivatives.h"

#include "autodiff/reverse.h"
#include "ops/building/toolkit.h"
#include "tapeless/ops/control/control_flow.h"

namespace tapeless {

Vars jacobianVectorProduct(const Vars& ys, const Vars& xs, const Vars& tangents) {
  if (xs.size() != tangents.size()) {
    throw ValueError("there are ", tangents.size(), " tangents for ", xs.size(), " inputs");
  }
  Vars directions;
  for (size_t i = 0; i < xs.size(); ++i) {
    requireSameType(xs[i], tangents[i]);
    directions.push_back(requireShapeOf(tangents[i], xs[i]));
  }
  // The reverse pass is linear in its seeds, so its own gradient with respect to them is its
  // transpose, whatever their values are.
  Vars seeds;
  for (const SDVariable& y : ys) seeds.push_back(y.sd().zerosLike(y));
  return vectorJacobianProduct(vectorJacobianProduct(ys, seeds, xs), directions, seeds);
}

SDVariable jacobianOf(const SDVariable& y, const SDVariable& x) {
  Graph& graph = y.graph();
  const SDBase sd(graph);
  const SDVariable size = sd.size(y);
  const SDVariable rows = sd.range(numberLike(size, 0), size, numberLike(size, 1), DataType::INT64);
  const SDVariable positions = reshapeLike(rows, y);
  const ScanResult gradients = control::scan(
      graph, {}, {rows}, [&, call = graph.currentCall](const Vars& /*carry*/, const Vars& row) {
        const CallScope ours(graph, call);
        const SDVariable isRead = sd.eq(positions, row[0]);
        const Vars gradient = vectorJacobianProduct({y}, {castLike(isRead, y)}, {x}, {isRead});
        return ScanResult{.outputs = {requireShapeOf(gradient[0], x)}};
      });
  return sd.reshape(gradients.outputs[0], sd.concat(0, {sd.shape(y), sd.shape(x)}));
}

}  // namespace tapeless
