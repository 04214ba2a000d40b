// A large product of thin factors goes straight into the update, and a bound on it is checked.

#include <cmath>

#include "tests/support/checks.h"
#include "tests/support/plans.h"
#include "training/training_step.h"

namespace tapeless {
namespace {

/// The gradient is the transpose of `x` times `slopes`.
struct ThinLayer {
  Feeds feeds(const NDArray& inputs, const NDArray& factors) const {
    return {{x, inputs}, {slopes, factors}};
  }

  SameDiff sd;
  SDVariable w = sd.var(NDArray::zeros({600, 120}));
  SDVariable x = sd.placeHolder(DataType::FLOAT, {2, 600});
  SDVariable slopes = sd.placeHolder(DataType::FLOAT, {2, 120});
  SDVariable loss = (x.mmul(w) * slopes).sum().markAsLoss();
};

}  // namespace

TEST_CASE("the gradient of a thin batch is applied without being stored") {
  const ThinLayer layer;
  const TrainingConfig config{.updater = Sgd(0.5)};
  TrainerState state;
  state.configure(layer.sd.graph(), config);
  const auto step = buildTrainingStep(layer.sd.graph(), state, {{layer.loss.id()}});
  CHECK(planOf(*step.query.program).arenaBytes < layer.w.getArr().byteSize());

  const NDArray x = normalArray({2, 600}, 1, DataType::FLOAT);
  const NDArray slopes = normalArray({2, 120}, 2, DataType::FLOAT);
  layer.sd.trainer("t", config).step(layer.feeds(x, slopes));
  const std::vector<double> a = x.toVector<double>();
  const std::vector<double> b = slopes.toVector<double>();
  std::vector<float> expected;
  for (int i = 0; i < 600; ++i) {
    for (int j = 0; j < 120; ++j) {
      expected.push_back(static_cast<float>(-0.5 * (a[i] * b[j] + a[600 + i] * b[120 + j])));
    }
  }
  CHECK_CLOSE(layer.w.getArr(), NDArray::fromFlat({600, 120}, expected), 1e-6);
}

TEST_CASE("an unstored gradient is refused if it overflows, but not if only its bound does") {
  const ThinLayer layer;
  const Trainer trainer = layer.sd.trainer("t", {.updater = Sgd(1)});
  const NDArray x = NDArray::zeros({2, 600});
  const NDArray slopes = NDArray::zeros({2, 120});
  x.data<float>()[0] = 1e30F;
  slopes.data<float>()[0] = 1e30F;
  CHECK_ERROR(NonFiniteError, trainer.step(layer.feeds(x, slopes)), "changed nothing");
  CHECK(layer.w.getArr() == NDArray::zeros({600, 120}));

  slopes.data<float>()[0] = 1;
  slopes.data<float>()[120] = 1e30F;  // It meets only zeros.
  trainer.step(layer.feeds(x, slopes));
  CHECK(layer.w.getArr().get({0, 0}).item<float>() == -1e30F);
}

}  // namespace tapeless
