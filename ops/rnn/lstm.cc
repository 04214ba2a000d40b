#include "ops/control/inner_scan.h"
#include "ops/rnn/parts.h"
#include "tapeless/ops/sd_nn.h"
#include "tapeless/ops/sd_rnn.h"

namespace tapeless {
namespace {

using V = const SDVariable&;
using Optional = const OptionalVariable&;

SDVariable activated(V x, LSTMActivations activation) {
  const SDNN nn(x.graph());
  switch (activation) {
    case LSTMActivations::TANH:
      return nn.tanh(x);
    case LSTMActivations::SIGMOID:
      return nn.sigmoid(x);
    case LSTMActivations::RELU:
      return nn.relu(x);
    case LSTMActivations::HARD_SIGMOID:
      return nn.hardSigmoid(x);
    case LSTMActivations::ELU:
      return nn.elu(x);
    case LSTMActivations::SOFTSIGN:
      return nn.softsign(x);
    case LSTMActivations::SOFTPLUS:
      return nn.softplus(x);
    case LSTMActivations::IDENTITY:
      return x;
  }
  throw ValueError("there is no activation ", static_cast<int>(activation));
}

/// The checked weights and first states of one direction.
struct Lstm {
  LSTMLayerConfig config;
  SDVariable wx, wr, bias;
  Vars peepholes;
  Vars start;  ///< h and c.

  /// The next h and c, from one step's x wx + bias.
  Vars step(V input, const Vars& state) const {
    const SDBase sd = input.sd();
    const Vars gates = sd.split(input + state[0].mmul(wr), 4, 1);
    const auto gate = [&](V sum, size_t peephole, V cell) {
      return activated(peepholes.empty() ? sum : sum + peepholes[peephole] * cell, config.gateAct);
    };
    SDVariable c = gate(gates[1], 1, state[1]) * state[1] +
                   gate(gates[0], 0, state[1]) * activated(gates[2], config.cellAct);
    if (config.cellClip > 0) c = sd.clipByValue(c, -config.cellClip, config.cellClip);
    return {gate(gates[3], 2, c) * activated(c, config.outAct), c};
  }

