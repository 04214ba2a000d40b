#include "tapeless/kernels/attention.h"

#include <limits>

#include "tapeless/ops/families.h"
#include "tapeless/ops/sd_nn.h"
#include "tapeless/ops/shape/checks.h"
#include "tapeless/ops/shape/permute.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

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
    const Shape scores = matricesOf(*batch, c.shape(0)[-2], c.shape(1)[-2]);
    const std::optional<Shape> joint = broadcastShapes(c.shape(4), scores);
    if (joint && joint->isCompatibleWith(scores)) return *batch;
    throw ShapeError("the mask ", c.describe(4), " must broadcast to the scores' shape, ", scores);
  }

  static Shape matricesOf(const Shape& batch, int64_t rows, int64_t columns) {
    return batch.isUnknown() ? batch : batch.append({rows, columns});
  }

  bool acceptsStrides(size_t input, const Operand& layout) const {
    if (masked && input == 4) return true;
    return (input < 3 || input == ownInputs() + 2) && kernels::attentionAccepts(layout);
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

  /// The softmax of the scores, from ordinary ops.
  SDVariable weightsOf(const Vars& in) const {
    const SDBase sd = in[0].sd();
    SDVariable scores = sd.mmul(in[0], transposeMatrices(in[1])) * in[3];
    const SDVariable hidden = numberLike(scores, -std::numeric_limits<double>::infinity());
    if (causal) {
      const auto fromEnd = [&](V x) { return positionsBelow(sd.sizeAt(x, -2)) - sd.sizeAt(x, -2); };
      scores = sd.where(scores, hidden, fromEnd(in[1]) <= insertAxes(fromEnd(in[0]), {1}));
    }
    if (masked) scores = sd.where(scores, hidden, in[4]);
    const SDVariable peak = sd.stopGradient(sd.max(scores, true, -1));
    const SDVariable weights =
        exp(scores - sd.where(numberLike(peak, 0), peak, sd.eq(peak, hidden)));
    return weights / sd.replaceWhere(sd.sum(weights, true, -1), 1, Conditions::equals(0));
  }
};

/// (..., result, statistics, the result's gradient) gives those of q, k and v for the whole batch.
struct AttentionGradient : Attends {
  static constexpr std::string_view kName = "attention_gradient";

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
  Kernel bind(const BindContext& c) const {
    return kernels::attentionGradient(problemOf(c), c.inputs.back(), c.options);
  }
  /// The saved results only spare it work, so all of the gradient flows through the others.
  void gradient(GradContext& g) const {
    g.differentiate([*this](const Vars& in) {
      const SDBase sd = in[0].sd();
      const SDVariable& dy = in.back();
      const SDVariable weights = weightsOf(in);
      const SDVariable spread = sd.mmul(dy, transposeMatrices(in[2]));
      const SDVariable slopes =
          mulOrZero(weights, spread - sd.sum(mulOrZero(weights, spread), true, -1)) * in[3];
      return Vars{sd.mmul(slopes, in[1]), sd.mmul(transposeMatrices(slopes), in[0]),
                  sd.mmul(transposeMatrices(weights), dy)};
    });
  }
};

/// Gives the result, and two numbers for each query that only its gradient reads.
struct Attention : Attends {
  static constexpr std::string_view kName = "attention";

  std::vector<TensorType> infer(const InferContext& c) const {
    c.requireInputCount(ownInputs());
    const Shape batch = inferBatch(c);
    return {{c.dataType(0), matricesOf(batch, c.shape(0)[-2], c.shape(2)[-1])},
            {c.dataType(0), matricesOf(batch, c.shape(0)[-2], 2)}};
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
  checkRank(x, 3);
  checkRank(w, 2);
  const SDVariable columns = sd.sizeAt(w, 1);
  const SDVariable size =
      requireEqual(columns / heads, columns / heads * heads, columns,
                   ShapeError("the columns of ", w, " do not divide among ", heads, " heads"));
  const SDVariable split =
      sd.reshape(sd.mmul(x, w), {sd.sizeAt(x, 0), sd.sizeAt(x, 1), heads, size});
  return permuteAxes(split, {0, 2, 1, 3});
}

}  // namespace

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
  const SDVariable mixed = dotProductAttention(
      projectHeads(q, wq, heads), projectHeads(k, wk, heads), projectHeads(v, wv, heads), each);
  const Sizes joined = {sd.sizeAt(mixed, 0), sd.sizeAt(q, 1), sd.sizeAt(wv, 1)};
  checkRank(wo, 2);
  return sd.mmul(sd.reshape(permuteAxes(mixed, {0, 2, 1, 3}), joined), wo);
}

void registerAttentionOps(OpRegistry& ops) {
  ops.add<Attention>();
  ops.add<AttentionGradient>();
}

}  // namespace tapeless
