#include "kernels/attention.h"

#include <limits>

#include "ops/building/families.h"
#include "ops/linalg/matrix_tools.h"
#include "ops/shape/checks.h"
#include "ops/shape/permute.h"
#include "tapeless/ops/sd_nn.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

/// Counts the positions along `axis` from its end: the last is -1. With `causal`, a query sees the
/// keys whose count is at most its own.
SDVariable positionsFromEnd(V x, int64_t axis) {
  const SDVariable size = x.sd().sizeAt(x, axis);
  return positionsBelow(size) - size;
}

SDVariable anyInRow(V flags) { return reduce(kernels::Reduction::Max, flags, {{-1}, true}); }

void checkMask(std::string_view described, const Shape& mask, const Shape& scores) {
  const std::optional<Shape> joint = broadcastShapes(mask, scores);
  if (joint && joint->isCompatibleWith(scores)) return;
  throw ShapeError("the mask ", described, " must broadcast to the scores' shape, ", scores);
}

/// What attention and its gradient share. Their inputs start (q, k, v, scale, mask if `masked`).
struct Attends {
  bool causal = false;
  bool masked = false;

  void fields(FieldVisitor& v) {
    v("causal", causal);
    v("masked", masked);
  }
  size_t ownInputs() const { return masked ? 5 : 4; }

  /// The shape that the leading axes broadcast to.
  Shape inferBatch(const InferContext& c) const {
    c.require(0, kReal);
    c.requireSameType(0, 3);
    c.requireRank(3, 0);
    std::optional<Shape> batch = Shape();
    for (size_t i = 0; i < 3 && batch; ++i) {
      c.requireSameType(0, i);
      c.requireRankAtLeast(i, 2);
      const Shape& shape = c.shape(i);
      batch = broadcastShapes(*batch, shape.isUnknown() ? shape : shape.take(shape.rank() - 2));
    }
    if (!batch) {
      throw ShapeError("the leading axes of ", c.describe(0), ", ", c.describe(1), " and ",
                       c.describe(2), " do not broadcast");
    }
    if (!Shape{c.shape(0)[-1]}.isCompatibleWith({c.shape(1)[-1]})) {
      throw ShapeError("the queries ", c.describe(0), " and the keys ", c.describe(1),
                       " must have equally many features");
    }
    if (!Shape{c.shape(1)[-2]}.isCompatibleWith({c.shape(2)[-2]})) {
      throw ShapeError("the values ", c.describe(2), " must have a row for each of the keys ",
                       c.describe(1));
    }
    if (!masked) return *batch;
    c.require(4, kBool);
    checkMask(c.describe(4), c.shape(4), matricesOf(*batch, c.shape(0)[-2], c.shape(1)[-2]));
    return *batch;
  }

  static Shape matricesOf(const Shape& batch, int64_t rows, int64_t columns) {
    return batch.isUnknown() ? batch : batch.append({rows, columns});
  }

  bool acceptsStrides(size_t input, const Operand& layout) const {
    if (masked && input == 4) return true;
    return (input < 3 || input == ownInputs() + 2) && kernels::attentionAccepts(layout);
  }

  /// The inputs with the steps as the first axis of the batch. Empty if each step has its own
  /// scale.
  Vars inputsOfAllSteps(const OverSteps& s) const {
    if (s.isStacked(3)) return {};
    Vars inputs = s.alignedInputs();
    if (!s.isStacked(0) && !s.isStacked(1) && !s.isStacked(2)) {
      const Shape batch = s.outputShape().take(s.outputShape().rank() - 2);
      inputs[0] = broadcastTo(
          inputs[0],
          Sizes(batch.append(inputs[0].getShape().takeLast(2))).toVariable(inputs[0].graph()));
    }
    for (size_t i = ownInputs(); i < inputs.size(); ++i) inputs[i] = s.stacked(i);
    return inputs;
  }

