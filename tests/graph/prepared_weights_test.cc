// What follows from the weights is computed once for each version of them.

#include <optional>

#include "tapeless/graph/graph.h"
#include "tests/support/checks.h"
#include "tests/support/plain_product.h"
#include "tests/support/profiles.h"

namespace tapeless {
namespace {

struct TwoLayers {
  int64_t packsOfOutput(int64_t rows) const {
    Profile profile;
    sd.output({{x, NDArray::ones({rows, 40})}}, {y}, {.profile = &profile});
    return callsOf("pack", profile);
  }

  SameDiff sd;
  SDVariable x = sd.placeHolder("x", DataType::FLOAT, {-1, 40});
  SDVariable first = sd.var(normalArray({40, 50}, 1, DataType::FLOAT));
  SDVariable second = sd.var(normalArray({30, 50}, 2, DataType::FLOAT));
  SDVariable y = sd.mmul(tanh(sd.mmul(x, first)), second, false, true, false);
};

int64_t packsOf(Function& function, int64_t rows) {
  return callsOf("pack", profileOf(function, {NDArray::ones({rows, 40})}));
}

}  // namespace

TEST_CASE("shapes, clones, other functions and output all share one packing of each weight") {
  const TwoLayers model;
  if (GENERATE(false, true)) model.sd.freeze(true);
  Function function = model.sd.compile({model.x}, {model.y});
  CHECK(packsOf(function, 7) == 2);
  Function clone = function.clone();
  Function other = model.sd.compile({model.x}, {model.y * 2}, {.threads = 1});
  for (const int64_t rows : {1, 2, 7, 300, 3, 4, 5, 1}) {
    CAPTURE(rows);
    CHECK(packsOf(function, rows) + packsOf(clone, rows) + packsOf(other, rows) == 0);
    CHECK(model.packsOfOutput(rows) == 0);
  }
}

TEST_CASE("only the weight that has changed is packed again") {
  const TwoLayers model;
  Function function = model.sd.compile({model.x}, {model.y});
  CHECK(model.packsOfOutput(3) == 2);
  model.second.setArray(NDArray::ones({30, 50}));
  CHECK(model.packsOfOutput(3) == 1);
  CHECK(model.packsOfOutput(3) == 0);
  function.refresh();
  CHECK(packsOf(function, 3) == 0);
}

TEST_CASE("a weight that is fed leaves the graph's own as it was prepared") {
  const TwoLayers model;
  // As an ONNX input with a default is marked.
  model.sd.graph().annotations["feedable/" + model.second.name()] = "";
  const NDArray x = normalArray({3, 40}, 3, DataType::FLOAT);
  const NDArray before = model.y.eval({{model.x, x}});
  const NDArray fed = NDArray::zeros({30, 50});
  CHECK(model.y.eval({{model.x, x}, {model.second, fed}}) == NDArray::zeros({3, 30}));
  fed.copyFrom(model.second.getArr() * 2);
  CHECK(model.y.eval({{model.x, x}, {model.second, fed}}) == before * 2);
  CHECK(model.y.eval({{model.x, x}}) == before);
}

TEST_CASE("weights in loops and branches are prepared once too") {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder(DataType::FLOAT, {-1, 40});
  const SDVariable w = sd.var(normalArray({40, 40}, 1, DataType::FLOAT));
  const auto layer = [&](const SDVariable& h) { return tanh(sd.mmul(h, sin(w))); };
  const SDVariable looped = sd.whileLoop(
      {sd.constant(0), x}, [](const Vars& v) { return v[0] < 5; },
      [&](const Vars& v) { return Vars{v[0] + 1, layer(v[1])}; })[1];
  Function function = sd.compile(
      {x}, {sd.ifCond(sd.sum(x) > 0, [&] { return layer(looped); }, [&] { return looped; })});
  const Profile first = profileOf(function, {NDArray::ones({3, 40})});
  CAPTURE(first.table());
  CHECK(callsOf("sin", first) == 1);
  CHECK(callsOf("matmul tanh", first) == 6);
  const Profile later = profileOf(function, {NDArray::ones({9, 40})});
  CHECK(callsOf("sin", later) + callsOf("pack", later) + callsOf("prepare", later) == 0);
}

TEST_CASE("a function that has kept only a packed weight can still plan for the plain one") {
  const bool transposes = GENERATE(false, true);
  const NDArray weight = normalArray({70, 70}, 1);
  std::optional<Function> function;
  {
    const SameDiff sd;
    const SDVariable x = sd.placeHolder(DataType::DOUBLE, {-1, 70});
    const SDVariable w = sd.var(weight);
    // The condition is decided while planning, so each plan has one side.
    function = sd.compile({x}, {sd.ifCond(
                                   sd.eq(sd.sizeAt(x, 0), 70), [&] { return x + w; },
                                   [&] { return sd.mmul(x, w, false, transposes, false); })});
    function->run({normalArray({2, 70}, 2)});
  }
  const NDArray x = normalArray({5, 70}, 3);
  const NDArray right = weight.dup();
  for (int i = 0; i < 70 * 70 && transposes; ++i) {
    right.data<double>()[i] = weight.data<double>()[i % 70 * 70 + i / 70];
  }
  CHECK_CLOSE(function->run({x})[0], plainProduct(x, right), 1e-12);
  CHECK(function->run({NDArray::zeros({70, 70}, DataType::DOUBLE)})[0] == weight);
}

TEST_CASE("filters come back from the form of each kernel, through a permutation too") {
  const auto [channels, side, stride, images] = GENERATE(
      table<int64_t, int64_t, int64_t, int64_t>({{20, 16, 1, 2}, {3, 30, 1, 4}, {9, 6, 2, 1}}));
  const bool permutes = GENERATE(false, true);
  const NDArray weight = normalArray(
      permutes ? Shape{21, channels, 3, 3} : Shape{3, 3, channels, 21}, 1, DataType::FLOAT);
  std::optional<Function> function;
  {
    const SameDiff sd;
    const SDVariable x = sd.placeHolder(DataType::FLOAT, {-1, side, side, channels});
    const SDVariable w = sd.var(weight);
    const Conv2DConfig config{.sH = stride, .sW = stride, .dataFormat = DataFormat::NHWC};
    const auto convolve = [&] {
      return sd.cnn().conv2d(x, permutes ? sd.permute(w, {2, 3, 1, 0}) : w, config);
    };
    function = sd.compile(
        {x}, {sd.ifCond(sd.eq(sd.sizeAt(x, 0), 0), [&] { return w + sd.sum(x); }, convolve)});
    function->run({NDArray::ones({images, side, side, channels})});
  }
  CHECK(function->run({NDArray::ones({0, side, side, channels})})[0] == weight);
}

TEST_CASE("a function whose graph has gone can be refreshed, unless it would miss new weights") {
  const bool changes = GENERATE(false, true);
  std::optional<TwoLayers> model(std::in_place);
  Function function = model->sd.compile({model->x}, {model->y});
  const NDArray x = NDArray::ones({2, 40});
  const NDArray before = function.run({x})[0];
  if (changes) model->first.setArray(NDArray::ones({40, 50}));
  model.reset();
  if (changes) {
    CHECK_ERROR(ValueError, function.refresh(), "graph has been destroyed");
  } else {
    function.refresh();
  }
  CHECK(function.run({x})[0] == before);
}

}  // namespace tapeless
