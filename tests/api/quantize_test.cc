// Graphs with narrow weights, against the same graphs with the numbers that those stand for.

#include <cmath>

#include "ops/quantized/dequantize.h"
#include "tests/support/checks.h"
#include "tests/support/closeness.h"

namespace tapeless {
namespace {

/// An embedding that is also the last layer, a layer with an adapter, and a bias.
struct TiedModel {
  explicit TiedModel(DataType dtype = DataType::FLOAT) {
    const auto weight = [&](const char* name, const Shape& shape, uint64_t seed) {
      return sd.var(name, (normalArray(shape, seed) * 0.1).castTo(dtype));
    };
    const SDVariable table = weight("table", {200, 64}, 1);
    const SDVariable x = sd.gather(table, sd.placeHolder("ids", DataType::INT64, {-1}), 0);
    const SDVariable adapted = x + sd.mmul(x, weight("adapter", {64, 64}, 2));
    const SDVariable h =
        tanh(sd.mmul(adapted, weight("up", {64, 96}, 3)) + weight("bias", {96}, 4));
    const SDVariable y = sd.mmul("y", sd.mmul(h, weight("down", {96, 64}, 5)), sd.transpose(table));
    sd.mean("loss", square(y.castTo(DataType::FLOAT) - 1)).markAsLoss();
    sd.setOutputs({y});
  }

  /// Gives the weights the numbers of those in `narrow`.
  void roundLike(const SameDiff& narrow) const {
    for (const SDVariable& weight : sd.trainableVariables()) {
      weight.setArray(narrow.getVariable(weight.name()).eval());
    }
  }

  static Feeds idsOf(int64_t count) {
    std::vector<int64_t> ids(count);
    for (int64_t i = 0; i < count; ++i) ids[i] = i * 37 % 200;
    return {{"ids", NDArray::vectorOf(ids)}};
  }