  kernels::Attention problemOf(const BindContext& c) const {
    const Shape& result = c.output().shape;
    return {result.take(result.rank() - 2),
            c.input(0),
            c.input(1),
            c.input(2),
            masked ? std::optional(c.input(4)) : std::nullopt,
            causal};
  }

  /// Which keys each query sees.
  SDVariable seenPairs(const Vars& in) const {
    const SDVariable kept = masked ? in[4] : in[0].sd().constant(NDArray::scalarOf(true));
    if (!causal) return kept;
    return kept.math().logicalAnd(
        kept, positionsFromEnd(in[1], -2) <= insertAxes(positionsFromEnd(in[0], -2), {1}));
  }
};

/// The softmax of the scores that are `seen`, from ordinary ops.
SDVariable softmaxOfSeen(V allScores, V seen) {
  const SDBase sd = seen.sd();
  const SDVariable hidden = numberLike(allScores, -std::numeric_limits<double>::infinity());
  const SDVariable scores = sd.where(allScores, hidden, seen);
  const SDVariable peak = sd.stopGradient(sd.max(scores, true, -1));
  const SDVariable weights = exp(scores - sd.where(numberLike(peak, 0), peak, sd.eq(peak, hidden)));
  return weights / sd.replaceWhere(sd.sum(weights, true, -1), 1, Conditions::equals(0));
}

/// 1 for each query, but NaN if its result is read and it meets a number that is not finite.
SDVariable spoilage(V q, V k, V v, V dy, V seen) {
  const SDMath math = q.math();
  const auto isSpoiled = [&](V a, V b) {
    return math.logicalOr(anyInRow(logicalNot(math.isFinite(a))),
                          anyInRow(logicalNot(math.isFinite(b))));
  };
  const SDVariable pairs = math.logicalOr(isSpoiled(q, dy), transposeMatrices(isSpoiled(k, v)));
  const SDVariable queries =
      math.logicalAnd(anyInRow(math.logicalAnd(seen, pairs)), anyInRow(asTruth(dy)));
  return q.sd().where(numberLike(q, std::numeric_limits<double>::quiet_NaN()), numberLike(q, 1),
                      queries);
}

/// (..., result, statistics, the result's gradient) gives those of q, k and v for the whole batch.
struct AttentionGradient : Attends {
  static constexpr std::string_view kName = "attention_gradient";

  OpTraits traits() const { return {.work = OpTraits::Work::Attention, .leavesGaps = masked}; }
  std::vector<TensorType> infer(const InferContext& c) const {
    const size_t saved = ownInputs();
    c.requireInputCount(saved + 3);
    const Shape batch = inferBatch(c);
    for (size_t i = saved; i < saved + 3; ++i) {
      c.requireSameType(0, i);
      c.requireShape(i, matricesOf(batch, c.shape(0)[-2], i == saved + 1 ? 2 : c.shape(2)[-1]));
    }
    std::vector<TensorType> types;
    for (size_t i = 0; i < 3; ++i) {
      types.push_back({c.dataType(0), matricesOf(batch, c.shape(i)[-2], c.shape(i)[-1])});
    }
    return types;
  }
  Rewrite::Result overSteps(const OverSteps& s) const {
    const Vars inputs = inputsOfAllSteps(s);
    return inputs.empty() ? Rewrite::Result() : addNodeOutputs(*this, inputs);
  }
  Kernel bind(const BindContext& c) const {
    return kernels::attentionGradient(problemOf(c), c.inputs.back(), c.options);
  }
  /// The saved results only spare it work, so all of the gradient flows through the others.
  /// A product of matrices would take a NaN past a weight of 0. So these products get only finite
  /// numbers, and the NaN is put into the weights of the queries that meet it.
  void gradient(GradContext& g) const {
    g.differentiate([*this](const Vars& in) {
      const auto finitePart = [](V x) { return keptWhere(x, x.math().isFinite(x)); };
      const SDVariable q = finitePart(in[0]);
      const SDVariable k = finitePart(in[1]);
      const SDVariable dy = finitePart(in.back());
      const SDVariable seen = seenPairs(in);
      const SDVariable weights = keptWhere(softmaxOfSeen(timesTransposed(q, k) * in[3], seen) *
                                               spoilage(in[0], in[1], in[2], in.back(), seen),
                                           seen);
      const SDVariable spread = keptWhere(timesTransposed(dy, finitePart(in[2])), seen);
      const SDVariable slopes =
          keptWhere(weights * (spread - (weights * spread).sum(true, -1)), seen) * in[3];
      return Vars{slopes.mmul(k), transposedTimes(slopes, q), transposedTimes(weights, dy)};
    });
  }
  /// A key and its value are reached if a query that is reached may see them.
  void reach(ReachContext& r) const {
    const SDVariable dy = r.input(ownInputs() + 2);
    const SDBase sd = dy.sd();
    const SDVariable rows = anyOver(r.mask(ownInputs() + 2), dy, {-1});
    SDVariable queries = rows;
    SDVariable keys = anyOver(rows, dy, {-2});
    if (masked) {
      const SDVariable seen =
          dy.math().logicalAnd(bothMasks(rows, r.input(4)), sd.one(DataType::BOOL, {1, 1}));
      queries = sd.any(seen, true, -1);
      keys = transposeMatrices(sd.any(seen, true, -2));
    }
    if (causal && !rows.isNull()) {
      const auto fromEnd = [](V x) { return insertAxes(positionsFromEnd(x, -2), {1}); };
      const SDVariable places = sd.where(fromEnd(dy), sd.constant(INT64_MIN), rows);
      keys = bothMasks(keys, fromEnd(r.input(1)) <= sd.max(places, true, -2));
    }
    r.set(0, queries);
    r.set(1, keys);
    r.set(2, keys);
  }
};

