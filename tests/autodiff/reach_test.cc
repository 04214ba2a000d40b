// A zero that comes from not being selected cancels a NaN or an infinite derivative. A zero that
// was computed does not.

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include <catch2/generators/catch_generators_range.hpp>

#include "tapeless/core/random.h"
#include "tapeless/ops/primitive.h"
#include "tests/support/checks.h"

namespace tapeless::testing {
namespace {

using V = const SDVariable&;
using Stage = std::function<SDVariable(const SameDiff& sd, V x, V w)>;

constexpr int64_t kRows = 4;  // The last is the one that is left out.

SDVariable isKeptRow(const SameDiff& sd) {
  return sd.constant(NDArray::of<bool>({{true}, {true}, {true}, {false}}));
}

SDVariable oneByOne(const SameDiff& sd, V x, const std::function<SDVariable(V)>& body) {
  return sd.vmap({x}, [&](const Vars& row) { return body(row[0]); })[0];
}

/// Maps [4, 4] to [4, 4] without mixing rows, and a row of zeros to zeros. `w` is [4, 4].
const std::map<std::string, Stage>& rowStages() {
  static const std::map<std::string, Stage> kStages = {
      {"scale", [](const SameDiff&, V x, V w) { return x * w; }},
      {"tanh", [](const SameDiff&, V x, V) { return tanh(x); }},
      {"pieces", [](const SameDiff& sd, V x, V) { return sd.where(2 * x, sin(x), x > 1.1); }},
      {"product", [](const SameDiff& sd, V x, V w) { return sd.mmul(x, w); }},
      {"transposed product",
       [](const SameDiff& sd, V x, V w) { return sd.transpose(sd.mmul(w, sd.transpose(x))); }},
      {"reshape",
       [](const SameDiff& sd, V x, V) {
         return sd.reshape(sd.permute(sd.reshape(x, {-1, 2, 2}), {0, 2, 1}), {-1, 4});
       }},
      {"split",
       [](const SameDiff& sd, V x, V) {
         const Vars halves = sd.split(x, 2, 1);
         return sd.concat(1, {halves[1], halves[0] + halves[1]});
       }},
      {"gather",
       [](const SameDiff& sd, V x, V) {
         return sd.gather(x, sd.constant(NDArray::of<int64_t>({3, 0, 0, 2})), 1);
       }},
      {"sum", [](const SameDiff& sd, V x, V) { return x + sd.sum(x, true, 1); }},
      {"mean", [](const SameDiff& sd, V x, V) { return x + sd.expandDims(sd.mean(x, 1), 1); }},
      {"cumsum", [](const SameDiff& sd, V x, V) { return sd.cumsum(x, {1}); }},
      {"cumprod", [](const SameDiff& sd, V x, V) { return sd.cumprod(1 + x / 4, {1}) - 1; }},
      {"softmax", [](const SameDiff& sd, V x, V) { return sd.nn().softmax(x, -1) - 0.25; }},
      {"layerNorm",
       [](const SameDiff& sd, V x, V w) { return sd.nn().layerNorm(x, sd.sum(w, 0)); }},
      {"solve",
       [](const SameDiff& sd, V x, V w) {
         const SDVariable a = sd.mmul(w, sd.transpose(w)) + sd.math().eye(4, 4, DataType::DOUBLE);
         return sd.transpose(sd.linalg().solve(a, sd.transpose(x)));
       }},
      {"convolution",
       [](const SameDiff& sd, V x, V w) {
         const SDVariable y =
             sd.cnn().conv2d(sd.reshape(x, {1, -1, 4, 1}), sd.reshape(sd.sum(w, 0), {1, 4, 1, 1}),
                             {.paddingMode = PaddingMode::SAME, .dataFormat = DataFormat::NHWC});
         return sd.reshape(y, {-1, 4});
       }},
      {"depthwise convolution",
       [](const SameDiff& sd, V x, V w) {
         const SDVariable y =
             sd.cnn().depthWiseConv2d(sd.reshape(x, {1, 4, 1, 4}), sd.reshape(w, {1, 4, 4, 1}),
                                      {.paddingMode = PaddingMode::SAME});
         return sd.reshape(y, {4, 4});
       }},
      {"attention",
       [](const SameDiff& sd, V x, V) {
         const SDVariable items = sd.reshape(x, {-1, 2, 2});
         return sd.reshape(sd.nn().dotProductAttention(items, items, items, {.causal = true}),
                           {-1, 4});
       }},
      {"branch",
       [](const SameDiff& sd, V x, V w) {
         return sd.ifCond(sd.sum(w * w) > 0, [&] { return sin(x); }, [&] { return x; });
       }},
      {"recompute",
       [](const SameDiff& sd, V x, V w) {
         return sd.recompute({x}, [&](const Vars& in) { return sin(in[0]) * w; })[0];
       }},
      {"custom gradient",
       [](const SameDiff& sd, V x, V) {
         return sd.customGradient(
             {x}, [](const Vars& in) { return sin(in[0]); },
             [](const Vars& in, const Vars&, const Vars& dy) { return dy[0] * cos(in[0]); })[0];
       }},
      {"vmap", [](const SameDiff& sd, V x,
                  V w) { return oneByOne(sd, x, [&](V row) { return sin(sd.mmul(row, w)); }); }},
      {"carry",
       [](const SameDiff& sd, V x, V w) {
         return sd
             .scan({x}, {w},
                   [](const Vars& c, const Vars& item) {
                     return ScanResult{{c[0] + 0.2 * sin(c[0] * item[0])}};
                   })
             .carry[0];
       }},
      {"invariant",
       [](const SameDiff& sd, V x, V w) {
         return sd
             .scan({sd.zerosLike(x)}, {w},
                   [&](const Vars& c, const Vars& item) {
                     return ScanResult{{sin(c[0] + x * item[0])}};
                   })
             .carry[0];
       }},
      {"while",
       [](const SameDiff& sd, V x, V) {
         return sd.whileLoop(
             {x, sd.constant(0)}, [](const Vars& c) { return c[1] < 2; },
             [](const Vars& c) { return Vars{sin(c[0]), c[1] + 1}; })[0];
       }},
  };
  return kStages;
}

/// Each reads the first three rows of [4, 4], and not the last.
const std::map<std::string, Stage>& selections() {
  static const std::map<std::string, Stage> kSelections = {
      {"where",
       [](const SameDiff& sd, V x, V) { return sd.where(x, sd.zerosLike(x), isKeptRow(sd)); }},
      {"slice", [](const SameDiff& sd, V x, V) { return sd.slice(x, {0, 0}, {3, 4}); }},
      {"gather",
       [](const SameDiff& sd, V x, V) {
         return sd.gather(x, sd.constant(NDArray::of<int64_t>({2, 0, 1, 0})), 0);
       }},
      {"loss weight",
       [](const SameDiff& sd, V x, V) {
         return sd.loss().meanSquaredError(
             sd.zerosLike(x), x, sd.castTo(isKeptRow(sd), x.dataType()), LossReduce::NONE);
       }},
      {"overwrite",
       [](const SameDiff& sd, V x, V) {
         return sd.scatterUpdate(x, sd.constant(NDArray::of<int64_t>({3})),
                                 sd.one(x.dataType(), {1, 4}));
       }},
      {"where in a loop",
       [](const SameDiff& sd, V x, V) {
         return sd.vmap({x, isKeptRow(sd)}, [&](const Vars& in) {
           return sd.where(in[0], sd.zerosLike(in[0]), in[1]);
         })[0];
       }},
      {"gather in a loop",
       [](const SameDiff& sd, V x, V) {
         return oneByOne(sd, sd.range(0, 3, 1, DataType::INT64),
                         [&](V i) { return sd.gather(x, i, 0); });
       }},
      {"branch in a loop",
       [](const SameDiff& sd, V x, V) {
         return sd.vmap({x, sd.reshape(isKeptRow(sd), {-1})}, [&](const Vars& in) {
           return sd.ifCond(in[1], [&] { return in[0]; }, [&] { return sd.zerosLike(in[0]); });
         })[0];
       }},
  };
  return kSelections;
}

/// sqrt(x), some stages and a selection, drawn by a seed.
struct Pipeline {
  Pipeline(uint64_t seed, bool isOptimized) {
    sd.setOptimize(isOptimized);
    x = sd.placeHolder("x", DataType::DOUBLE, {seed % 2 == 0 ? kRows : -1, 4});
    w = sd.var("w", normalArray({4, 4}, seed) * 0.5);
    y = sqrt(x);
    const auto apply = [&](const std::map<std::string, Stage>& table, uint64_t choice) {
      const auto& [name, stage] =
          *std::next(table.begin(), static_cast<int64_t>(choice % table.size()));
      y = stage(sd, y, w);
      description += name + "; ";
    };
    const auto draw = [&](uint64_t position) {
      return static_cast<uint64_t>(RandomStream(seed).uniform(position) * 1e6);
    };
    apply(rowStages(), seed);
    if (seed >= rowStages().size()) apply(rowStages(), draw(0));
    apply(selections(), draw(1));
  }