  SameDiff sd;
};

WeightFormat eachWeightFormat() {
  return GENERATE(WeightFormat::HALF, WeightFormat::BFLOAT16, WeightFormat::INT8,
                  WeightFormat::INT4);
}

double rootMeanSquare(const NDArray& a, const NDArray& b) {
  const std::vector<double> x = a.toVector<double>();
  const std::vector<double> y = b.toVector<double>();
  double sum = 0;
  for (size_t i = 0; i < x.size(); ++i) sum += (x[i] - y[i]) * (x[i] - y[i]);
  return std::sqrt(sum / static_cast<double>(x.size()));
}

SameDiff productWith(const NDArray& weight) {
  SameDiff sd;
  const SDVariable x = sd.placeHolder("x", weight.dataType(), {-1, weight.shape()[0]});
  sd.mmul("y", x, sd.var("w", weight));
  return sd;
}

}  // namespace

TEST_CASE("quantize rounds each weight as finely as its format allows, and leaves the original") {
  const NDArray w = normalArray({256, 50}, 1, DataType::FLOAT);
  const SameDiff sd = productWith(w);
  const auto errorOf = [&](WeightFormat format) {
    return rootMeanSquare(sd.quantize({format}).getVariable("w").eval(), w);
  };
  CHECK(sd.quantize({WeightFormat::HALF}).getVariable("w").eval() ==
        w.castTo(DataType::HALF).castTo(DataType::FLOAT));
  // An error is even over a step. 64 normal numbers reach about 2.6, and 32 span about 4.1.
  CHECK(errorOf(WeightFormat::INT8) < 2.7 / 127 / std::sqrt(12));
  CHECK(errorOf(WeightFormat::INT4) < 4.2 / 15 / std::sqrt(12));
  CHECK(sd.getArrForVarName("w") == w);
  CHECK(sd.quantize().getVariable("w/codes").getShape() == Shape{50, 256});
  CHECK(sd.quantize({WeightFormat::INT4, 128}).getVariable("w/zeros").getShape() == Shape{50, 2});
}

TEST_CASE("quantize keeps zeros, and takes blocks of any size and sign") {
  const WeightFormat format = GENERATE(WeightFormat::INT8, WeightFormat::INT4);
  const double size = GENERATE(0.0, 1e-44, 1e-30, -1.0, 3e38);
  const int64_t terms = GENERATE(1, 6, 33, 70);
  const NDArray w = NDArray::full({terms, 2}, DataType::FLOAT, size);
  w.data<float>()[0] = 0;
  const NDArray rounded = productWith(w).quantize({format}).getVariable("w").eval();
  CHECK(rounded.data<float>()[0] == 0);
  CHECK(testing::difference(rounded, w, {0.04}).empty());
}

TEST_CASE("A narrowed graph computes, differentiates and saves as one with the rounded weights") {
  const TiedModel model;
  SameDiff narrow = model.sd.quantize({eachWeightFormat(), 0, {"adapter"}});
  model.roundLike(narrow);
  if (GENERATE(false, true)) narrow = reloaded(narrow);
  narrow.setOptimize(GENERATE(true, false));
  CHECK(narrow.outputs() == std::vector<std::string>{"y"});
  CHECK(narrow.trainableVariables().size() == 2);
  for (const int64_t count : {0, 1, 3, 50, 300}) {
    const Feeds feeds = TiedModel::idsOf(count);
    CHECK_CLOSE(narrow.outputSingle(feeds, "y"), model.sd.outputSingle(feeds, "y"), 1e-6);
    CHECK_CLOSE(narrow.calculateGradients(feeds, {"adapter"}).at("adapter"),
                model.sd.calculateGradients(feeds, {"adapter"}).at("adapter"), 1e-7);
  }
}

TEST_CASE("No run widens a whole narrow weight, nor does a gradient") {
  const bool isHalfModel = GENERATE(false, true);
  const WeightFormat format = isHalfModel ? WeightFormat::INT4 : eachWeightFormat();
  const SameDiff narrow = TiedModel(isHalfModel ? DataType::HALF : DataType::FLOAT)
                              .sd.quantize({format, 0, {"adapter"}});
  const std::string steps =
      narrow.schedule(TiedModel::idsOf(5), {narrow.getVariable("y"), narrow.grad("adapter")});
  CAPTURE(steps);
  for (const char* shape : {"[200, 64]", "[64, 200]", "[64, 96]", "[96, 64]"}) {
    CHECK(steps.find(message("float32", shape)) == std::string::npos);
  }
}

TEST_CASE("An adapter learns on a narrow base, which stays as it is") {
  const SameDiff narrow = TiedModel().sd.quantize({WeightFormat::INT4, 0, {"adapter"}});
  const NDArray codes = narrow.getArrForVarName("up/codes");
  const Feeds feeds = TiedModel::idsOf(8);
  const double before = narrow.outputSingle(feeds, "loss").item();
  Trainer trainer = narrow.trainer("adapter", {.updater = Adam(0.02)});
  for (int step = 0; step < 40; ++step) trainer.step(feeds);
  CHECK(narrow.outputSingle(feeds, "loss").item() < 0.8 * before);
  CHECK(narrow.getArrForVarName("up/codes") == codes);
}

TEST_CASE("A narrow weight may stand on the left, in a loop, in a branch or under vmap") {
  SameDiff sd;
  const SDVariable x = sd.placeHolder("x", DataType::FLOAT, {4, 64});
  const auto weight = [&](const char* name) {
    return sd.var(name, (normalArray({64, 64}, name[0]) * 0.1).castTo(DataType::FLOAT));
  };
  const Vars w = {weight("a"), weight("b"), weight("c"), weight("d")};
  SDVariable y = sd.transpose(sd.mmul(w[0], sd.transpose(x)));
  y = sd.scan({y}, {x}, [&](const Vars& h, const Vars& row) {
          return ScanResult{{tanh(sd.mmul(h[0], w[1]) + row[0])}, {}};
        }).carry[0];
  y = sd.ifCond(sd.sum(square(x)) > 0, [&] { return sd.mmul(y, w[2]); }, [&] { return y; });
  sd.vmap({y}, [&](const Vars& row) { return sd.mmul(row[0], w[3]); })[0].rename("y");
  const SameDiff narrow = sd.quantize({eachWeightFormat()});
  CHECK(narrow.trainableVariables().empty());
  for (const SDVariable& each : w) each.setArray(narrow.getVariable(each.name()).eval());
  const Feeds feeds = {{"x", normalArray({4, 64}, 9, DataType::FLOAT)}};
  CHECK_CLOSE(narrow.outputSingle(feeds, "y"), sd.outputSingle(feeds, "y"), 1e-5);
}

TEST_CASE("A function of narrow weights runs in real time, and checks its indices") {
  const SameDiff narrow = TiedModel().sd.quantize({eachWeightFormat()});
  Function function = narrow.compile({"ids"}, {"y"}, {.shapes = {{1}}, .realtime = true});
  const NDArray ids = NDArray::vectorOf({int64_t{7}});
  CHECK(function.run({ids})[0] == narrow.outputSingle({{"ids", ids}}, "y"));
  CHECK_ERROR(IndexError, function.run({NDArray::vectorOf({int64_t{200}})}), "gather", "200");
}

TEST_CASE("The gradient of a scale is the sum of its block's steps times their gradients") {
  const SameDiff sd;
  const SDVariable codes =
      sd.constant(NDArray::fromFlat({2, 3}, std::vector<int8_t>{1, 2, 3, -4, 5, 6}));
  const SDVariable scales = sd.var(NDArray::full({1, 2}, DataType::FLOAT, 0.5));
  const SDVariable w = dequantize(codes, scales, sd.constant(int8_t{1}), {8, 0, 2});
  // Each term of the loss is (steps * scale)^2, whose derivative at 0.5 is steps^2.
  CHECK(sd.gradients(square(w), {scales})[0].eval().toVector<float>() ==
        std::vector<float>{0 + 1 + 25 + 16, 4 + 25});
}

TEST_CASE("quantize names what it cannot narrow") {
  const NDArray w = NDArray::ones({4, 4});
  CHECK_ERROR(ValueError, productWith(w).quantize({.blockSize = 48}), "quantize", "48");
  CHECK_ERROR(ValueError, productWith(w).quantize({.keep = {"v"}}), "'v'");
  CHECK_ERROR(ValueError, productWith(w).quantize({.keep = {"w"}}), "no matrix");
  CHECK_ERROR(ValueError, productWith(w).freeze(false).quantize(), "no matrix");
  CHECK_ERROR(ValueError, productWith(w * 1e6).quantize({WeightFormat::HALF}), "'w'", "float16");
  CHECK_ERROR(ValueError, productWith(w / 0).quantize(), "'w'", "inf");
  const SameDiff taken = productWith(w);
  taken.constant("w/codes", 1);
  CHECK_ERROR(ValueError, taken.quantize(), "'w/codes'");
}

}  // namespace tapeless