/// Gives the result, and two numbers for each query that only its gradient reads.
struct Attention : Attends {
  static constexpr std::string_view kName = "attention";

  static OpTraits traits() { return {.work = OpTraits::Work::Attention}; }
  std::vector<TensorType> infer(const InferContext& c) const {
    c.requireInputCount(ownInputs());
    const Shape batch = inferBatch(c);
    return {{c.dataType(0), matricesOf(batch, c.shape(0)[-2], c.shape(2)[-1])},
            {c.dataType(0), matricesOf(batch, c.shape(0)[-2], 2)}};
  }
  Rewrite::Result overSteps(const OverSteps& s) const {
    const Vars inputs = inputsOfAllSteps(s);
    return inputs.empty() ? Rewrite::Result() : addNodeOutputs(*this, inputs);
  }
  Kernel bind(const BindContext& c) const { return kernels::attention(problemOf(c), c.options); }
  void gradient(GradContext& g) const {
    Vars inputs;
    for (size_t i = 0; i < ownInputs(); ++i) inputs.push_back(g.input(i));
    inputs.insert(inputs.end(), {g.output(0), g.output(1), g.dy()});
    const Vars gradients = addNodeOutputs(AttentionGradient{*this}, inputs);
    for (size_t i = 0; i < 3; ++i) g.set(i, sumToShapeOf(gradients[i], g.input(i)));
  }
};

/// [batch, time, features] as [batch, heads, time, size].
SDVariable projectHeads(V x, V w, int64_t heads) {
  const SDBase sd = x.sd();
  checkRank(w, 2);
  const SDVariable columns = sd.sizeAt(w, 1);
  const SDVariable size =
      requireEqual(columns / heads, columns / heads * heads, columns,
                   ShapeError("the columns of ", w, " do not divide among ", heads, " heads"));
  const SDVariable split =
      sd.reshape(sd.mmul(x, w), {sd.sizeAt(x, 0), sd.sizeAt(x, 1), heads, size});
  return permuteAxes(split, {0, 2, 1, 3});
}

/// `x` [batch, time, features], with zeros at the times that are used in no head and by no example
/// that shares them. `isUsed` broadcasts against [batch, heads, time].
SDVariable usedTimes(V x, V isUsed) {
  const SDBase sd = x.sd();
  const SDVariable none = sd.fill({sd.sizeAt(x, 0), 1, sd.sizeAt(x, 1)}, DataType::FLOAT, 0);
  const SDVariable uses = sumToShapeOf(none + castLike(isUsed, none), none);
  return keptWhere(x, transposeMatrices(uses) > 0);
}

