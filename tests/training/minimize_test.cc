#include <cmath>

#include "tapeless/ops/primitive.h"
#include "tests/support/checks.h"

namespace tapeless {

using Reason = MinimizeResult::Reason;

TEST_CASE("L-BFGS finds the minimum of Rosenbrock's function in a few dozen steps") {
  const SameDiff sd;
  const SDVariable x = sd.var("x", NDArray::scalarOf(-1.2));
  const SDVariable y = sd.var("y", NDArray::scalarOf(1.0));
  (square(1 - x) + 100 * square(y - x * x)).markAsLoss();
  CHECK(sd.minimize({}, {.maxIterations = 2}).reason == Reason::MaxIterations);
  const MinimizeResult result = sd.minimize({}, Lbfgs{.tolerance = 1e-10});
  CHECK(result.reason == Reason::Converged);
  CHECK(result.evaluations < 70);
  CHECK(result.loss < 1e-18);
  CHECK_CLOSE(sd.stack(0, {x, y}).eval(), NDArray::vectorOf({1.0, 1.0}), 1e-9);
}

TEST_CASE("L-BFGS steps back from where the loss is not finite, and moves only what it is given") {
  const SameDiff sd;
  const SDVariable x = sd.var("x", NDArray::scalarOf(0.5));
  const SDVariable rate = sd.var("rate", NDArray::scalarOf(100.0));
  (rate * x - log(x)).markAsLoss();
  sd.minimize({}, {}, {x});
  CHECK_CLOSE(x.getArr(), NDArray::scalarOf(0.01), 1e-9);
  CHECK(rate.getArr().item() == 100);

  x.setArray(NDArray::scalarOf(-1.0));
  CHECK_ERROR(NonFiniteError, sd.minimize({}, {}), "minimize", "at the start");
  CHECK_ERROR(ValueError, sd.minimize({}, {.history = 0}), "history");
}

TEST_CASE("L-BFGS ends at the limit of float32 instead of searching for ever") {
  const SameDiff sd;
  const SDVariable w = sd.var("w", DataType::FLOAT, {5});
  const SDVariable a = sd.placeHolder("a", DataType::FLOAT, {40, 5});
  sd.sum(square(sd.mmul(a, w - 3)) + 1).markAsLoss();
  const MinimizeResult result =
      sd.minimize({{a, normalArray({40, 5}, 1, DataType::FLOAT)}}, {.tolerance = 0});
  CHECK(result.reason != Reason::MaxIterations);
  CHECK_CLOSE(w.getArr(), NDArray::full({5}, 3.0F), 1e-3);
}

TEST_CASE("L-BFGS steps back from where an op refuses its input") {
  const SameDiff sd;
  const SDVariable x = sd.var("x", NDArray::of<double>({{0.5}}));
  (4 * sd.sum(x) - sd.linalg().logdet(x)).markAsLoss();
  CHECK(sd.minimize({}, {}).reason == Reason::Converged);
  CHECK_CLOSE(x.getArr(), NDArray::of<double>({{0.25}}), 1e-7);
  x.setArray(NDArray::of<double>({{-1}}));
  CHECK_ERROR(ValueError, sd.minimize({}, {}), "logdet", "positive definite");
}

TEST_CASE("L-BFGS takes gradients whose squares overflow, and stores no weight that does") {
  const SameDiff sd;
  const SDVariable x = sd.var("x", NDArray::vectorOf({0.0, 7.0}));
  sd.sum(1e200 * square(x - 3)).markAsLoss();
  sd.minimize({}, {});
  CHECK_CLOSE(x.getArr(), NDArray::full({2}, 3.0), 1e-12);

  const SameDiff half;
  const SDVariable h = half.var("h", NDArray::ones({}, DataType::HALF));
  (-half.min(h.castTo(DataType::DOUBLE), half.constant(1e6))).markAsLoss();
  half.minimize({}, {});
  CHECK(h.getArr().item() == 65504);
}

TEST_CASE("L-BFGS keeps its progress when it is stopped") {
  /// x, and it cancels the token on its twentieth run.
  struct Canceller {
    static std::string_view name() { return "canceller"; }
    StopToken stop;
    std::shared_ptr<int> runs = std::make_shared<int>();

    static TensorType infer(const InferContext& c) { return c.input(0); }
    Kernel bind(const BindContext& /*c*/) const {
      return {.run = [*this](const KernelArgs& args) {
        *args.out<double>() = *args.in<double>(0);
        if (++*runs == 20) stop.cancel();
      }};
    }
    static void gradient(GradContext& g) { g.set(0, g.dy()); }
  };
  const SameDiff sd;
  const StopToken stop;
  const SDVariable x = sd.var("x", NDArray::scalarOf(-1.2));
  const SDVariable y = sd.var("y", NDArray::scalarOf(1.0));
  const SDVariable loss =
      (square(1 - addNode(Canceller{stop}, {x})) + 100 * square(y - x * x)).markAsLoss();
  CHECK_THROWS_AS(sd.minimize({}, {}, {}, stop), CancelledError);
  CHECK(loss.eval().item() < 4);  // From 24.2.
}

TEST_CASE("L-BFGS leaves the running statistics of the data that it has fitted") {
  const SameDiff sd = eachWayToRun();
  const SDVariable x = sd.constant(NDArray::of<double>({{100}, {110}, {120}, {130}}));
  const SDVariable y = sd.nn().batchNormLayer("bn", x, sd.var(NDArray::vectorOf({1.0})),
                                              sd.var(DataType::DOUBLE, {1}), 1);
  sd.mean(square(y - x / 10)).markAsLoss();
  sd.minimize({}, {});
  CHECK_CLOSE(sd.getArrForVarName("bn/running_mean"), NDArray::vectorOf({115.0}), 1e-12);
  CHECK_CLOSE(sd.getArrForVarName("bn/running_variance"), NDArray::vectorOf({500.0 / 3}), 1e-12);
}

}  // namespace tapeless
