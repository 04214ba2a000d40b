#include "tests/support/checks.h"

namespace tapeless {
namespace {

/// loss = sum(z) for z = h^2 and h = 2 x.
struct Chain {
  SameDiff sd;
  SDVariable x = sd.var("x", NDArray::vectorOf({1.0, 3.0}));
  SDVariable h = sd.math().mul("h", x, 2);
  SDVariable z = sd.math().square("z", h);
  SDVariable loss = sd.sum("loss", z);
};

std::string savedBytes(const SameDiff& sd) {
  std::stringstream bytes;
  sd.save(bytes);
  return bytes.str();
}

}  // namespace

TEST_CASE(
    "After replace, handles, runs, files and trainers see the edit, and a Function does not") {
  const Chain c;
  c.loss.markAsLoss();
  Function before = c.sd.compile({}, {c.loss});
  const Trainer trainer = c.sd.trainer("t", {Sgd(0)});
  CHECK(trainer.step({}).loss == 40);
  const SDVariable a = c.sd.var("a", NDArray::scalarOf(0.5));
  c.sd.replace(c.h, (c.h + c.h * a).rename("adapted"));

  CHECK(c.loss.eval().item() == 90);
  CHECK(c.h.name() == "h");
  CHECK(c.h.eval() == NDArray::vectorOf({2.0, 6.0}));
  CHECK(c.z.inputs().at(0).name() == "adapted");
  CHECK(c.sd.getVariable("adapted").readers().at(0).isSameAs(c.z));
  CHECK(c.sd.outputs() == std::vector<std::string>{"loss"});
  CHECK(reloaded(c.sd).outputSingle({}, "loss").item() == 90);
  CHECK(before.run({})[0].item() == 40);
  // The variable is newer than the values that read it.
  CHECK(c.sd.gradients(c.loss, {a})[0].eval().item() == 120);
  CHECK(c.sd.jacobian(c.z, a).eval() == NDArray::vectorOf({12.0, 108.0}));
  trainer.setLearningRate(1.0 / 240);
  CHECK(trainer.step({}).loss == 90);
  CHECK(a.getArr().item() == 0);
  before.refresh();
  CHECK(before.run({})[0] == c.loss.eval());
}

TEST_CASE("An edited graph can be edited again, converted, quantised, drawn and exported") {
  const SameDiff sd;
  const SDVariable x = sd.constant("x", NDArray::ones({1, 32}));
  const SDVariable h = sd.mmul("h", x, sd.var("w", NDArray::ones({32, 2})));
  const SDVariable y = sd.sum("y", h);
  const SDVariable first = h + sd.mmul(x, sd.var("v", NDArray::ones({32, 2})));
  sd.replace(h, first);
  sd.replace(first, 3 * first);
  sd.replace(x, x / 2);
  CHECK(y.eval().item() == 192);
  CHECK_CLOSE(sd.quantize().outputSingle({}, "y"), y.eval(), 1e-6);
  CHECK(sd.toDot().find("\"v") != std::string::npos);
  std::stringstream onnx;
  sd.exportOnnx(onnx);
  CHECK(SameDiff::importOnnx(onnx).outputSingle({}, "y") == y.eval());
  sd.convertDataTypes({{"w", DataType::DOUBLE}, {"v", DataType::DOUBLE}});
  CHECK(y.eval() == NDArray::scalarOf(192.0));
}

TEST_CASE("The lists of losses and outputs count as readers") {
  const Chain c;
  c.loss.markAsLoss();
  c.sd.setOutputs({c.loss});
  const Trainer trainer = c.sd.trainer("t", {.updater = Sgd(0), .losses = {c.loss}});
  c.sd.replace(c.loss, (c.loss + 1).rename("more"));
  CHECK(c.sd.getLossVariables() == std::vector<std::string>{"more"});
  CHECK(c.sd.outputs() == std::vector<std::string>{"more"});
  CHECK(trainer.step({}).loss == 41);
}

TEST_CASE("An edit reaches into branches and loops, and can be made in a branch") {
  const Chain c;
  const SameDiff& sd = c.sd;
  const SDVariable flag = sd.placeHolder("flag", DataType::BOOL, {});
  SDVariable inner;
  const SDVariable chosen =
      sd.ifCond(flag, [&] { return -(inner = c.h + 1); }, [&] { return c.h; });
  const SDVariable looped = sd.vmap({c.x}, [&](const Vars& v) { return sd.sum(v[0] * c.h); })[0];
  const auto when = [&](bool side) { return chosen.eval({{flag, NDArray::scalarOf(side)}}); };
  sd.replace(c.h, 10 * c.h);
  CHECK(looped.eval() == NDArray::vectorOf({80.0, 240.0}));
  CHECK(when(true) == NDArray::vectorOf({-21.0, -61.0}));
  CHECK_ERROR(ValueError, sd.replace(c.z, inner), "in a branch");
  sd.replace(inner, c.x);
  CHECK(when(true) == NDArray::vectorOf({-1.0, -3.0}));
  CHECK(when(false) == NDArray::vectorOf({20.0, 60.0}));
}

TEST_CASE("A bad edit throws, and changes nothing") {
  const Chain c;
  const SameDiff& sd = c.sd;
  const SDVariable open = sd.placeHolder("open", DataType::DOUBLE, {-1});
  sd.math().add("sum", open, c.x);
  const SDVariable three = sd.var("three", DataType::DOUBLE, {3});
  const SDVariable fromThree = exp(three) + 1;
  const SDVariable floats = sd.var("floats", DataType::FLOAT, {2});
  const SDVariable later = (c.h + c.z).rename("later");
  const SDVariable zeros = sd.var("zeros", DataType::DOUBLE, {2});
  const std::string before = savedBytes(sd);

  CHECK_ERROR(ShapeError, sd.replace(c.h, three), "replace", "'three'", "'h'");
  CHECK_ERROR(TypeError, sd.replace(c.h, floats), "'floats'", "'h'");
  CHECK_ERROR(ShapeError, sd.replace(open, three), "add 'sum'");
  CHECK_ERROR(ValueError, sd.replace(c.h, later), "cycle", "'z'");
  CHECK_ERROR(ValueError, sd.replace(three, fromThree), "cycle");
  CHECK_ERROR(ValueError, sd.replace(later, zeros), "nothing reads 'later'");
  CHECK_ERROR(ValueError, sd.vmap({c.x}, [&](const Vars& v) { return sd.replace(c.h, zeros), v; }),
              "inside a body");
  CHECK(savedBytes(sd) == before);
  CHECK(c.loss.eval().item() == 40);
}

TEST_CASE("A derivative from before an edit is never used as if it were right") {
  const Chain c;
  const SDVariable slope = c.sd.gradients(c.loss, {c.x})[0].rename("slope");
  const SDVariable ofLater = c.sd.gradients(c.loss, {c.z})[0];
  if (GENERATE(false, true)) {
    c.sd.sum(slope);
    CHECK_ERROR(ValueError, c.sd.replace(c.h, 3 * c.h), "the derivative 'slope'");
    CHECK(slope.eval() == NDArray::vectorOf({8.0, 24.0}));
  } else {
    c.sd.replace(c.h, 3 * c.h);
    CHECK_ERROR(ValueError, slope.eval(), "'slope'", "before an edit");
    CHECK(c.sd.gradients(c.loss, {c.x})[0].eval() == NDArray::vectorOf({72.0, 216.0}));
  }
  CHECK(ofLater.eval() == NDArray::vectorOf({1.0, 1.0}));
}

}  // namespace tapeless
