// The primitives that sum: reductions, products, normalisation and attention.

#include <algorithm>
#include <array>
#include <limits>

#include "ops/shape/permute.h"
#include "serialization/onnx/export/site.h"

namespace tapeless::onnx::writing {
namespace {

/// ONNX Runtime misreads a negative axis of an empty array.
List reducedAxes(S s) { return s.shape(0).isUnknown() ? s.get<List>("axes") : s.axes(); }

/// For UINT64, flips the bit that would be a sign, so that its order is kept as INT64.
Wire signFlipped(W x) {
  return x.dtype == DataType::UINT64 ? op("BitwiseXor", {x, number(x, uint64_t{1} << 63)}) : x;
}

Wire reduced(S s, std::string_view reducer) {
  return reduce(reducer, s[0], reducedAxes(s), s.get<bool>("keepDims"));
}

Wire extremeOf(S s, std::string_view reducer) {
  const DataType dtype = s[0].dtype;
  const DataType working = workingType(reducer, dtype);
  Wire result =
      reduce(reducer, cast(signFlipped(s[0]), working), reducedAxes(s), s.get<bool>("keepDims"));
  if (working == DataType::INT64 && sizeOf(dtype) < sizeOf(working)) {
    // That of no elements is the limit of the wider type.
    const int64_t count = int64_t{1} << (dtype == DataType::BOOL ? 1 : 8 * sizeOf(dtype));
    const int64_t least = isSignedInteger(dtype) ? -count / 2 : 0;
    result =
        op("Min", {op("Max", {result, number(result, least)}), number(result, least + count - 1)});
  }
  return signFlipped(cast(result, dtype));
}

/// Inputs with the node's axes made into one, which comes first.
struct Runs {
  explicit Runs(S s) : axes(s.axes()), order(axes) {
    for (const int64_t axis : axesBetween(0, s.rank(0))) {
      if (std::ranges::count(axes, axis) == 0) order.push_back(axis);
    }
    movedShape = shapeOf(transpose(s[0], order));
    Wire length = s.emitter.integer(1);
    for (const int64_t axis : axes) length = length * sizeAt(s[0], axis);
    const Wire count = s.emitter.integers({std::ssize(axes)});
    restShape = op("Slice", {movedShape, count, s.emitter.integers({INT64_MAX})});
    for (const Wire& x : s.inputs) {
      inputs.push_back(reshape(transpose(x, order), join({length, restShape})));
    }
  }

  Wire restored(W x) const { return transpose(reshape(x, movedShape), inverseOrder(order)); }