/// (q, k, v) without the queries that see nothing and the keys that nothing sees. Their gradients
/// are 0, but times a NaN in them that would spoil the gradients of the projections.
Vars withoutHidden(V q, V k, V v, const AttentionOptions& options) {
  const SDBase sd = q.sd();
  const SDVariable keys = sd.sizeAt(k, 1);
  if (options.mask.isNull()) {
    return {options.causal ? usedTimes(q, positionsFromEnd(q, 1) >= -keys) : q, k, v};
  }
  SDVariable mask = require(options.mask, kBool);
  checkMask(toString(mask), mask.getShape(), {-1, -1, q.getShape()[1], k.getShape()[1]});
  while (knownRank(mask) < 2) mask = insertAxes(mask, {0});
  // An axis of the mask that has size 1 stands for the first key, or for the last query.
  const SDVariable firstKey = sd.min(sd.where(positionsBelow(sd.sizeAt(mask, -1)), keys, mask), -1);
  const SDVariable noQuery = -1 - keys - sd.sizeAt(q, 1);
  const SDVariable lastQuery =
      sd.max(sd.where(insertAxes(positionsFromEnd(mask, -2), {1}), noQuery, mask), -2);
  const SDVariable sees =
      options.causal ? firstKey <= keys + positionsFromEnd(q, 1) : firstKey < keys;
  const SDVariable isSeen =
      options.causal ? lastQuery >= positionsFromEnd(k, 1) : lastQuery > noQuery;
  return {usedTimes(q, sees), usedTimes(k, isSeen), usedTimes(v, isSeen)};
}

}  // namespace

Vars AttentionOptions::variables() const {
  Vars given = {mask, bias};
  std::erase_if(given, [](V x) { return x.isNull(); });
  return given;
}

SDVariable SDNN::dotProductAttentionImpl(V q, V k, V v, const AttentionOptions& options) const {
  requireSameType(require(q, kFloating), k);
  requireSameType(q, v);
  Vars inputs = {widened(q), widened(k), widened(v)};
  const SDVariable features = q.sd().scalarMax(q.sd().sizeAt(q, -1), 1);
  inputs.push_back(options.scale ? numberLike(inputs[0], *options.scale)
                                 : 1 / sqrt(castLike(features, inputs[0])));
  if (!options.mask.isNull()) inputs.push_back(options.mask);
  return castLike(addNode(Attention{{options.causal, !options.mask.isNull()}}, inputs), q);
}

SDVariable SDNN::multiHeadDotProductAttentionImpl(V q, V k, V v, V wq, V wk, V wv, V wo,
                                                  int64_t heads,
                                                  const AttentionOptions& options) const {
  if (heads < 1) throw ValueError("there must be at least one head, not ", heads);
  const SDBase sd = require(q, kFloating).sd();
  AttentionOptions each = options;
  if (!each.mask.isNull() && knownRank(each.mask) == 3) each.mask = insertAxes(each.mask, {1});
  for (const SDVariable& x : {q, k, v}) checkRank(x, 3);
  const Vars used = withoutHidden(q, k, v, each);
  const SDVariable mixed =
      dotProductAttention(projectHeads(used[0], wq, heads), projectHeads(used[1], wk, heads),
                          projectHeads(used[2], wv, heads), each);
  const Sizes joined = {sd.sizeAt(mixed, 0), sd.sizeAt(q, 1), sd.sizeAt(wv, 1)};
  checkRank(wo, 2);
  return sd.mmul(sd.reshape(permuteAxes(mixed, {0, 2, 1, 3}), joined), wo);
}

void registerAttentionOps(OpRegistry& ops) {
  ops.add<Attention>();
  ops.add<AttentionGradient>();
}

}  // namespace tapeless
