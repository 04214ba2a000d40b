// The forward algorithm of connectionist temporal classification, in logarithms. A path moves
// through the states blank, label 0, blank, label 1 and so on, and ends in one of the last two.

#include <limits>

#include "ops/control/inner_scan.h"
#include "ops/shape/checks.h"
#include "tapeless/ops/sd_loss.h"
#include "tapeless/ops/sd_nn.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

constexpr double kImpossible = -std::numeric_limits<double>::infinity();

/// As a column [batch, 1].
SDVariable checkedLengths(V lengths, V batch, V limit, std::string_view of) {
  const SDVariable all = asIndices(requireShape(require(lengths, kIntegers), {batch}));
  const ValueError error("each of ", lengths, " must be from 0 to the length of the ", of);
  return insertAxes(requireNonNegative(all, all.sd().min(all, limit - all), error), {1});
}

/// The class of each state, [batch, 2 * longest + 1]. Those past an example's end are blanks.
SDVariable classesOfStates(V labels, V lengths, V classes) {
  const SDBase sd = labels.sd();
  const SDVariable longest = sd.sizeAt(labels, 1);
  const SDVariable blank = numberLike(labels, 0);
  const SDVariable isUsed = positionsBelow(longest) < lengths;
  const SDVariable used = requireNonNegative(
      sd.where(labels, blank, isUsed),
      sd.where(sd.min(labels - 1, classes - 1 - labels), blank, isUsed),
      IndexError(
          "each label must be above 0, which is the blank, and below the number of classes"));
  const SDVariable pairs = sd.stack(2, {sd.zerosLike(used), used});
  return SDNN(sd.graph())
      .pad(sd.reshape(pairs, {sd.sizeAt(labels, 0), 2 * longest}), {{0, 0}, {0, 1}});
}

/// What the state `by` places earlier holds.
SDVariable earlierState(V states, int64_t by, Num missing) {
  const SDVariable padded = SDNN(states.graph()).pad(states, {{0, 0}, {by, 0}}, missing);
  return sliceAxis(padded, 1, 0, states.sd().sizeAt(states, 1));
}

}  // namespace

SDVariable SDLoss::ctcLossImpl(V labels, V logits, V labelLengths, V logitLengths) const {
  const SDBase sd(graph());
  const SDMath math(graph());
  const SDVariable x = widened(requireRank(require(logits, kFloating), 3));
  const SDVariable batch = sd.sizeAt(x, 0);
  const SDVariable time = sd.sizeAt(x, 1);
  const SDVariable longest = sd.sizeAt(requireRank(require(labels, kIntegers), 2), 1);
  const SDVariable lengths = checkedLengths(labelLengths, batch, longest, "labels");
  const SDVariable durations = checkedLengths(logitLengths, batch, time, "logits");
  const SDVariable classes =
      classesOfStates(asIndices(requireShape(labels, {batch, longest})), lengths, sd.sizeAt(x, 2));

  const SDVariable never = numberLike(x, kImpossible);
  const SDVariable maySkip = sd.neq(classes, earlierState(classes, 2, 0));
  const SDVariable state = positionsBelow(sd.sizeAt(classes, 1));
  const SDVariable start =
      broadcastLike(sd.where(numberLike(x, 0), never, sd.eq(state, 0)), classes);
  const SDVariable emissions =
      math.takeAlongAxis(SDNN(graph()).logSoftmax(x), insertAxes(classes, {1}), 2);
  const auto step = [&](const Vars& carry, const Vars& item) {
    const SDVariable& now = carry[0];
    const SDVariable skipping = sd.where(earlierState(now, 2, kImpossible), never, maySkip);
    const SDVariable ways = sd.stack(0, {now, earlierState(now, 1, kImpossible), skipping});
    return ScanResult{{sd.where(math.logSumExp(ways, 0) + item[0], now, item[1] < durations)}};
  };
  const SDVariable last =
      control::innerScan({start}, {sd.permute(emissions, {1, 0, 2}), positionsBelow(time)}, step)
          .carry[0];
  const SDVariable isEnd = math.logicalOr(sd.eq(state, 2 * lengths), sd.eq(state, 2 * lengths - 1));
  return castLike(0 - math.logSumExp(sd.where(last, never, isEnd), 1), logits);
}

Vars SDLoss::ctcGreedyDecodeImpl(V logits, V logitLengths) const {
  const SDBase sd(graph());
  const SDVariable x = requireRank(require(logits, kFloating), 3);
  const SDVariable time = sd.sizeAt(x, 1);
  const SDVariable durations = checkedLengths(logitLengths, sd.sizeAt(x, 0), time, "logits");
  const SDVariable path = keptWhere(sd.argmax(x, 2), positionsBelow(time) < durations);
  const SDVariable labels = keptWhere(path, sd.neq(path, earlierState(path, 1, 0)));
  const SDVariable isLabel = sd.scalarMin(labels, 1);
  return {x.math().takeAlongAxis(labels, sd.argsort(isLabel, 1, true), 1), sd.sum(isLabel, 1)};
}

}  // namespace tapeless
