#include "ops/control/inner_scan.h"
#include "ops/rnn/parts.h"
#include "tapeless/ops/sd_nn.h"
#include "tapeless/ops/sd_rnn.h"

namespace tapeless {
namespace {

using V = const SDVariable&;
using Optional = const OptionalVariable&;

/// All of a GRU that does not wait for the state.
struct Gru {
  /// `x` must have the rank `rank`, and end in [batch, in].
  Gru(V x, int64_t rank, Optional hLast, const GRUWeights& weights) {
    requireSameType(require(x, kFloating), weights.wx);
    const SDBase sd = x.sd();
    const SDVariable data = widened(requireRank(x, rank));
    const SDVariable n = sd.sizeAt(requireRank(weights.wh, 2), 0);
    const SDVariable wx = recurrentPart(weights.wx, x, {sd.sizeAt(data, -1), 3 * n});
    const SDVariable wh = recurrentPart(weights.wh, x, {n, 3 * n});
    inputs = projected(data, wx, recurrentPart(weights.bias, x, {3 * n}));
    start = firstState(hLast, x, {sd.sizeAt(data, -2), n});
    gateWeights = sliceAxis(wh, 1, 0, 2 * n);
    candidateWeights = sliceAxis(wh, 1, 2 * n, n);
  }

  /// r, u, c and the new state, from one step's slice of `inputs`.
  Vars step(V input, V h) const {
    const SDNN nn(h.graph());
    const SDVariable n = h.sd().sizeAt(h, 1);
    const SDVariable gates = nn.sigmoid(sliceAxis(input, 1, 0, 2 * n) + h.mmul(gateWeights));
    const SDVariable r = sliceAxis(gates, 1, 0, n);
    const SDVariable u = sliceAxis(gates, 1, n, n);
    const SDVariable c = tanh(sliceAxis(input, 1, 2 * n, n) + (r * h).mmul(candidateWeights));
    return {r, u, c, u * h + (1 - u) * c};
  }

  SDVariable inputs, start, gateWeights, candidateWeights;
};

}  // namespace

SDVariable SDRNN::gruImpl(V x, Optional hLast, V wx, V wh, Optional biases) const {
  const Gru layer(x, 3, hLast, {wx, wh, biases.variable});
  const auto step = [&](const Vars& carry, const Vars& item) {
    const SDVariable h = layer.step(item[0], carry[0]).back();
    return ScanResult{{h}, {h}};
  };
  return castLike(control::innerScan({layer.start}, {layer.inputs}, step).outputs[0], x);
}

Vars SDRNN::gruCellImpl(V x, Optional hLast, const GRUWeights& weights) const {
  const Gru cell(x, 2, hLast, weights);
  Vars results = cell.step(cell.inputs, cell.start);
  for (SDVariable& result : results) result = castLike(result, x);
  return results;
}

}  // namespace tapeless
