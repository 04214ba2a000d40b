// Whole models through export and import. tests/interop tries the same exports in ONNX Runtime.

#include <limits>
#include <random>
#include <sstream>

#include "tapeless/graph/graph.h"
#include "tests/support/checks.h"
#include "tests/support/exports.h"
#include "tests/support/temporary_folder.h"

namespace tapeless {
namespace {

NDArray floats(const Shape& shape, uint64_t seed) {
  return normalArray(shape, seed, DataType::FLOAT);
}

std::string onnxBytes(const SameDiff& sd, const Names& outputs) {
  std::stringstream model;
  sd.exportOnnx(model, outputs);
  return model.str();
}

SameDiff fromOnnxBytes(const std::string& bytes) {
  std::stringstream model(bytes);
  return SameDiff::importOnnx(model);
}

/// The outputs, and the gradients of the first for all weights.
void checkExport(const std::string& name, const SameDiff& sd, const Feeds& feeds, Vars outputs) {
  CAPTURE(name);
  const Vars weights = sd.trainableVariables({outputs[0]});
  const Vars gradients = sd.gradients(outputs[0], weights);

  // An imported model is differentiated like any other.
  const SameDiff forward = reloaded(fromOnnxBytes(onnxBytes(sd, {outputs[0]})));
  for (size_t i = 0; i < weights.size(); ++i) {
    const SDVariable weight = forward.getVariable(weights[i].name());
    CHECK_CLOSE(forward.gradients(outputs[0].name(), {weight})[0].eval(feeds),
                gradients[i].eval(feeds), 1e-4);
  }

  outputs.insert(outputs.end(), gradients.begin(), gradients.end());
  keepExport(name, sd, feeds, outputs);
  const SameDiff whole = fromOnnxBytes(onnxBytes(sd, outputs));
  const Values found = whole.output(feeds, whole.outputs());
  for (const auto& [output, expected] : sd.output(feeds, outputs)) {
    CHECK_CLOSE(found.at(output.name()), expected, 1e-4);
  }
}

TEST_CASE("nested branches export with their gradients, and run only the side that is taken") {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder("x", DataType::FLOAT, {-1});
  const SDVariable place = sd.placeHolder("place", DataType::INT64, {});
  const SDVariable w = sd.var("w", floats({3}, 1));
  const SDVariable y = sd.ifCond(
      place < 3,
      [&] {
        const SDVariable picked = sd.gather(w, place, 0);
        return sd.ifCond(place > 0, [&] { return x * picked; }, [&] { return sin(x + picked); });
      },
      [&] { return x * sd.sum(w * w); });
  const int64_t at = GENERATE(0, 2, 7);
  checkExport(message("branches-", at), sd,
              {{"x", floats({4}, 2)}, {"place", NDArray::scalarOf(at)}}, {y});
}

TEST_CASE("exported branches come back with shapes that do not depend on data") {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder("x", DataType::FLOAT, {-1, 4});
  Vars state = {x, x};
  for (uint64_t i = 0; i < 3; ++i) {
    const auto widenedRows = [&] {
      return sd.concat(1, {state[0], sd.mmul(x, sd.var(floats({4, 4}, i)))});
    };
    const auto nested = [&] {
      const SDVariable shared =
          sd.ifCond(sd.sum(x) > 0, widenedRows, [&] { return sin(widenedRows()); });
      return Vars{shared, shared * 2};
    };
    state = sd.ifCond(sd.mean(state[1]) > 0, nested, [&] { return Vars(2, -widenedRows()); });
  }
  const SDVariable y = state[0] + state[1];
  // Real time refuses a shape that depends on data.
  Function imported = fromOnnxBytes(onnxBytes(sd, {y}))
                          .compile({"x"}, {y.name()}, {.shapes = {{3, 4}}, .realtime = true});
  for (uint64_t seed = 0; seed < 6; ++seed) {
    const NDArray given = floats({3, 4}, seed);
    CHECK_CLOSE(imported.run({given})[0], y.eval({{x, given}}), 1e-6);
    keepExport(message("branches-in-a-row-", seed), sd, {{x, given}}, {y});
  }
}

TEST_CASE("a chain of else-ifs exports, though it is deeper than a model's graphs can nest") {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder("x", DataType::FLOAT, {-1});
  const SDVariable key = sd.placeHolder("key", DataType::INT32, {});
  const SDVariable w = sd.var("w", NDArray::scalarOf(2.0F));
  const std::function<SDVariable(int)> from = [&](int i) {
    if (i == 40) return -x;
    return sd.ifCond(sd.eq(key, i), [&] { return x * w + i; }, [&] { return from(i + 1); });
  };
  const SDVariable y = from(0);
  const SameDiff imported = fromOnnxBytes(onnxBytes(sd, {y}));
  for (const int at : {0, 23, 24, 39, 40}) {
    const Feeds feeds = {{"x", NDArray::ones({2})}, {"key", NDArray::scalarOf(at)}};
    CHECK(imported.outputSingle(feeds, y.name()) ==
          NDArray::full({2}, DataType::FLOAT, at < 40 ? 2 + at : -1));
    keepExport(message("else-ifs-", at), sd, feeds, {y});
  }
}

TEST_CASE("merges of unrelated switches export with their gradients") {
  const SameDiff sd;
  const SDVariable p = sd.placeHolder("p", DataType::BOOL, {});
  const SDVariable q = sd.placeHolder("q", DataType::BOOL, {});
  const SDVariable a = sd.var("a", floats({2}, 1));
  const SDVariable b = sd.var("b", floats({3}, 2));
  const SDVariable either = sd.merge(sin(sd.switchOp(a, p)[1]), sin(sd.switchOp(b, q)[1]));
  const int bits = GENERATE(0, 1, 2, 3);
  checkExport(
      message("merges-", bits), sd,
      {{"p", NDArray::scalarOf((bits & 1) != 0)}, {"q", NDArray::scalarOf((bits & 2) != 0)}},
      {sd.merge(sd.sum(either * either), sd.sum(a))});
}

TEST_CASE("a while loop around a branch exports with its gradient") {
  const SameDiff sd;
  const SDVariable steps = sd.placeHolder("steps", DataType::INT64, {});
  const SDVariable w = sd.var("w", floats({3, 3}, 1));
  const Vars last = sd.whileLoop(
      {sd.constant(int64_t{0}), sd.constant(floats({2, 3}, 2))},
      [&](const Vars& v) { return v[0] < steps; },
      [&](const Vars& v) {
        const auto mixed = [&] { return tanh(sd.mmul(v[1], w)); };
        return Vars{v[0] + 1, sd.ifCond(v[0].mod(2).eq(0), mixed, [&] { return v[1] * 0.5; })};
      });
  const int64_t count = GENERATE(0, 1, 4);
  checkExport(message("while-", count), sd, {{"steps", NDArray::scalarOf(count)}},
              {last[1], last[0]});
}

TEST_CASE("the pendulum's scan exports with its gradient") {
  const SameDiff sd;
  const SDVariable observed = sd.placeHolder("observed", DataType::DOUBLE, {-1});
  const SDVariable length = exp(sd.var("logLength", NDArray::vectorOf({-0.7})));
  const SDVariable damping = sd.var("damping", NDArray::vectorOf({1.0}));
  const SDVariable rest = sd.zerosLike(damping);
  const ScanResult run =
      sd.scan({rest + 1, rest}, {observed}, [&](const Vars& state, const Vars& sample) {
        const SDVariable speed =
            state[1] - 0.01 * (9.81 / length * sin(state[0]) + damping * state[1]);
        return ScanResult{{state[0] + 0.01 * speed, speed}, {state[0] - sample[0]}};
      });
  checkExport("pendulum", sd, {{"observed", normalArray({30}, 1)}},
              {sd.mean(square(run.outputs[0])), run.outputs[0]});
}

TEST_CASE("the Poisson loss, which holds second derivatives, exports with its gradient") {
  const SameDiff sd;
  const SDVariable points = sd.placeHolder("points", DataType::DOUBLE, {-1, 2});
  const SDVariable hidden = tanh(sd.mmul(points, sd.var("w", normalArray({2, 5}, 1))));
  const SDVariable u =
      sd.prod(points * (1 - points), 1) * sd.mmul(hidden, sd.var("v", normalArray({5}, 2)));
  const Vars slopes = sd.unstack(sd.gradients(u, {points})[0], 1, 2);
  const auto curvature = [&](int axis) {
    return sd.unstack(sd.gradients(slopes[axis], {points})[0], 1, 2)[axis];
  };
  checkExport("poisson", sd, {{"points", normalArray({6, 2}, 3)}},
              {sd.mean(square(curvature(0) + curvature(1))), u});
}

TEST_CASE("a convolutional network exports in inference mode") {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder("x", DataType::FLOAT, {-1, 2, -1, -1});
  const SDVariable filtered = sd.cnn().conv2d(x, sd.var("filters", floats({3, 3, 2, 4}, 1)),
                                              {.sH = 2, .sW = 2, .paddingMode = PaddingMode::SAME});
  const SDVariable scaled = sd.nn().batchNormLayer(filtered, sd.var("gamma", floats({4}, 2)),
                                                   sd.var("beta", floats({4}, 3)), 1);
  const SDVariable pooled = sd.cnn().maxPooling2d(tanh(scaled * 0.1), {.kH = 2, .kW = 2});
  const SDVariable kept = sd.nn().dropout(sd.mean(pooled, {2, 3}), DropRate{0.5});
  checkExport("cnn", sd, {{"x", floats({3, 2, 8, 7}, 4)}},
              {sd.mmul(kept, sd.var("head", floats({4, 5}, 5)))});
}

TEST_CASE("a causal transformer block exports with its gradient") {
  const SameDiff sd;
  uint64_t seed = 0;
  const auto weight = [&](const Shape& shape) { return sd.var(floats(shape, ++seed).mul(0.3)); };
  const SDVariable tokens = sd.placeHolder("tokens", DataType::INT64, {-1, -1});
  const SDVariable x =
      sd.nn().layerNorm(sd.gather(weight({7, 8}), tokens, 0), weight({8}), weight({8}));
  const SDVariable mixed = sd.nn().multiHeadDotProductAttention(
      x, x, x, weight({8, 8}), weight({8, 8}), weight({8, 8}), weight({8, 8}), 2, {.causal = true});
  const SDVariable logits = sd.mmul(sd.nn().gelu(x + mixed), weight({8, 7}));
  checkExport("transformer", sd, {{"tokens", NDArray::of<int64_t>({{1, 6, 1}, {0, 2, 3}})}},
              {sd.mean(sd.loss().sparseSoftmaxCrossEntropy(logits, tokens)), logits});
}

TEST_CASE("an import keeps names and sizes, and makes only weights trainable") {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder("an input: \"x\"", DataType::FLOAT, {-1, 3});
  sd.math().add("sum/\u00e9", x * sd.var("w", floats({3}, 1)),
                sd.constant("fixed", floats({3}, 2)));
  const SameDiff imported = fromOnnxBytes(onnxBytes(sd, {}));
  CHECK(imported.inputs() == sd.inputs());
  CHECK(imported.outputs() == sd.outputs());
  CHECK(imported.getVariable("sum/\u00e9").getShape() == Shape{-1, 3});
  REQUIRE(imported.trainableVariables().size() == 1);
  CHECK(imported.getArrForVarName("w") == floats({3}, 1));
}

TEST_CASE("an imported mask survives weight decay") {
  const SameDiff original;
  const float hidden = -std::numeric_limits<float>::infinity();
  const SDVariable scores =
      original.var("w", floats({2}, 1)) + original.var("mask", NDArray::vectorOf({0.0F, hidden}));
  const SameDiff sd = fromOnnxBytes(onnxBytes(original, {original.nn().softmax("y", scores)}));
  sd.sum(square(sd.getVariable("y"))).markAsLoss();
  sd.trainer("decay", {.updater = Sgd(0.1), .weightDecay = 0.5}).step({});
  CHECK(sd.getArrForVarName("w") != floats({2}, 1));
  CHECK(sd.getArrForVarName("mask") == NDArray::vectorOf({0.0F, hidden}));
  CHECK(sd.getVariable("y").eval() == NDArray::vectorOf({1.0F, 0.0F}));
}

TEST_CASE("a value that the importer has fused away cannot be fed, substituted or replaced") {
  const SameDiff original;
  const SDVariable x = original.placeHolder("x", DataType::FLOAT, {3});
  const SDVariable curve = erf(x / std::sqrt(2.0));
  const SameDiff sd = fromOnnxBytes(onnxBytes(original, {(x * (curve + 1) * 0.5).rename("y")}));
  const SDVariable inner = sd.getVariable("x").readers().at(0).readers().at(0);
  REQUIRE(inner.opName() == "Erf");
  const Feeds feeds = {{"x", floats({3}, 1)}, {inner, floats({3}, 2)}};
  CHECK_ERROR(ValueError, sd.outputSingle(feeds, "y"), "fused", "Mul");
  CHECK_ERROR(ValueError, sd.substitute({"y"}, {{inner, "x"}}), "fused");
  CHECK_ERROR(ValueError, sd.replace(inner, 2 * inner), "fused");
}

TEST_CASE("a feed replaces an initializer that is also an input") {
  const SameDiff original;
  const SDVariable w = original.var("w", NDArray::vectorOf({1.0, 2.0}));
  const SDVariable shift = original.constant("shift", NDArray::scalarOf(10.0));
  // With these, the export lists both as inputs.
  w.graph().annotations = {{"feedable/w", ""}, {"feedable/shift", ""}};
  const SameDiff sd = reloaded(fromOnnxBytes(onnxBytes(original, {original.sum("y", w + shift)})));
  const SDVariable y = sd.getVariable("y");
  const NDArray other = NDArray::vectorOf({3.0, 4.0});
  CHECK(y.eval({{"w", other}}).item() == 27);
  CHECK(y.eval({{"shift", NDArray::scalarOf(0.0)}}).item() == 3);
  CHECK(y.eval().item() == 23);
  y.markAsLoss();
  Trainer trainer = sd.trainer("all", {.updater = Sgd(1.0)});
  CHECK_ERROR(ValueError, trainer.step({{"w", other}}), "'w'", "being trained");
  trainer.step({{"shift", NDArray::scalarOf(0.0)}});
  CHECK(y.eval().item() == 21);
  CHECK(sd.compile({}, {y}).run({})[0].item() == 21);
}

TEST_CASE("an export refuses an input or output of unknown rank") {
  const SameDiff sd;
  const SDVariable sizes = sd.placeHolder("sizes", DataType::INT64, {-1});
  CHECK_ERROR(ValueError, onnxBytes(sd, {sd.fill("y", sizes, DataType::FLOAT, 1)}), "rank", "'y'");
  const SDVariable x = sd.placeHolder("x", DataType::FLOAT, Shape::unknown());
  CHECK_ERROR(ValueError, onnxBytes(sd, {sd.sum(x)}), "rank", "'x'");
}

TEST_CASE("an export names all that ONNX cannot express, and leaves the old file") {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.write("model.onnx", "old");
  const SameDiff sd;
  const SDVariable x = sd.placeHolder("x", DataType::FLOAT, {2, 2});
  const SDVariable y = sd.math().matrixInverse(x) + sd.random().normal(0, 1, DataType::FLOAT, {2});
  CHECK_ERROR(ValueError, sd.exportOnnx(path, {y}), "inverse (of matrixInverse)", "(of normal)");
  const SDVariable half = sd.switchOp(x, sd.placeHolder("p", DataType::BOOL, {}))[0];
  CHECK_ERROR(ValueError, sd.exportOnnx(path, {half}), "may not be taken");
  CHECK(std::filesystem::file_size(path) == 3);
}

TEST_CASE("a file that is too large for a model is refused unread") {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.write("model.onnx", "");
  std::filesystem::resize_file(path, uint64_t{3} << 30);
  CHECK_ERROR(FileError, SameDiff::importOnnx(path), "model.onnx", "more than 2147483647 bytes");
}

TEST_CASE("a cut or damaged model is a FileError, or else a graph") {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder("x", DataType::FLOAT, {-1, 1, 4, 4});
  const SDVariable y = sd.cnn().conv2d(x, sd.var("w", floats({1, 1, 1, 1}, 1)), {});
  const Vars last = sd.whileLoop(
      {y}, [&](const Vars& v) { return sd.sum(v[0]) < 1; },
      [&](const Vars& v) { return sd.reverse(v[0], 2) + 1; });
  const std::string whole = onnxBytes(sd, last);
  for (size_t size = 0; size < whole.size(); size += 7) {
    CHECK_THROWS_AS(fromOnnxBytes(whole.substr(0, size)), FileError);
  }
  std::mt19937 dice(1);
  int refused = 0;
  for (int round = 0; round < 1500; ++round) {
    std::string bytes = whole;
    bytes[dice() % bytes.size()] = static_cast<char>(dice() % 2 == 0 ? dice() : dice() % 8);
    try {
      fromOnnxBytes(bytes);
    } catch (const FileError&) {
      ++refused;
    }
  }
  CHECK(refused > 750);
}

}  // namespace
}  // namespace tapeless
