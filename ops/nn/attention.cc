#include "ops/nn/attention.h"

#include <limits>

#include "kernels/attention/attention.h"
#include "ops/building/families.h"
#include "ops/linalg/matrix_tools.h"
#include "ops/shape/checks.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

SDVariable anyInRow(V flags) { return reduce(kernels::Reduction::Max, flags, {{-1}, true}); }

void checkFits(std::string_view described, const Shape& shape, const Shape& scores) {
  const std::optional<Shape> joint = broadcastShapes(shape, scores);
  if (joint && joint->isCompatibleWith(scores)) return;
  throw ShapeError(described, " must broadcast to the scores' shape, ", scores);
}

/// What attention and its gradient share. Their inputs start (q, k, v, scale, mask if `masked`,
/// bias if `biased`).
struct Attends {
  bool causal = false;
  bool masked = false;
  bool biased = false;  ///< A file tells this by the op's name.

  void fields(FieldVisitor& v) {
    v("causal", causal);
    v("masked", masked);
  }
  size_t biasInput() const { return masked ? 5 : 4; }
  size_t ownInputs() const { return biasInput() + (biased ? 1 : 0); }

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
    const Shape scores = matricesOf(*batch, c.shape(0)[-2], c.shape(1)[-2]);
    if (masked) {
      c.require(4, kBool);
      checkFits("the mask " + c.describe(4), c.shape(4), scores);
    }
    if (biased) {
      c.requireSameType(0, biasInput());
      checkFits("the bias " + c.describe(biasInput()), c.shape(biasInput()), scores);
    }
    return *batch;
  }

  static Shape matricesOf(const Shape& batch, int64_t rows, int64_t columns) {
    return batch.isUnknown() ? batch : batch.append({rows, columns});
  }

  bool acceptsStrides(size_t input, const Operand& layout) const {
    if (input >= 4 && input < ownInputs()) return true;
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
            biased ? std::optional(c.input(biasInput())) : std::nullopt,
            causal};
  }

  /// Which keys the mask and the bias leave to each query. Null for all.
  SDVariable unhiddenPairs(const Vars& in) const {
    return keptPairs(masked ? in[4] : SDVariable(), biased ? in[biasInput()] : SDVariable());
  }

  /// Which keys each query sees.
  SDVariable seenPairs(const Vars& in) const {
    const SDVariable kept =
        masked || biased ? unhiddenPairs(in) : in[0].sd().constant(NDArray::scalarOf(true));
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
  bool givesBias = false;  ///< Adds the gradient of the bias, in the shape of the scores.

  std::string_view name() const {
    return biased ? "biased_attention_gradient" : "attention_gradient";
  }
  void fields(FieldVisitor& v) {
    Attends::fields(v);
    if (biased) v("givesBias", givesBias);
  }
  OpTraits traits() const {
    return {.work = OpTraits::Work::Attention, .leavesGaps = masked || biased};
  }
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
    if (givesBias) {
      types.push_back({c.dataType(0), matricesOf(batch, c.shape(0)[-2], c.shape(1)[-2])});
    }
    return types;
  }
  Rewrite::Result overSteps(const OverSteps& s) const {
    const Vars inputs = inputsOfAllSteps(s);
    return inputs.empty() ? Rewrite::Result() : addNodeOutputs(*this, inputs);
  }
  Kernel bind(const BindContext& c) const {
    return kernels::attentionGradient(problemOf(c), c.inputs.back(), givesBias, c.options);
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
      SDVariable scores = timesTransposed(q, k) * in[3];
      if (biased) scores += in[biasInput()];
      const SDVariable weights = keptWhere(
          softmaxOfSeen(scores, seen) * spoilage(in[0], in[1], in[2], in.back(), seen), seen);
      const SDVariable spread = keptWhere(timesTransposed(dy, finitePart(in[2])), seen);
      const SDVariable ofScores =
          keptWhere(weights * (spread - (weights * spread).sum(true, -1)), seen);
      const SDVariable slopes = ofScores * in[3];
      Vars results = {slopes.mmul(k), transposedTimes(slopes, q), transposedTimes(weights, dy)};
      if (givesBias) results.push_back(ofScores);
      return results;
    });
  }
  /// A key and its value are reached if a query that is reached may see them.
  void reach(ReachContext& r) const {
    const SDVariable dy = r.input(ownInputs() + 2);
    const SDBase sd = dy.sd();
    const SDVariable rows = anyOver(r.mask(ownInputs() + 2), dy, {-1});
    SDVariable queries = rows;
    SDVariable keys = anyOver(rows, dy, {-2});
    Vars in;
    for (size_t i = 0; i < ownInputs(); ++i) in.push_back(r.input(i));
    if (masked || biased) {
      const SDVariable seen =
          dy.math().logicalAnd(bothMasks(rows, unhiddenPairs(in)), sd.one(DataType::BOOL, {1, 1}));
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
    if (givesBias) r.set(3, bothMasks(rows, seenPairs(in)));
  }
};

/// Keys or values whose heads have each been repeated: a broadcast to
/// [..., groups, members, rows, columns], of which two axes were then joined.
struct RepeatedHeads {
  SDVariable source;
  Shape spread;