  /// Over `x` [time, batch, in]. `isActive` is null or [time, batch, 1].
  ScanResult run(V x, V isActive, bool backwards) const {
    const SDBase sd = x.sd();
    const auto inOrder = [&](V sequence) { return backwards ? sd.reverse(sequence, 0) : sequence; };
    Vars inputs = {projected(inOrder(x), wx, bias)};
    if (!isActive.isNull()) inputs.push_back(inOrder(isActive));
    ScanResult result = control::innerScan(start, inputs, [&](const Vars& state, const Vars& item) {
      const Vars next = step(item[0], state);
      if (isActive.isNull()) return ScanResult{next, {next[0]}};
      return ScanResult{
          {sd.where(next[0], state[0], item[1]), sd.where(next[1], state[1], item[1])},
          {sd.where(next[0], numberLike(x, 0), item[1])}};
    });
    result.outputs[0] = inOrder(result.outputs[0]);
    return result;
  }
};

/// For data `x` that ends in [batch, in].
std::vector<Lstm> lstmDirections(V x, Optional cLast, Optional yLast,
                                 const LSTMLayerWeights& weights, const LSTMLayerConfig& config,
                                 int64_t count) {
  if (!(config.cellClip >= 0)) throw ValueError("cellClip cannot be ", config.cellClip);
  requireSameType(x, weights.wx);
  const SDBase sd = x.sd();
  const auto shape = [&](std::vector<SDInteger> sizes) {
    if (count == 2) sizes.insert(sizes.begin(), 2);
    return Sizes(sizes);
  };
  const SDVariable n = sd.sizeAt(requireRank(weights.wr, count + 1), -2);
  const Sizes stateShape = shape({sd.sizeAt(x, -2), n});
  const Vars parts = {recurrentPart(weights.wx, x, shape({sd.sizeAt(x, -1), 4 * n})),
                      recurrentPart(weights.wr, x, shape({n, 4 * n})),
                      recurrentPart(weights.bias, x, shape({4 * n})),
                      recurrentPart(weights.peepholes, x, shape({3 * n})),
                      firstState(yLast, x, stateShape),
                      firstState(cLast, x, stateShape)};
  std::vector<Lstm> directions;
  for (int64_t direction = 0; direction < count; ++direction) {
    Vars own = parts;
    for (SDVariable& part : own) {
      if (count == 2 && !part.isNull()) part = part.get({SDIndex::point(direction)});
    }
    const Vars peepholes = own[3].isNull() ? Vars() : sd.split(own[3], 3, 0);
    directions.push_back({config, own[0], own[1], own[2], peepholes, {own[4], own[5]}});
  }
  return directions;
}

/// [time, batch, 1]
SDVariable stepsWithin(V lengths, V x) {
  const SDBase sd = x.sd();
  const SDVariable time = sd.sizeAt(x, 0);
  const SDVariable all = asIndices(requireShape(require(lengths, kIntegers), {sd.sizeAt(x, 1)}));
  const SDVariable checked =
      requireNonNegative(all, sd.min(all, time - all),
                         ValueError("each of ", lengths, " must be from 0 to the number of steps"));
  return insertAxes(positionsBelow(time), {1, 2}) < insertAxes(checked, {1});
}

SDVariable timeFirst(V x, LSTMDataFormat format) {
  if (format == LSTMDataFormat::NST) return x.permute({2, 0, 1});
  return format == LSTMDataFormat::NTS ? x.permute({1, 0, 2}) : x;
}

/// The outputs [time, batch, n] of each direction, as the config wants them.
SDVariable joinedDirections(Vars outputs, const LSTMLayerConfig& config) {
  const bool isNst = config.dataFormat == LSTMDataFormat::NST;
  const bool isNts = config.dataFormat == LSTMDataFormat::NTS;
  for (SDVariable& output : outputs) {
    output = isNst ? output.permute({1, 2, 0}) : timeFirst(output, config.dataFormat);
  }
  const SDBase sd = outputs[0].sd();
  switch (config.directionMode) {
    case LSTMDirectionMode::BIDIR_SUM:
      return outputs[0] + outputs[1];
    case LSTMDirectionMode::BIDIR_CONCAT:
      return sd.concat(isNst ? 1 : 2, outputs);
    case LSTMDirectionMode::BIDIR_EXTRA_DIM:
      return sd.stack(isNts ? 2 : 1, outputs);
    default:
      return outputs[0];
  }
}

}  // namespace

Vars SDRNN::lstmLayerImpl(V x, const LSTMLayerWeights& weights,
                          const LSTMLayerConfig& config) const {
  return lstmLayer(x, nullptr, nullptr, nullptr, weights, config);
}

Vars SDRNN::lstmLayerImpl(V x, Optional cLast, Optional yLast, Optional lengths,
                          const LSTMLayerWeights& weights, const LSTMLayerConfig& config) const {
  if (!config.retFullSequence && !config.retLastH && !config.retLastC) {
    throw ValueError("the config asks for no result");
  }
  const SDBase sd(graph());
  const bool isBackwards = config.directionMode == LSTMDirectionMode::BWD;
  const int64_t count = isBackwards || config.directionMode == LSTMDirectionMode::FWD ? 1 : 2;
  requireSameType(require(x, kFloating), weights.wr);
  SDVariable data = timeFirst(requireRank(x, 3), config.dataFormat);
  const std::vector<Lstm> directions = lstmDirections(data, cLast, yLast, weights, config, count);
  data = widened(data);
  SDVariable isActive;
  if (!lengths.variable.isNull()) {
    isActive = stepsWithin(lengths.variable, data);
    data = keptWhere(data, isActive);  // A NaN there would reach wx's gradient.
  }

  Vars sequences;
  Vars lastH;
  Vars lastC;
  for (const Lstm& direction : directions) {
    const ScanResult result = direction.run(data, isActive, isBackwards || !sequences.empty());
    sequences.push_back(result.outputs[0]);
    lastH.push_back(result.carry[0]);
    lastC.push_back(result.carry[1]);
  }
  Vars results;
  if (config.retFullSequence) results.push_back(joinedDirections(sequences, config));
  if (config.retLastH) results.push_back(count == 2 ? sd.stack(0, lastH) : lastH[0]);
  if (config.retLastC) results.push_back(count == 2 ? sd.stack(0, lastC) : lastC[0]);
  for (SDVariable& result : results) result = castLike(result, x);
  return results;
}

Vars SDRNN::lstmCellImpl(V x, Optional cLast, Optional yLast, const LSTMLayerWeights& weights,
                         const LSTMLayerConfig& config) const {
  const SDVariable data = requireRank(require(x, kFloating), 2);
  const Lstm cell = lstmDirections(data, cLast, yLast, weights, config, 1)[0];
  const Vars next = cell.step(projected(widened(data), cell.wx, cell.bias), cell.start);
  return {castLike(next[0], x), castLike(next[1], x)};
}

}  // namespace tapeless