  /// Positive numbers, with `value` throughout one row.
  Feeds feeds(int64_t row, double value) const {
    const NDArray values = normalArray({kRows, 4}, 99);
    for (double& element : values.data<double>()) element = 1 + 0.5 * std::sin(element);
    values.get({row}).fill(value);
    return {{x, values}};
  }

  SameDiff sd;
  SDVariable x, w, y;
  std::string description;
};

bool isAllFinite(const NDArray& array) {
  return std::ranges::all_of(array.toVector<double>(), [](double v) { return std::isfinite(v); });
}

TEST_CASE("A row that is not selected has no effect on derivatives of any order") {
  const uint64_t seed = GENERATE(range(0, 72));
  const Pipeline p(seed, seed % 3 != 0);
  CAPTURE(seed, p.description);
  const auto derivative = [&](V of, V by) { return p.sd.gradients(p.sd.sum(sin(of)), {by})[0]; };
  const SDVariable first = derivative(p.y, p.x);
  const SDVariable second = derivative(first, p.x);
  const SDVariable mixed = derivative(derivative(p.y, p.w), p.x);
  Vars derivatives = {first, second};
  if (seed < rowStages().size()) derivatives.push_back(derivative(second, p.x));
  for (const SDVariable& each : derivatives) {
    const NDArray expected = each.eval(p.feeds(3, 1));
    CHECK_CLOSE(each.eval(p.feeds(3, 0)), expected, 1e-10);
    if (p.description.find("solve") == std::string::npos) {
      CHECK_CLOSE(each.eval(p.feeds(3, -1)), expected, 1e-10);
    }
  }
  CHECK_CLOSE(mixed.eval(p.feeds(3, 0)), mixed.eval(p.feeds(3, 1)), 1e-10);
  checkGradient(first, {p.x, p.w}, {.feeds = p.feeds(3, 1)});
}

TEST_CASE("A computed zero hides no infinite derivative, whatever is selected beside it") {
  const uint64_t seed = GENERATE(range(0, 72));
  const Pipeline p(seed, seed % 3 != 0);
  CAPTURE(seed, p.description);
  const NDArray slopes = p.sd.gradients(square(p.y), {p.x})[0].eval(p.feeds(1, 0));
  CHECK_FALSE(isAllFinite(slopes.get({1})));
  CHECK(isAllFinite(slopes.get({0})));
  CHECK(isAllFinite(slopes.get({3})));
}

TEST_CASE("Singular points give no finite derivative that is wrong") {
  const SameDiff sd = eachWayToRun();
  const SDVariable x = sd.var(NDArray::zeros({2}, DataType::DOUBLE));
  for (V y :
       {square(sqrt(x)), cos(sqrt(x)), sqrt(x) * sqrt(x), pow(pow(x, 0.25), 4), sd.prod(sqrt(x)),
        sd.math().logSumExp(log(x) + sd.constant(NDArray::vectorOf({0.0, 1.0}))),
        cos(sd.math().acos(1 - x))}) {
    CAPTURE(y);
    CHECK_FALSE(isAllFinite(sd.gradients(y, {x})[0].eval()));
  }
  for (V y : {exp(-square(sd.norm2(x))), cos(sd.norm2(x)), sd.sum(cos(abs(x))),
              square(sd.standardDeviation(x, false)),
              square(sd.math().euclideanDistance(x, sd.zerosLike(x)))}) {
    CAPTURE(y);
    CHECK(sd.gradients(y, {x})[0].eval() == NDArray::zeros({2}, DataType::DOUBLE));
    CHECK_FALSE(isAllFinite(sd.hessian(y, x).eval()));
  }
  CHECK(sd.hessian(sd.sum(abs(x)), x).eval() == NDArray::zeros({2, 2}, DataType::DOUBLE));
}

TEST_CASE("Maxima, clipping and relu select") {
  const SameDiff sd = eachWayToRun();
  const SDVariable x = sd.var(NDArray::vectorOf({4.0, 0.0}));
  const SDVariable pooled =
      sd.cnn().maxPooling2d(sd.reshape(sqrt(x), {1, 1, 1, 2}), {.kH = 1, .kW = 2});
  const SDVariable strided = sd.cnn().conv2d(sd.reshape(sqrt(x), {1, 1, 1, 2}),
                                             sd.one(DataType::DOUBLE, {1, 1, 1, 1}), {.sW = 2});
  for (V y : {sd.max(sqrt(x)), sd.scalarMax(sqrt(x), 1), sd.nn().relu(sqrt(x) - 1), pooled, strided,
              sd.clipByValue(sqrt(x), 1, 9), sqrt(sd.nn().relu(x)),
              sd.cumsum(sqrt(x), true, false, {0})}) {
    CAPTURE(y);
    const SDVariable slope = sd.gradients(y, {x})[0];
    CHECK_CLOSE(slope.eval(), NDArray::vectorOf({0.25, 0.0}), 1e-15);
    CHECK_CLOSE(sd.gradients(slope, {x})[0].eval(), NDArray::vectorOf({-1.0 / 32, 0.0}), 1e-15);
  }
}

TEST_CASE("A factor that a selection has made 0 selects too") {
  const SameDiff sd = eachWayToRun();
  const SDVariable x = sd.var(NDArray::vectorOf({4.0, 0.0}));
  const SDVariable data = sd.var(NDArray::vectorOf({1.0, -1.0}));
  const SDVariable truth = sd.expandDims(sd.castTo(data > 0, DataType::DOUBLE), 0);
  for (V factor : {truth, sd.nn().relu(data), sd.where(data, sd.zerosLike(data), data > 0),
                   sd.where(sd.zerosLike(data), data, data < 0)}) {
    for (V y : {sqrt(x) * factor, sqrt(factor * x)}) {
      const SDVariable slope = sd.gradients(y, {x})[0];
      CHECK(slope.eval() == NDArray::vectorOf({0.25, 0.0}));
      CHECK(sd.gradients(slope, {x})[0].eval() == NDArray::vectorOf({-1.0 / 32, 0.0}));
    }
  }
}

TEST_CASE("What no iteration and no branch reads puts no NaN into a gradient") {
  const SameDiff sd = eachWayToRun();
  const SDVariable w = sd.var(NDArray::scalarOf(-1.0));
  const SDVariable root = sqrt(w);
  const SDVariable never = sd.whileLoop(
      {w}, [](const Vars& c) { return c[0] > 0; },
      [&](const Vars& c) { return c[0] - sqrt(w); })[0];
  const SDVariable untaken = sd.ifCond(w > 0, [&] { return root; }, [&] { return w; });
  // The carry that the last iteration leaves is the root of 0.
  const SDVariable stacked =
      sd.scan({-w}, {sd.constant(NDArray::vectorOf({0.0, 1.0}))}, [](const Vars& c, const Vars& x) {
          return ScanResult{{sqrt(c[0] - x[0])}, {c[0]}};
        }).outputs[0];
  CHECK(sd.gradients(never, {w})[0].eval().item() == 1);
  CHECK(sd.gradients(untaken, {w})[0].eval().item() == 1);
  CHECK(sd.gradients(stacked, {w})[0].eval().item() == -1.5);
}

TEST_CASE("Each row of a Jacobian reads one element") {
  const SameDiff sd = eachWayToRun();
  const SDVariable x = sd.var(NDArray::vectorOf({4.0, 0.0}));
  CHECK(sd.jacobian(sqrt(x), x).eval() == NDArray::of<double>({{0.25, 0}, {0, INFINITY}}));
}

TEST_CASE("A loss weight of 0 can itself be differentiated") {
  const SameDiff sd = eachWayToRun();
  const SDVariable p = sd.var(NDArray::vectorOf({1.0, 2.0}));
  const SDVariable weights = sd.var(NDArray::vectorOf({0.0, 0.0}));
  const SDVariable loss =
      sd.loss().meanSquaredError(sd.zerosLike(p), exp(p), weights, LossReduce::SUM);
  const SDVariable mixed = sd.gradients(sd.gradients(loss, {p})[0], {weights})[0];
  CHECK_CLOSE(mixed.eval(), NDArray::vectorOf({2 * std::exp(2.0), 2 * std::exp(4.0)}), 1e-14);
}

/// Swaps two elements.
struct Swap {
  static constexpr std::string_view kName = "swap";