  static std::optional<RepeatedHeads> of(V x) {
    const auto inputOf = [](V y, OpTraits::Kind kind) {
      const Node* node = y.isNull() ? nullptr : y.graph().producer(y.id());
      const bool isSuch = node != nullptr && node->op->traits().kind == kind;
      return isSuch ? SDVariable(y.graph(), node->inputs[0]) : SDVariable();
    };
    const SDVariable wide = inputOf(x, OpTraits::Kind::Reshape);
    const SDVariable narrow = inputOf(wide, OpTraits::Kind::Broadcast);
    if (narrow.isNull() || wide.getShape().rank() < 4) return std::nullopt;
    const Shape& s = wide.getShape();
    const bool repeats = s[-3] > 1 && (narrow.getShape().rank() < 3 || narrow.getShape()[-3] == 1);
    const Shape joined = s.take(s.rank() - 4).append({s[-4] * s[-3], s[-2], s[-1]});
    return repeats && x.getShape() == joined ? std::optional(RepeatedHeads{narrow, s})
                                             : std::nullopt;
  }

  /// With one member in each group.
  SDVariable once() const {
    const Shape shape = spread.take(spread.rank() - 3).append({1, spread[-2], spread[-1]});
    return broadcastTo(source, Sizes(shape).toVariable(source.graph()));
  }
};

/// Gives the result, and two numbers for each query that take no gradient: see the kernel.
struct Attention : Attends {
  std::string_view name() const { return biased ? "biased_attention" : "attention"; }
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
  /// The kernel reads a head once for all that share it, so the repeats need not be made.
  Rewrite::Result simplify(const Rewrite& r) const {
    const std::optional<RepeatedHeads> k = RepeatedHeads::of(r.input(1));
    const std::optional<RepeatedHeads> v = RepeatedHeads::of(r.input(2));
    if (!k || !v || k->spread[-4] != v->spread[-4] || k->spread[-3] != v->spread[-3]) return {};
    const SDBase sd = r.input(0).sd();
    Vars inputs = r.inputs();
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (i == 1 || i == 2) {
        inputs[i] = (i == 1 ? k : v)->once();
      } else {
        inputs[i] =
            headsInGroups(inputs[i], sd.constant(k->spread[-4]), sd.constant(k->spread[-3]));
      }
    }
    const Vars results = addNodeOutputs(*this, inputs);
    return Vars{sd.reshape(results[0], r.output(0).shape),
                sd.reshape(results[1], r.output(1).shape)};
  }
  Kernel bind(const BindContext& c) const { return kernels::attention(problemOf(c), c.options); }
  void gradient(GradContext& g) const {
    Vars inputs;
    for (size_t i = 0; i < ownInputs(); ++i) inputs.push_back(g.input(i));
    inputs.insert(inputs.end(), {g.output(0), g.output(1), g.dy()});
    const bool givesBias = biased && g.needs(biasInput());
    const Vars gradients = addNodeOutputs(AttentionGradient{*this, givesBias}, inputs);
    for (size_t i = 0; i < 3; ++i) g.set(i, sumToShapeOf(gradients[i], g.input(i)));
    if (givesBias) g.set(biasInput(), sumToShapeOf(gradients[3], g.input(biasInput())));
  }
};

}  // namespace

Vars AttentionOptions::variables() const {
  Vars given = {mask, bias};
  std::erase_if(given, [](V x) { return x.isNull(); });
  return given;
}

SDVariable positionsFromEnd(V x, int64_t axis) {
  const SDVariable size = x.sd().sizeAt(x, axis);
  return positionsBelow(size) - size;
}

SDVariable keptPairs(V mask, V bias) {
  if (bias.isNull()) return mask;
  const SDVariable isShown = require(bias, kFloating).neq(-std::numeric_limits<double>::infinity());
  return mask.isNull() ? isShown : mask.math().logicalAnd(mask, isShown);
}

void checkFitsScores(const AttentionOptions& options, const Shape& scores) {
  for (const SDVariable& x : options.variables()) {
    checkFits(message(x.isSameAs(options.mask) ? "the mask " : "the bias ", x), x.getShape(),
              scores);
  }
}

Attended attend(V q, V k, V v, const AttentionOptions& options) {
  requireSameType(require(q, kFloating), k);
  requireSameType(q, v);
  const SDBase sd = q.sd();
  Vars inputs = {widened(q), widened(k), widened(v)};
  const SDVariable features = sd.scalarMax(sd.sizeAt(q, -1), 1);
  inputs.push_back(options.scale ? numberLike(inputs[0], *options.scale)
                                 : 1 / sqrt(castLike(features, inputs[0])));
  const Attention op{{options.causal, !options.mask.isNull(), !options.bias.isNull()}};
  if (op.masked) inputs.push_back(options.mask);
  if (op.biased) {
    requireSameType(q, options.bias);
    inputs.push_back(widened(options.bias));
  }
  const Vars outputs = addNodeOutputs(op, inputs);
  return {outputs[0], outputs[1]};
}

SDVariable Attended::largestWeight() const {
  return sliceAxis(statistics.sd().stopGradient(statistics), -1, 1, 1);
}

SDVariable SDNN::dotProductAttentionImpl(V q, V k, V v, const AttentionOptions& options) const {
  return castLike(attend(q, k, v, options).result, q);
}

void registerAttentionOps(OpRegistry& ops) {
  ops.add<Attention>();
  ops.add<AttentionGradient>();
  ops.add(Attention{{.biased = true}});
  ops.add(AttentionGradient{{.biased = true}});
}

}  // namespace tapeless
