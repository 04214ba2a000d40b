#include "tests/support/checks.h"
#include "tests/support/plans.h"

namespace tapeless {

TEST_CASE("layers with their channels first rearrange only the data that enters them") {
  const SameDiff sd;
  const auto weights = [&](const Shape& shape) {
    return sd.var(WeightInit::Xavier, DataType::FLOAT, shape);
  };
  const Conv2DConfig same{.sH = 2, .sW = 2, .paddingMode = PaddingMode::SAME};
  const SDVariable x = sd.placeHolder(DataType::FLOAT, {2, 3, 32, 32});
  const Vars w = {weights({3, 3, 3, 8}), weights({3, 3, 8, 8}), weights({8})};
  SDVariable h = sd.nn().relu(sd.cnn().conv2d(x, w[0], w[2], same));
  h = sd.cnn().maxPooling2d(sd.nn().layerNorm(h, w[2], 1) + h,
                            {.kH = 2, .kW = 2, .sH = 2, .sW = 2});
  const SDVariable loss = sd.sum(square(sd.mean(tanh(sd.cnn().conv2d(h, w[1], same)), {2, 3})));
  // The second is no rearranging: it spreads the ones that trace what the pooling selected.
  CHECK(countOf(StepKind::Copy, sd.gradients(loss, w)) == 2);
}

TEST_CASE("a mean loss and its gradients take one pass over the data") {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder(DataType::FLOAT, {500, 40});
  const SDVariable centre = sd.var(DataType::FLOAT, {40});
  const SDVariable loss = -sd.mean(sd.math().logSumExp(-square(x - centre), 1));
  CHECK(planOf({loss, sd.gradients(loss, {centre})[0]}).arenaBytes < 500 * 40 * sizeof(float));
}

TEST_CASE(
    "a function computes what follows from its weights again after a refresh, and for new shapes") {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder(DataType::DOUBLE, {-1, 9});
  const SDVariable w = sd.var(normalArray({20, 9}, 1));
  const SDVariable scaled = tanh(w) * 2;
  const Vars outputs = {sd.mmul(x, scaled, false, true, false), scaled};
  Function function = sd.compile({x}, outputs);
  for (const int64_t rows : {3, 3, 5, 5, 3, 3}) {
    const NDArray batch = normalArray({rows, 9}, rows);
    for (int repeat = 0; repeat < 2; ++repeat) {
      const std::vector<NDArray> results = function.run({batch});
      CHECK_CLOSE(results[0], outputs[0].eval({{x, batch}}), 1e-12);
      CHECK_CLOSE(results[1], scaled.eval(), 0);
    }
    w.setArray(w.getArr() + 0.1);
    function.refresh();
  }
}

}  // namespace tapeless
