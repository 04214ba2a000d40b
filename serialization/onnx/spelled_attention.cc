// Attention, as exporters spell it out. Heads that they repeat are left to the op's own `simplify`,
// which knows the sizes.

#include <cmath>
#include <limits>

#include "ops/nn/attention.h"
#include "serialization/onnx/idioms.h"
#include "serialization/onnx/patterns.h"

namespace tapeless::onnx {
namespace {

/// Scores as q keys * scale + bias, in the dtype that they are computed in.
struct SpelledScores {
  SDVariable q;
  SDVariable keys;  ///< [..., features, keys]
  double scale = 1;
  SDVariable bias = {};

  /// A factor that may change, or be trained, goes to the queries.
  void scaleBy(V factor, bool divides) {
    if (const std::optional<double> value = literalValue(factor)) {
      scale = divides ? scale / *value : scale * *value;
    } else {
      q = divides ? q / widened(factor) : q * widened(factor);
    }
  }

  void add(V term) { bias = bias.isNull() ? widened(term) : bias + widened(term); }

  /// `fill` is so low that adding it hides a key as well as putting it in place of the score. But a
  /// query that keeps no key weighs them all alike.
  void keepWhere(V keeps, V fill) {
    const SDBase sd = q.sd();
    bias = sd.where(bias.isNull() ? numberLike(q, 0) : bias, widened(fill), keeps);
    if (uniformValue(fill) == -std::numeric_limits<double>::infinity()) return;
    q = keptWhere(q, keeps.getShape().isScalar() ? keeps : sd.any(keeps, true, -1));
  }
};

class AttentionPattern {
 public:
  explicit AttentionPattern(DataType dtype) : dtype_(dtype) {}

  /// The `x` of where(isNaN(x), 0, x). Null for anything else.
  SDVariable beforeClearingNaN(V y) const {
    const Vars choice = operandsOf(original(y), Routine::Select);
    if (choice.empty() || !isOneNumber(choice[1]) || uniformValue(behindCopies(choice[1])) != 0) {
      return {};
    }
    const Vars compared = operandsOf(behindIdentities(choice[0]), Routine::Neq);
    const auto isKept = [&](V x) { return original(x).isSameAs(original(choice[2])); };
    return !compared.empty() && isKept(compared[0]) && isKept(compared[1]) ? choice[2]
                                                                           : SDVariable();
  }

  /// What `weights` are the softmax of, along the last axis. Null if they are not.
  SDVariable beforeSoftmax(V weights) const {
    const SDVariable y = original(weights);
    const Vars fraction = operandsOf(y, Routine::Div);
    if (fraction.empty() || operandsOf(fraction[1], "reduce_sum").empty()) return {};
    const Node* node = y.graph().producer(y.id());
    if (node->call == nullptr || node->call->builder != "Softmax") return {};
    const int64_t axis = reductionOf(fraction[1]).axes.at(0);
    if (y.getShape().isUnknown() || (axis != -1 && axis != y.getShape().rank() - 1)) return {};
    return argumentOf(argumentOf(fraction[0], Routine::Exp), Routine::Sub);
  }

  /// Looks through at most `steps` ops for the product.
  std::optional<SpelledScores> scoresOf(V scores, int steps) const {
    const SDVariable x = original(scores);
    if (const Vars factors = operandsOf(x, "matmul"); !factors.empty()) return ofProduct(factors);
    if (steps == 0) return std::nullopt;
    for (const size_t i : {0, 1}) {
      for (const auto match : {&AttentionPattern::ofScaled, &AttentionPattern::ofSum,
                               &AttentionPattern::ofSelection}) {
        if (std::optional<SpelledScores> found = (this->*match)(x, i, steps - 1)) return found;
      }
    }
    return std::nullopt;
  }

 private:
  SDVariable original(V y) const { return behindWidening(y, dtype_); }

  static bool isOneNumber(V x) { return x.getShape().size() == 1 && x.getShape().rank() <= 2; }

  /// A plain matrix of keys is rather the weight of a layer, which a product reads packed.
  std::optional<SpelledScores> ofProduct(const Vars& factors) const {
    if (computeType(factors[0].dataType()) != computeType(dtype_) ||
        factors[1].getShape().isUnknown() || factors[1].getShape().rank() < 3) {
      return std::nullopt;
    }
    SpelledScores scores{widened(factors[0]), widened(factors[1])};
    const Vars scaled = operandsOf(original(factors[1]), Routine::Mul);
    for (size_t i = 0; i < scaled.size(); ++i) {
      if (!isOneNumber(scaled[i])) continue;
      scores.keys = widened(scaled[1 - i]);
      scores.scaleBy(scaled[i], false);
      break;
    }
    return scores;
  }

