// The layer objects, and what the table of cases cannot say of the builders behind them.

#include <limits>

#include "tests/support/checks.h"
#include "tests/support/plans.h"

namespace tapeless {

TEST_CASE("A layer that is applied twice shares its variables") {
  const SameDiff sd;
  const NameScope scope = sd.withNameScope("net");
  const Dense layer(sd, "dense", 1, 1, DataType::DOUBLE);
  sd.setArrayForVariable("net/dense/w", NDArray::of<double>({{3}}));
  sd.setArrayForVariable("net/dense/b", NDArray::of<double>({1}));
  const SDVariable y = layer(layer(sd.constant(NDArray::of<double>({{2}}))));
  CHECK(sd.trainableVariables().size() == 2);
  CHECK(y.eval().item() == 22);
  CHECK(sd.gradients(y, {layer.w})[0].eval().item() == 13);
}

TEST_CASE("Conv2d, Embedding and LayerNorm apply their builders") {
  const SameDiff sd;
  const Conv2d conv(sd, "conv", 4, 6, {.kH = 3, .kW = 2, .sH = 2, .groups = 2}, DataType::FLOAT,
                    WeightInit::One);
  CHECK(conv.w.getShape() == Shape{3, 2, 2, 6});
  CHECK(conv(sd.one(DataType::FLOAT, {1, 4, 5, 2})).eval() ==
        NDArray::full({1, 6, 2, 1}, DataType::FLOAT, 12));

  const Embedding embed(sd, "embed", 3, 2);
  sd.setArrayForVariable("embed/table", NDArray::of<float>({{0, 1}, {2, 3}, {4, 8}}));
  const SDVariable rows = embed(sd.constant(NDArray::of<int32_t>({{2, 0}})));
  CHECK(rows.eval() == NDArray::of<float>({{{4, 8}, {0, 1}}}));
  CHECK(LayerNorm(sd, "norm", 2, DataType::FLOAT, 0)(rows).eval() ==
        NDArray::of<float>({{{-1, 1}, {-1, 1}}}));
}

TEST_CASE("A layer that cannot be made leaves no variable behind") {
  const SameDiff sd;
  sd.constant("taken/b", 1.0F);
  CHECK_ERROR(ValueError, Dense(sd, "taken", 2, 2), "Dense", "taken/b");
  CHECK_ERROR(ShapeError, Dense(sd, "d", -1, 2), "Dense", "-1");
  CHECK_ERROR(TypeError, Embedding(sd, "e", 2, 2, DataType::INT32), "Embedding", "int32");
  CHECK_ERROR(ValueError, Conv2d(sd, "c", 2, 2, {}), "Conv2d", "kH");
  CHECK_ERROR(ValueError, Conv2d(sd, "c", 3, 2, {.kH = 1, .kW = 1, .groups = 2}), "groups");
  CHECK(sd.variables().size() == 1);
}

TEST_CASE("softmaxCrossEntropy and its gradient take no more steps than the sparse form's") {
  const SameDiff sd;
  const SDVariable logits = sd.placeHolder(DataType::FLOAT, {64, 100});
  const auto stepsFor = [&](const SDVariable& loss) {
    return scheduleOf({loss, sd.gradients(loss, {logits})[0]}).steps.size();
  };
  const auto sparse = stepsFor(
      sd.loss().sparseSoftmaxCrossEntropy(logits, sd.placeHolder(DataType::INT64, {64})).mean());
  const auto dense =
      stepsFor(sd.loss().softmaxCrossEntropy(sd.placeHolder(DataType::FLOAT, {64, 100}), logits));
  CHECK(dense <= sparse);
}

TEST_CASE("Sizes stay known while building, through padding, resizing, recurrence and einsum") {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder(DataType::FLOAT, {-1, 4, 5, 3});
  const SDVariable amounts = sd.constant(NDArray::of<int64_t>({{0, 0}, {1, 2}, {0, 3}, {0, 0}}));
  CHECK(sd.nn().pad(x, amounts).getShape() == Shape{-1, 7, 8, 3});
  CHECK(sd.nn().pad(x, {{0, 0}, {1, 2}, {0, 3}, {0, 0}}, PadMode::REFLECT).getShape() ==
        Shape{-1, 7, 8, 3});
  CHECK(sd.image().imageResize(x, {8, 2}).getShape() == Shape{-1, 8, 2, 3});
  CHECK(sd.nn().topK(x, 2)[0].getShape() == Shape{-1, 4, 5, 2});
  CHECK(sd.linalg().einsum("bhwc,cd->bwd", {x, sd.var(DataType::FLOAT, {3, 6})}).getShape() ==
        Shape{-1, 5, 6});
  const LSTMLayerWeights weights = {sd.var(DataType::FLOAT, {3, 8}),
                                    sd.var(DataType::FLOAT, {2, 8})};
  CHECK(sd.rnn().lstmLayer(x.sum(1), weights)[0].getShape() == Shape{-1, 5, 2});
}

TEST_CASE(
    "What lies past a sequence's length reaches neither an LSTM's results nor its gradients") {
  const SameDiff sd = eachWayToRun();
  const SDVariable x = sd.placeHolder(DataType::DOUBLE, {-1, 1, 2});
  const LSTMLayerWeights weights = {sd.var(normalArray({2, 2, 4}, 1)),
                                    sd.var(normalArray({2, 1, 4}, 2))};
  const size_t named = sd.variables().size();
  const SDVariable last =
      sd.rnn().lstmLayer(x, {}, {}, sd.constant(NDArray::of<int64_t>({1})), weights,
                         {.directionMode = LSTMDirectionMode::BIDIR_SUM,
                          .retFullSequence = false,
                          .retLastH = true})[0];
  CHECK(sd.variables().size() == named + 2);
  const SDVariable slope = sd.gradients(last, {weights.wx})[0];
  const double nan = std::numeric_limits<double>::quiet_NaN();
  for (const SDVariable& y : {last, slope}) {
    CHECK_CLOSE(y.eval({{x, NDArray::of<double>({{{1, 2}}, {{nan, nan}}})}}),
                y.eval({{x, NDArray::of<double>({{{1, 2}}})}}), 1e-14);
  }
}

}  // namespace tapeless