  static TensorType infer(const InferContext& c) { return c.input(0); }
  static Kernel bind(const BindContext& /*c*/) {
    return {.run = [](const KernelArgs& args) {
      std::reverse_copy(args.in<double>(0), args.in<double>(0) + 2, args.out<double>());
    }};
  }
  static void gradient(GradContext& g) { g.set(0, addNode(Swap{}, {g.dy()})); }
};

TEST_CASE("A selection is followed through an op of the user's") {
  const SameDiff sd = eachWayToRun();
  const SDVariable x = sd.var(NDArray::vectorOf({4.0, 0.0}));
  const SDVariable swapped = addNode(Swap{}, {sqrt(x)});
  CHECK(sd.gradients(sd.slice(swapped, {1}, {1}), {x})[0].eval() == NDArray::vectorOf({0.25, 0.0}));
  CHECK_FALSE(isAllFinite(sd.gradients(square(sd.slice(swapped, {0}, {1})), {x})[0].eval()));
}

TEST_CASE("Parts that cover a whole, and functions in pieces, leave no mask") {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder(DataType::FLOAT, {-1, 4});
  const Vars halves = sd.split(sd.nn().leakyRelu(tanh(x), 0.1), 2, 1);
  sd.gradients(sin(halves[0]) * halves[1], {x});
  for (NodeId id = 0; id < sd.graph().nodeCount(); ++id) {
    CHECK(sd.graph().node(id).op->name() != "finiteUnless");
  }
}

TEST_CASE("Repeated eigenvalues and singular values give no finite derivative that is wrong") {
  const SameDiff sd = eachWayToRun();
  // Turned, the identity is repeated only to within rounding.
  const SDVariable turn = sd.linalg().qr(sd.constant(normalArray({3, 3}, 1)))[0];
  const SDVariable a = sd.var(GENERATE(true, false) ? sd.mmul(turn, sd.transpose(turn)).eval()
                                                    : sd.math().eye(3, 3, DataType::DOUBLE).eval());
  const Vars eigen = sd.linalg().eigh(a);
  const Vars singular = sd.linalg().svd(a);
  const SDVariable squared = sd.mmul(eigen[1] * square(eigen[0]), sd.transpose(eigen[1]));
  const SDVariable rebuilt = sd.mmul(singular[1] * singular[0], sd.transpose(singular[2]));
  for (V matrix : {squared, rebuilt}) {
    CHECK_FALSE(isAllFinite(sd.gradients(sd.slice(matrix, {0, 1}, {1, 1}), {a})[0].eval()));
  }
  for (V values : {eigen[0], singular[0]}) {
    const SDVariable slope = sd.gradients(square(values), {a})[0];
    CHECK_CLOSE(slope.eval(), a.getArr() * 2, 1e-12);
    CHECK_FALSE(isAllFinite(sd.gradients(sd.slice(slope, {0, 1}, {1, 1}), {a})[0].eval()));
  }
}

TEST_CASE("A value that stands apart has derivatives, though others are repeated") {
  const SameDiff sd = eachWayToRun();
  const SDVariable a = sd.var(NDArray::of<double>({{1, 0, 0}, {0, 1, 0}, {0, 0, 5}}));
  const Vars eigen = sd.linalg().eigh(a);
  const Vars singular = sd.linalg().svd(a);
  for (V vector : {sd.slice(eigen[1], {0, 2}, {3, 1}), sd.slice(singular[1], {0, 0}, {3, 1})}) {
    checkGradient(vector, {a});
  }
  for (V value : {sd.max(eigen[0]), sd.slice(singular[0], {0}, {1})}) {
    checkGradient(sd.gradients(value, {a})[0], {a});
  }
}

}  // namespace
}  // namespace tapeless::testing
