#include <cmath>

#include "tapeless/ops/primitive.h"
#include "tests/support/checks.h"

namespace tapeless {
namespace {

struct Diverging {
  void step(const SDVariable& result, std::initializer_list<float> fed) const {
    sd.trainer("t", {.losses = {sd.sum(result)}}).step({{x, NDArray::vectorOf(fed)}});
  }

  SameDiff sd;
  SDVariable x = sd.placeHolder("x", DataType::FLOAT, {2});
  SDVariable w = sd.var("w", NDArray::vectorOf({1.0F, 2.0F}));
  SDVariable h = (x * w).rename("h");
  SDVariable mask = sd.constant("mask", NDArray::vectorOf({0.0F, -INFINITY}));
};

/// A float32 scalar as it is. It reports each run.
struct Witness {
  static constexpr std::string_view kName = "witness";
  std::function<void()> report;

  static TensorType infer(const InferContext& c) { return c.input(0); }
  Kernel bind(const BindContext& /*c*/) const {
    return {.run = [*this](const KernelArgs& args) {
      *args.out<float>() = *args.in<float>(0);
      report();
    }};
  }
  static void gradient(GradContext& g) { g.set(0, g.dy()); }
};

}  // namespace

TEST_CASE_METHOD(Diverging, "a loss that is not finite names the first op that made it so") {
  const SDVariable y = tanh(sd.math().log("logs", h)) * 2;
  CHECK_ERROR(NonFiniteError, step(y, {1, -1}), "log 'logs' (of 'h') was the first to produce NaN");
  const SDVariable big = sd.math().exp("big", h);
  CHECK_ERROR(NonFiniteError, step(sd.math().sin("wave", big), {1, 99}), "exp 'big'", "an infinity",
              "which sin 'wave'");
  CHECK_ERROR(NonFiniteError, step(sd.math().sqrt("root", h - 2), {3, 1}), "a gradient",
              "sqrt 'root'");
}

TEST_CASE_METHOD(Diverging, "a feed or weight that was not finite already is named") {
  CHECK_ERROR(NonFiniteError, step(h, {1, NAN}), "the feed for 'x' float32[2] already held NaN");
  w.setArray(NDArray::vectorOf({1.0F, INFINITY}));
  CHECK_ERROR(NonFiniteError, step(h, {1, 1}),
              "the weight 'w' float32[2] already held an infinity");
}

TEST_CASE_METHOD(Diverging, "an infinity or NaN that is meant is not blamed") {
  const SDVariable shares = sd.nn().softmax(h + mask);
  CHECK_ERROR(NonFiniteError, step(sd.math().log("logs", shares - 2), {1, 1}), "log 'logs'");
  CHECK_ERROR(NonFiniteError, step(sd.math().exp("big", h + mask), {99, 1}), "exp 'big'",
              "was the first");
  const SDVariable overflowing = sd.nn().softmax(mask + sd.math().cosh("scores", h));
  CHECK_ERROR(NonFiniteError, step(overflowing, {99, 1}), "cosh 'scores'");
  const SDVariable guarded = sd.where(sqrt(h), h, h > 0);
  CHECK_ERROR(NonFiniteError, step(sd.math().acos("angle", guarded), {1, -1}), "acos 'angle'");
  // With nothing left to see, the mask is part of the cause.
  const SDVariable hidden = sd.nn().softmax("blind", h + sd.min(mask));
  CHECK_ERROR(NonFiniteError, step(hidden, {1, 1}), "the constant 'mask'", "softmax 'blind'");
}

TEST_CASE_METHOD(Diverging, "the op that is to blame is found inside a loop or a branch") {
  const Vars last = sd.whileLoop(
      {sd.constant(0), h}, [&](const Vars& v) { return v[0] < 4; },
      [&](const Vars& v) { return Vars{v[0] + 1, 2 * sd.math().log("inner", v[1])}; });
  CHECK_ERROR(NonFiniteError, step(last[1], {1.5, 9}), "log 'inner'");
  const Vars each =
      sd.vmap({h}, [&](const Vars& v) { return Vars{sd.math().asin("mapped", v[0]) + 1}; });
  CHECK_ERROR(NonFiniteError, step(each[0], {0, 1}), "asin 'mapped'");
  const SDVariable chosen =
      sd.ifCond(sd.sum(h) < 0, [&] { return sd.math().sqrt("taken", h); }, [&] { return log(h); });
  CHECK_ERROR(NonFiniteError, step(chosen, {-1, -1}), "sqrt 'taken'");
}

TEST_CASE("the search for the cause heeds the StopToken") {
  const SameDiff sd;
  const StopToken stop;
  int runs = 0;
  const Witness witness{[&] {
    if (++runs == 2) stop.cancel();  // The first is the step's own.
  }};
  const SDVariable loss = log(addNode(witness, {sd.var(NDArray::scalarOf(-1.0F))}));
  CHECK_ERROR(NonFiniteError, sd.trainer("t", {.losses = {loss}}).step({}, {}, stop),
              "is nan. Check the data");
  CHECK(runs == 2);
}

TEST_CASE("a loop that would take very long to follow is blamed as a whole") {
  const SameDiff sd;
  constexpr int64_t kSteps = 20000;
  const SDVariable table = sd.var("table", NDArray::ones({1 << 20}));
  const auto body = [&](const Vars& carry, const Vars& index) {
    const SDVariable entry = sd.gather(table, index[0], 0);
    return ScanResult{{carry[0] + sqrt(entry - 1)}};
  };
  const SDVariable loss =
      sd.scan({sd.zero(DataType::FLOAT, {})}, {sd.zero(DataType::INT64, {kSteps})}, body).carry[0];
  CHECK_ERROR(NonFiniteError, sd.trainer("t", {.losses = {loss}}).step({}), "a gradient", "scan");
}

}  // namespace tapeless