  // These three take the scores to be operand `i` of the two that might be.

  std::optional<SpelledScores> ofScaled(V x, size_t i, int steps) const {
    const Vars fraction = i == 0 ? operandsOf(x, Routine::Div) : Vars();
    const Vars pair = fraction.empty() ? operandsOf(x, Routine::Mul) : fraction;
    if (pair.empty() || !isOneNumber(pair[1 - i])) return std::nullopt;
    std::optional<SpelledScores> scores = scoresOf(pair[i], steps);
    if (!scores || !scores->bias.isNull()) return std::nullopt;
    scores->scaleBy(pair[1 - i], !fraction.empty());
    return scores;
  }

  std::optional<SpelledScores> ofSum(V x, size_t i, int steps) const {
    const Vars terms = operandsOf(x, Routine::Add);
    std::optional<SpelledScores> scores = terms.empty() ? std::nullopt : scoresOf(terms[i], steps);
    if (scores) scores->add(terms[1 - i]);
    return scores;
  }

  std::optional<SpelledScores> ofSelection(V x, size_t i, int steps) const {
    constexpr double kLowEnough = -1e9;
    const Vars choice = operandsOf(x, Routine::Select);
    if (choice.empty()) return std::nullopt;
    const SDVariable fill = choice[2 - i];
    if (!(uniformValue(fill).value_or(0) <= kLowEnough)) return std::nullopt;
    std::optional<SpelledScores> scores = scoresOf(choice[1 + i], steps);
    if (scores) scores->keepWhere(i == 0 ? choice[0] : logicalNot(choice[0]), fill);
    return scores;
  }

  DataType dtype_;
};

/// In a model the bias may be the larger, and the scores broadcast to it. For the op they may not.
void spreadToBias(SpelledScores& scores) {
  if (scores.bias.isNull() || scores.bias.getShape().isScalar()) return;
  const SDBase sd = scores.q.sd();
  const auto spread = [&](V x, const Sizes& to) {
    return broadcastTo(x, jointShape(sd.shape(x), to, x.graph()));
  };
  std::vector<SDInteger> rows;
  for (const int64_t axis : axesBetween(0, knownRank(scores.bias) - 1)) {
    rows.emplace_back(sd.sizeAt(scores.bias, axis));
  }
  rows.emplace_back(1);
  scores.q = spread(scores.q, rows);
  scores.keys = spread(scores.keys, {sd.sizeAt(scores.bias, -1)});
}

}  // namespace

SDVariable spelledAttention(V weights, V values) {
  constexpr int kMostSteps = 4;
  const DataType dtype = values.dataType();
  if (weights.dataType() != dtype || !isFloating(dtype) || values.getShape().isUnknown() ||
      values.getShape().rank() < 3) {
    return {};
  }
  const AttentionPattern pattern(dtype);
  const SDVariable uncleared = pattern.beforeClearingNaN(weights);
  std::optional<SpelledScores> scores =
      pattern.scoresOf(pattern.beforeSoftmax(uncleared.isNull() ? weights : uncleared), kMostSteps);
  if (!scores || !(std::abs(scores->scale) <= std::numeric_limits<float>::max())) return {};
  spreadToBias(*scores);
  const Attended attended = attend(scores->q, transposeMatrices(scores->keys), widened(values),
                                   {.scale = scores->scale, .bias = scores->bias});

  // The op gives zeros for a query that sees no key, and NaN for one with such a score. A softmax
  // gives NaN for both, which the model may then have cleared.
  const SDBase sd = values.sd();
  const SDVariable largest = attended.largestWeight();
  if (!uncleared.isNull()) return castLike(keptWhere(attended.result, largest >= 0), values);
  const SDVariable ofNone = keptWhere(numberLike(largest, std::numeric_limits<double>::quiet_NaN()),
                                      sd.sizeAt(values, -2) > 0);
  return castLike(sd.where(ofNone, attended.result, largest.eq(0)), values);
}

}  // namespace tapeless::onnx
