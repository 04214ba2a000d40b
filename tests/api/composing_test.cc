// Applying a model to other values, including another graph, and feeding inner values.

#include <cmath>

#include "tests/support/checks.h"

namespace tapeless {
namespace {

/// y = tanh(hidden) for hidden = x w, with w = [[2], [3]].
struct SmallModel {
  SameDiff sd;
  SDVariable x = sd.placeHolder("x", DataType::DOUBLE, {-1, 2});
  SDVariable w = sd.var("w", NDArray::of<double>({{2}, {3}}));
  SDVariable hidden = sd.mmul("hidden", x, w);
  SDVariable y = sd.math().tanh("y", hidden);
};

const NDArray kRow = NDArray::of<double>({{0.5, -0.25}});

std::string bytesOfFile(const SameDiff& sd) {
  std::stringstream bytes;
  sd.save(bytes);
  return bytes.str();
}

std::vector<std::string> namesOf(const Vars& variables) {
  std::vector<std::string> names;
  for (const SDVariable& x : variables) names.push_back(x.name());
  return names;
}

using NameTexts = std::vector<std::string>;

}  // namespace

TEST_CASE("substitute applies a model to other values, with the same weights") {
  const SmallModel m;
  const SDVariable other = m.sd.constant("other", kRow);
  const SDVariable again = m.sd.substitute({m.y}, {{m.x, other}})[0];
  CHECK_CLOSE(again.eval(), NDArray::of<double>({{std::tanh(0.25)}}), 1e-14);
  CHECK(again.getShape() == Shape{1, 1});
  CHECK(namesOf(m.sd.trainableVariables()) == NameTexts{"w"});
  checkGradient(again, {m.w});
  CHECK(again.name() == "y:1");
  CHECK(namesOf(again.inputs().at(0).inputs()) == NameTexts{"other", "w"});

  const Vars byInner = m.sd.substitute(
      {"y", "w"}, {{"hidden", m.sd.constant(NDArray::ones({3, 1}, DataType::DOUBLE))}});
  CHECK_CLOSE(byInner[0].eval(), NDArray::full({3, 1}, std::tanh(1.0)), 1e-14);
  CHECK(byInner[1].eval() == m.w.getArr());
  const SDVariable byWeight = m.sd.substitute({m.hidden}, {{m.w, m.w * m.w}})[0];
  CHECK(byWeight.eval({{m.x, kRow}}).item() == 2 - 9.0 / 4);
}

TEST_CASE("The keys of substitute change at once, so two can trade places") {
  const SameDiff sd;
  const SDVariable a = sd.var(NDArray::scalarOf(5.0));
  const SDVariable b = sd.var(NDArray::scalarOf(2.0));
  CHECK(sd.substitute({a - b}, {{a, b}, {b, a}})[0].eval().item() == -3);
}

TEST_CASE("A model with a branch and a loop can be applied inside every kind of body") {
  const SameDiff sd = eachWayToRun();
  const SDVariable x = sd.placeHolder("x", DataType::DOUBLE, {});
  const SDVariable w = sd.var("w", NDArray::scalarOf(0.5));
  const SDVariable cubed =
      sd.scan({x * 0 + 1}, {sd.range(0, 3, 1, DataType::INT64)}, [&](const Vars& c, const Vars&) {
          return ScanResult{{c[0] * x}};
        }).carry[0];
  const SDVariable y = sd.ifCond(x > 1, [&] { return x * w; }, [&] { return cubed + w; });
  const auto f = [](double v) { return v > 1 ? v * 0.5 : v * v * v + 0.5; };
  const auto apply = [&](const SDVariable& v) { return sd.substitute({y}, {{x, v}})[0]; };

  const SDVariable start = sd.var("start", NDArray::scalarOf(1.8));
  const Vars results = {
      sd.scan({start}, {sd.range(0, 2, 1, DataType::INT64)},
              [&](const Vars& c, const Vars&) { return ScanResult{{apply(c[0])}}; })
          .carry[0],
      sd.whileLoop(
          {start}, [](const Vars& c) { return c[0] > 1; },
          [&](const Vars& c) { return apply(c[0]); })[0],
      sd.ifCond(
          start > 0, [&] { return apply(apply(start)); }, [&] { return apply(-start); }),
      sd.vmap({sd.stack(0, {start, start / 2})}, [&](const Vars& v) { return apply(v[0]); })[0][1],
      sd.recompute({start}, [&](const Vars& v) { return apply(v[0]); })[0]};
  const std::vector expected = {f(f(1.8)), f(1.8), f(f(1.8)), f(0.9), f(1.8)};
  const SameDiff loaded = reloaded(sd);
  for (size_t i = 0; i < results.size(); ++i) {
    CAPTURE(i);
    CHECK_CLOSE(results[i].eval(), NDArray::scalarOf(expected[i]), 1e-14);
    CHECK_CLOSE(loaded.outputSingle({}, results[i].name()), NDArray::scalarOf(expected[i]), 1e-14);
    checkGradient(results[i], {start, w});
  }
}

TEST_CASE("A copy draws random numbers of its own, unless a part that is shared has them too") {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder("x", DataType::FLOAT, {200});
  const SDVariable scale = sd.placeHolder("scale", DataType::FLOAT, {});
  const SDVariable y = sd.nn().dropout(x, DropRate(0.5)) * scale;
  const SDVariable slope = sd.gradients(y, {x})[0];
  const Vars again = sd.substitute({y, slope}, {{x, x + 0}});
  const Vars rescaled = sd.substitute({y, slope}, {{scale, scale + 0}});
  const SDVariable steps = sd.vmap(
      {sd.stack(0, {x, x})}, [&](const Vars& v) { return sd.substitute({y}, {{x, v[0]}}); })[0];
  const SDVariable included = sd.include("twin", sd, {y}, {{x, x}, {scale, scale}})[0];
  const Values found =
      sd.output({{x, NDArray::ones({200})}, {scale, NDArray::ones({})}},
                {y, again[0], again[1], rescaled[0], rescaled[1], steps, included}, Mode::Training);
  CHECK(found.at(again[0]) != found.at(y));
  CHECK(found.at(again[1]) == found.at(again[0]));
  CHECK(found.at(rescaled[0]) == found.at(y));
  CHECK(found.at(rescaled[1]) == found.at(y));
  CHECK(found.at(steps).get({0}) != found.at(steps).get({1}));
  CHECK(found.at(included) != found.at(y));
  CHECK(found.at(included) != found.at(again[0]));
}

TEST_CASE(
    "A batch norm that is applied twice follows both batches, and a frozen one runs in a loop") {
  const SameDiff sd;
  const SDVariable x = sd.constant(NDArray::of<float>({{1}, {3}}));
  const SDVariable y =
      sd.nn().batchNormLayer("bn", x, sd.var(NDArray::ones({1})), sd.var(NDArray::zeros({1})), 1);
  const SDVariable again = sd.substitute({y}, {{x, x + 10}})[0];
  const SameDiff once = sd.dup();
  once.trainer("t", {.losses = {"bn"}}).step({});
  sd.trainer("t", {.losses = {y, again}}).step({});
  // The means are 2 and 12.
  CHECK_CLOSE(sd.getArrForVarName("bn/running_mean"),
              once.getArrForVarName("bn/running_mean") * 3.5, 1e-6);

  const auto inLoop = [&] {
    return sd.vmap({sd.stack(0, {x, x})},
                   [&](const Vars& v) { return sd.substitute({y}, {{x, v[0]}}); })[0];
  };
  CHECK_ERROR(ValueError, inLoop(), "running statistics", "freeze");
  sd.freeze(true);
  CHECK_CLOSE(inLoop().eval().get({1}), y.eval(), 1e-6);
}

TEST_CASE("include copies what the outputs need, with weights of its own") {
  const SameDiff sd;
  const SDVariable images = sd.constant("images", kRow);
  SDVariable y;
  {
    const SmallModel other;
    other.sd.var("unused", DataType::FLOAT, {3});
    y = sd.include("encoder", other.sd, {"y"}, {{"x", images}})[0];
    sd.include("open", other.sd, {other.hidden});
    other.w.setArray(NDArray::zeros({2, 1}, DataType::DOUBLE));
  }
  CHECK(y.name() == "encoder/y");
  CHECK(namesOf(sd.trainableVariables()) == NameTexts{"encoder/w", "open/w"});
  CHECK(sd.inputs() == NameTexts{"open/x"});
  CHECK_CLOSE(reloaded(sd).outputSingle({}, "encoder/y"), NDArray::of<double>({{std::tanh(0.25)}}),
              1e-14);
  CHECK(namesOf(sd.getVariable("encoder/hidden").inputs()) == NameTexts{"images", "encoder/w"});
  checkGradient(y, {sd.getVariable("encoder/w")});

  std::stringstream onnx;
  sd.exportOnnx(onnx, {y});
  CHECK_CLOSE(SameDiff::importOnnx(onnx).outputSingle({}, "encoder/y"), y.eval(), 1e-14);
}

TEST_CASE("A stand-in that does not fit is an error that changes nothing") {
  const SmallModel m;
  const SameDiff& sd = m.sd;
  const SDVariable floats = sd.constant("floats", NDArray::ones({1, 2}));
  const SDVariable wide = sd.constant("wide", NDArray::ones({1, 3}, DataType::DOUBLE));
  const SDVariable five = sd.constant("five", NDArray::ones({5, 2}, DataType::DOUBLE));
  const SDVariable sum =
      sd.math().add("sum", m.y, sd.constant(NDArray::ones({4, 1}, DataType::DOUBLE)));
  const SDVariable sizes = sd.constant("sizes", NDArray::vectorOf<int64_t>({2, 1}));
  const SDVariable reshaped = sd.reshape(m.w, sizes);
  const SDVariable otherSizes = sd.constant(NDArray::vectorOf<int64_t>({1, 2}));
  SDVariable inBranch;
  const SDVariable chosen =
      sd.ifCond(sd.sum(m.w) > 0, [&] { return inBranch = m.w * 2; }, [&] { return m.w; });
  sd.var("taken/y", DataType::FLOAT, {});
  const std::string before = bytesOfFile(sd);

  CHECK_ERROR(TypeError, sd.substitute({m.y}, {{m.x, floats}}), "substitute", "'floats'", "'x'");
  CHECK_ERROR(ShapeError, sd.substitute({m.y}, {{m.x, wide}}), "'wide'", "'x'");
  CHECK_ERROR(ShapeError, sd.substitute({sum}, {{m.x, five}}), "substitute", "add 'sum'");
  CHECK_ERROR(ValueError, sd.substitute({m.y}, {{m.x, five}, {"x", five}}), "'x'", "twice");
  CHECK_ERROR(ValueError, sd.substitute({reshaped}, {{sizes, otherSizes}}), "inferred");
  CHECK_ERROR(ValueError, sd.substitute({chosen}, {{inBranch, m.w}}), "in a branch");
  CHECK_ERROR(ValueError, sd.substitute({m.y}, {{m.x, SmallModel().x}}), "another graph");
  CHECK_ERROR(ValueError, sd.include("taken", SmallModel().sd, {"y"}), "include", "'taken/y'");
  CHECK_ERROR(ValueError, sd.include("new", SmallModel().sd, {"why"}), "'why'");
  CHECK_ERROR(ShapeError, sd.include("new", sd, {sum}, {{"x", five}}), "add 'sum'");
  CHECK(bytesOfFile(sd) == before);
}

TEST_CASE("A size that a stand-in leaves open is checked by the run") {
  const SmallModel m;
  const SDVariable open =
      m.sd.placeHolder("open", DataType::DOUBLE, GENERATE(Shape{-1, -1}, Shape::unknown()));
  const SDVariable shifted = m.x + m.sd.sizeAt(m.x, 1).castTo(DataType::DOUBLE);
  const SDVariable again = m.sd.substitute({shifted}, {{m.x, open}})[0];
  CHECK(again.eval({{open, kRow}}) == kRow + 2);
  CHECK_THROWS_AS(again.eval({{open, NDArray::ones({1, 3}, DataType::DOUBLE)}}), ShapeError);
}

TEST_CASE("Any value can be fed, be an input of a Function, or be fed to a trainer") {
  const SmallModel m;
  const SDVariable gain = m.sd.constant("gain", 2.0);
  const SDVariable v = m.sd.var("v", NDArray::scalarOf(1.0));
  const SDVariable loss = m.sd.sum("loss", m.hidden * gain * v).markAsLoss();
  const NDArray three = NDArray::of<double>({{3}});
  CHECK(loss.eval({{"hidden", three}}).item() == 6);
  CHECK(loss.eval({{"x", kRow}}).item() == 0.5);
  CHECK(
      loss.eval({{"hidden", three}, {"gain", NDArray::scalarOf(5.0)}, {v, NDArray::scalarOf(-1.0)}})
          .item() == -15);
  CHECK(m.sd.calculateGradients({{"hidden", three}}, {"hidden"}).at("hidden").item() == 2);
  CHECK(m.sd.compile({"hidden", "gain", "v"}, {loss})
            .run({three, NDArray::scalarOf(4.0), NDArray::scalarOf(0.5)})[0]
            .item() == 6);
  CHECK_ERROR(TypeError, loss.eval({{"hidden", NDArray::ones({1, 1})}}), "'hidden'");

  const Trainer trainer = m.sd.trainer("t", {Sgd(0.125)});
  trainer.step({{"hidden", three}});
  CHECK(v.getArr().item() == 0.25);
  CHECK(m.w.getArr() == NDArray::of<double>({{2}, {3}}));
  trainer.step({{"x", kRow}});
  CHECK(m.w.getArr().getScalar({0, 0}) == 2 - 0.125 * 0.25);
  CHECK_ERROR(ValueError, trainer.step({{"x", kRow}, {v, NDArray::scalarOf(1.0)}}), "'v'",
              "being trained");
}

TEST_CASE("A value that shapes were inferred from, or that lies in a branch, cannot be fed") {
  const SameDiff sd;
  const SDVariable sizes = sd.constant("sizes", NDArray::vectorOf<int64_t>({2, 3}));
  const SDVariable mean = sd.mean(sd.reshape(sd.var(NDArray::ones({6})), sizes), 0);
  CHECK_ERROR(ValueError, mean.eval({{sizes, NDArray::vectorOf<int64_t>({3, 2})}}), "inferred");
  SDVariable inner;
  const SDVariable chosen =
      sd.ifCond(sd.sum(mean) < 0, [&] { return inner = mean * 2; }, [&] { return mean; });
  CHECK_ERROR(ValueError, chosen.eval({{inner, NDArray::ones({3})}}), "in a branch");
}

TEST_CASE("A value tells its call, that call's inputs, and its readers") {
  const SmallModel m;
  const SameDiff& sd = m.sd;
  const SDVariable norm = sd.nn().softmax("norm", m.hidden);
  const SDVariable many = sd.concat("many", 0, {m.y, norm, m.y, m.y, m.y, m.y, m.y, m.hidden});
  const SDVariable looped =
      sd.vmap({m.x}, [&](const Vars& v) { return sd.sum(v[0]) * m.w; })[0].rename("looped");
  const SDVariable slope = sd.gradients(m.y, {m.w})[0].rename("slope");
  const SameDiff loaded = reloaded(sd);
  for (const SameDiff* each : {&sd, &loaded}) {
    const auto at = [&](const char* name) { return each->getVariable(name); };
    CHECK(at("norm").opName() == "softmax");
    CHECK(at("slope").opName() == "gradients");
    CHECK(at("w").opName().empty());
    CHECK(at("w").inputs().empty());
    CHECK(namesOf(at("hidden").inputs()) == NameTexts{"x", "w"});
    CHECK(at("many").inputs().size() == 8);
    CHECK(namesOf(at("looped").inputs()) == NameTexts{"x", "w"});
    CHECK(namesOf(at("hidden").readers()) == NameTexts{"y", "norm", "many"});
    CHECK(namesOf(at("w").readers()) == NameTexts{"hidden", "looped", "slope"});
  }
}

TEST_CASE("vjp takes its cotangents as given, even if they depend on the inputs") {
  const SameDiff sd;
  const SDVariable x = sd.var("x", NDArray::vectorOf({1.0, -2.0}));
  const SDVariable y = x * x * x;
  // 3 x^2 * y + 2 * x
  const SDVariable pulled = sd.vjp({y, 2 * x}, {x}, {y, x})[0];
  CHECK(pulled.eval() == NDArray::vectorOf({5.0, -100.0}));
  checkGradient(pulled, {x});
  CHECK_ERROR(ValueError, sd.vjp({y}, {x}, {x, x}), "vjp", "2 cotangents for 1");
  CHECK_ERROR(ShapeError, sd.vjp({y}, {x}, {sd.sum("total", x)}), "'total'");
}

}  // namespace tapeless