  List axes;
  List order;
  Wire movedShape;
  Wire restShape;
  Wires inputs;
};

Wire positionOfExtreme(S s, std::string_view name) {
  const bool keeps = s.get<bool>("keepDims");
  const auto along = [&](W x, int64_t axis, bool keepDims) {
    return op(name, DataType::INT64, {signFlipped(x)},
              {{"axis", axis}, {"keepdims", keepDims ? 1 : 0}});
  };
  if (reducedAxes(s).size() == 1) return along(s[0], reducedAxes(s)[0], keeps);
  const Runs runs(s);
  return unsqueeze(along(runs.inputs[0], 0, false), keeps ? runs.axes : List());
}

Wire topIndices(S s) {
  const Wire x = cast(signFlipped(s[0]), workingType("TopK", s[0].dtype));
  const Wires outputs = {s.emitter.fresh("TopK", x.dtype),
                         s.emitter.fresh("TopK", DataType::INT64)};
  s.emitter.addNode("TopK", {x, flatten(s[1])}, outputs);
  return outputs[1];
}

Wire runningSum(S s) {
  const Runs runs(s);
  return runs.restored(op("CumSum", {runs.inputs[0], s.emitter.integer(0)},
                          {{"exclusive", s.get<bool>("exclusive") ? 1 : 0},
                           {"reverse", s.get<bool>("reverse") ? 1 : 0}}));
}

/// A running product or, with two inputs, a running sum that each step scales.
Wire runningScan(S s) {
  const Runs runs(s);
  const bool isProduct = s.inputs.size() == 1;
  const TensorType row{s[0].dtype, List(runs.order.size() - runs.axes.size(), Shape::kUnknown)};
  GraphProto body =
      s.emitter.subgraph(std::vector(s.inputs.size() + 1, row), {row, row}, [&](const Wires& in) {
        const Wire next = isProduct ? in[0] * in[1] : productOrZero(in[0], in[2]) + in[1];
        return Wires{next, s.get<bool>("exclusive") ? in[0] : next};
      });
  Wires inputs = runs.inputs;
  inputs.insert(inputs.begin(), op("Expand", {number(s[0], isProduct ? 1 : 0), runs.restShape}));
  const Wires outputs = {s.emitter.fresh("Scan", row.dtype), s.emitter.fresh("Scan", row.dtype)};
  const int64_t direction = s.get<bool>("reverse") ? 1 : 0;
  s.emitter.addNode("Scan", inputs, outputs,
                    {{"body", &body},
                     {"num_scan_inputs", std::ssize(s.inputs)},
                     {"scan_input_directions", List(s.inputs.size(), direction)},
                     {"scan_output_directions", List{direction}}});
  return runs.restored(outputs[1]);
}

Wire summedTo(S s) {
  const Shape& from = s.shape(0);
  const Shape& to = s.result().shape;
  if (to.isUnknown()) throw ValueError("a rank is not known");
  const int64_t extra = s.rank(0) - to.rank();
  Wire x = extra > 0 ? reduce("ReduceSum", s[0], axesBetween(0, extra), false) : s[0];
  for (const int64_t axis : axesBetween(0, to.rank())) {
    const auto sum = [&] { return Wires{reduce("ReduceSum", x, {axis}, true)}; };
    if (from[extra + axis] == 1) continue;
    if (to[axis] == 1) x = sum()[0];
    if (to[axis] != Shape::kUnknown) continue;
    const TensorType type{x.dtype, List(to.rank(), Shape::kUnknown)};
    x = s.emitter.branch(equals(entry(s[1], axis), 1), {type}, sum, [&] { return Wires{x}; })[0];
  }
  return to.hasUnknownDimension() ? reshape(x, s[1]) : x;
}

Wires normalized(S s) {
  const List axes = reducedAxes(s);
  const bool isCentered = s.get<bool>("centered");
  const Wire mean = isCentered ? reduce("ReduceMean", s[0], axes, true) : Wire();
  const Wire deviations = isCentered ? s[0] - mean : s[0];
  // ONNX Runtime fuses the form with Pow, and gets the dtypes wrong if a cast comes before it.
  const Node* source = s.graph.producer(s.graph.behindSwitches(s.node.inputs[0]));
  const bool isCast = source != nullptr && source->op->traits().kind == OpTraits::Kind::Cast;
  const Wire squares = isCast ? deviations * deviations : op("Pow", {deviations, number(s[0], 2)});
  const Wire variance = reduce("ReduceMean", squares, axes, true);
  const Wire unit = deviations / op("Sqrt", {variance + s.get<double>("epsilon")});
  const std::optional<NDArray> scale = s[1].constant;
  return {scale && scale->rank() == 0 && scale->item() == 1 ? unit : unit * s[1],
          isCentered ? mean : op("Expand", {number(s[0], 0), shapeOf(variance)}), variance};
}

Wire matricesTransposed(W x, int64_t rank) {
  List order = axesBetween(0, rank);
  std::swap(order[rank - 1], order[rank - 2]);
  return transpose(x, order);
}

/// The softmax of the scores, and zeros for a query that sees no key.
Wire attentionWeights(S s) {
  Wire scores = op("MatMul", {s[0], matricesTransposed(s[1], s.rank(1))}) * s[3];
  const Wire hidden = number(scores, -std::numeric_limits<double>::infinity());
  Wire visible = s.get<bool>("masked") ? s[4] : Wire();
  const auto narrow = [&](W to) {
    visible = visible.emitter == nullptr ? to : test("And", {visible, to});
  };
  if (s.node.op->name().starts_with("biased")) {
    const Wire bias = s[s.get<bool>("masked") ? 5 : 4];
    scores = scores + bias;
    narrow(test("Not", {test("Equal", {bias, hidden})}));
  }
  if (s.get<bool>("causal")) {
    const auto fromEnd = [&](W x) {
      return op("Range", {sizeAt(x, -2) * -1, s.emitter.integer(0), s.emitter.integer(1)});
    };
    narrow(test("LessOrEqual", {fromEnd(s[1]), unsqueeze(fromEnd(s[0]), {1})}));
  }
  if (visible.emitter == nullptr) return op("Softmax", {scores});
  return select(visible, op("Softmax", {select(visible, scores, hidden)}), number(scores, 0));
}

Wires attended(S s) {
  const Wire weights = attentionWeights(s);
  const Wire result = op("MatMul", {weights, s[2]});
  // Of the two statistics only the largest weight is ever read here, so it stands for both.
  const Wire total = reduce("ReduceSum", weights, {-1}, true);
  const Wire largest =
      select(number(total, 0) < total, reduce("ReduceMax", weights, {-1}, true), total);
  const Wire rows =
      op("Slice", {shapeOf(result), s.emitter.integers({0}), s.emitter.integers({-1})});
  return {result, op("Expand", {largest, join({rows, s.emitter.integer(2)})})};
}

Wires attentionGradients(S s) {
  const Wire dy = s.inputs.back();
  const int64_t rank = s.rank(s.inputs.size() - 1);
  const Wire spread = op("MatMul", {dy, matricesTransposed(s[2], s.rank(2))});
  const Wire weights = op("Expand", {attentionWeights(s), shapeOf(spread)});
  const Wire ofScores =
      weights * (spread - reduce("ReduceSum", weights * spread, {rank - 1}, true));
  const Wire slopes = ofScores * s[3];
  Wires gradients = {op("MatMul", {slopes, s[1]}),
                     op("MatMul", {matricesTransposed(slopes, rank), s[0]}),
                     op("MatMul", {matricesTransposed(weights, rank), dy})};
  if (s.node.outputCount > 3) gradients.push_back(ofScores);
  return gradients;
}

}  // namespace

Translations reductionTranslations() {
  static constexpr auto kTable = std::to_array<Translation>({
      {"argmax", [](S s) { return positionOfExtreme(s, "ArgMax"); }},
      {"argmin", [](S s) { return positionOfExtreme(s, "ArgMin"); }},
      {"attention", attended},
      {"attention_gradient", attentionGradients},
      {"biased_attention", attended},
      {"biased_attention_gradient", attentionGradients},
      {"cumprod", runningScan},
      {"cumsum", runningSum},
      {"determinant", [](S s) { return op("Det", s.inputs); }},
      {"matmul", [](S s) { return op("MatMul", s.inputs); }},
      {"normalize", normalized},
      {"reduce_max", [](S s) { return extremeOf(s, "ReduceMax"); }},
      {"reduce_mean", [](S s) { return reduced(s, "ReduceMean"); }},
      {"reduce_min", [](S s) { return extremeOf(s, "ReduceMin"); }},
      {"reduce_prod", [](S s) { return reduced(s, "ReduceProd"); }},
      {"reduce_sum", [](S s) { return reduced(s, "ReduceSum"); }},
      {"scaled_cumsum", runningScan},
      {"sum_to", summedTo},
      {"top_indices", topIndices},
  });
  return kTable;
}

}  // namespace tapeless::onnx::writing
