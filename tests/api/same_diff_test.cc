#include <cmath>

#include "tests/support/checks.h"

namespace tapeless {

using Texts = std::vector<std::string>;

TEST_CASE("a bad feed is refused with the placeholder and the cause") {
  const SameDiff sd = eachWayToRun();
  const SDVariable x = sd.placeHolder("x", DataType::FLOAT, {-1, 3});
  const SDVariable z = sd.placeHolder("z", DataType::FLOAT, {-1, 3});
  const SDVariable y = sd.math().add("y", x, z);
  const NDArray good = NDArray::ones({2, 3});
  CHECK_ERROR(ValueError, y.eval({{x, good}}), "no feed", "'z' float32[?, 3]");
  CHECK_ERROR(ShapeError, y.eval({{x, good}, {z, NDArray::ones({2, 4})}}), "'z' float32[?, 3]",
              "[2, 4]");
  CHECK_ERROR(RankError, y.eval({{x, good}, {z, NDArray::ones({3})}}), "'z'", "ranks differ");
  CHECK_ERROR(TypeError, y.eval({{x, good}, {z, good.castTo(DataType::DOUBLE)}}), "'z'", "float64",
              "castTo");
  CHECK_ERROR(ValueError, y.eval({{x, good}, {"x", good}}), "two feeds", "'x'");
  CHECK_ERROR(ShapeError, y.eval({{x, good}, {z, NDArray::ones({5, 3})}}), "add 'y'",
              "'x' float32[2, 3]", "'z' float32[5, 3]");
}

TEST_CASE("a shape mismatch is found while building, and leaves nothing behind") {
  const SameDiff sd;
  const SDVariable hidden = sd.placeHolder("hidden", DataType::FLOAT, {-1, 128});
  const SDVariable w = sd.var("w", DataType::FLOAT, {10, 128});
  CHECK_ERROR(ShapeError, sd.mmul("logits", hidden, w),
              "mmul 'logits': 'hidden' float32[?, 128] has 128 columns but 'w' float32[10, 128] "
              "has 10 rows");
  CHECK(sd.variables().size() == 2);
  CHECK(sd.mmul("logits", hidden, w, false, true, false).getShape() == Shape{-1, 10});
  CHECK_ERROR(TypeError, hidden + sd.constant("two", 2.0), "add", "'two' float64[]", "castTo");
}

TEST_CASE("an unknown name is refused, with the closest one") {
  const SameDiff sd;
  sd.var("logits", NDArray::zeros({1}));
  CHECK_ERROR(ValueError, sd.output({}, {"logit"}), "no variable named 'logit'", "mean 'logits'?");
  CHECK_ERROR(ValueError, sd.output({{"images", NDArray()}}, {"logits"}),
              "no variable named 'images'");
  CHECK_ERROR(ValueError, sd.output({}, {"logits"}).at("other"), "'other'", "asked for");
}

TEST_CASE("names are unique, valid and scoped") {
  const SameDiff sd;
  const SDVariable x = sd.constant("x", 1.0F);
  CHECK_ERROR(ValueError, sd.math().neg("x", x), "'x' is taken");
  CHECK_ERROR(ValueError, x.rename(""), "empty");
  // A stray byte, a cut letter, an overlong one, a surrogate, and one beyond Unicode.
  for (const char* name : {"\xff", "a\xe2\x82", "\xc0\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80"}) {
    CHECK_ERROR(ValueError, x.rename(name), "UTF-8");
  }
  {
    const NameScope outer = sd.withNameScope("a");
    const NameScope inner = sd.withNameScope("b");
    CHECK(sd.math().neg("x", x).name() == "a/b/x");
    CHECK((x + x).name() == "a/b/add:1");
  }
  CHECK(sd.castTo(x, DataType::FLOAT).rename("same").name() == "same");
  CHECK(x.name() == "x");
  CHECK(sd.getVariablesInScope("a").size() == 2);
  CHECK(sd.outputs() == Texts{"a/b/x", "a/b/add:1", "same"});
}

TEST_CASE("a variable keeps its graph alive, and belongs to no other") {
  const SDVariable x = SameDiff().constant("x", 2.0F);
  CHECK((x * x).eval().item() == 4);
  const SameDiff other;
  CHECK_ERROR(ValueError, other.constant(1.0F) + x, "'x'", "another graph");
  CHECK_ERROR(ValueError, other.output({}, {x}), "another graph");
  CHECK_ERROR(ValueError, x + SDVariable(), "refers to nothing");
}

TEST_CASE("a constant can change, unless shapes were inferred from it") {
  const SameDiff sd;
  const SDVariable c = sd.constant("c", NDArray::ones({6}));
  const SDVariable shape = sd.constant("shape", NDArray::vectorOf<int64_t>({2, 3}));
  const SDVariable y = sd.sum(sd.reshape(c, shape));
  CHECK(y.eval().item() == 6);
  c.setArray(NDArray::full({6}, 2.0F));
  CHECK(y.eval().item() == 12);
  CHECK_ERROR(ValueError, shape.setArray(NDArray::vectorOf<int64_t>({3, 2})), "'shape'",
              "placeholder");
  CHECK(shape.getArr() == NDArray::vectorOf<int64_t>({2, 3}));
  CHECK_ERROR(ShapeError, c.setArray(NDArray::ones({5})), "'c' float32[6]", "[5]");
}

TEST_CASE("copyVariables blends weights, and dup shares none") {
  const SameDiff sd;
  const SDVariable a = sd.var("a", NDArray::scalarOf(8.0F));
  const SDVariable b = sd.var("b", NDArray::scalarOf(0.0F));
  const SameDiff copy = sd.dup();
  sd.copyVariables({a}, {b}, 0.25);
  CHECK(b.getArr().item() == 2);
  sd.copyVariables({a, b}, {b, a});
  CHECK(a.getArr().item() == 2);
  CHECK(b.getArr().item() == 8);
  CHECK(copy.getArrForVarName("b").item() == 0);
}

TEST_CASE("first weights have the stated spread, and follow the seed") {
  const auto draw = [](const WeightInit& init, uint64_t seed) {
    return SameDiff(Seed{seed}).var(init, DataType::DOUBLE, {2, 100, 300}).getArr();
  };
  const auto [init, variance] = GENERATE(table<WeightInit, double>({
      {WeightInit::Xavier, 2.0 / 800},
      {WeightInit::Relu, 2.0 / 200},
      {WeightInit::VarScalingNormalFanOut, 1.0 / 600},
      {WeightInit::Uniform, 1.0 / 200 / 3},
      {WeightInit::XavierUniform, 6.0 / 800 / 3},
      {WeightInit::SigmoidUniform, 16 * 6.0 / 800 / 3},
  }));
  const NDArray weights = draw(init, 1);
  double sum = 0;
  double squares = 0;
  for (const double w : weights.data<double>()) {
    sum += w;
    squares += w * w;
  }
  CHECK(std::abs(sum / 60000) < 4 * std::sqrt(variance / 60000));
  CHECK(std::abs(squares / 60000 / variance - 1) < 0.025);
  CHECK(weights == draw(init, 1));
  CHECK(weights != draw(init, 2));
}

TEST_CASE("the summary lists each named value, and counts the parameters") {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder("x", DataType::FLOAT, {-1, 3});
  sd.mmul("y", x, sd.var("w", DataType::FLOAT, {3, 2})).markAsLoss();
  CHECK(sd.summary() ==
        "name  type           source\n"
        "x     float32[?, 3]  placeholder\n"
        "w     float32[3, 2]  variable\n"
        "y     float32[?, 2]  mmul(x, w), a loss\n"
        "6 trainable parameters\n");
  const SDVariable gain = sd.var(NDArray::ones({3}));
  sd.nn().batchNormLayer(x, gain, gain, 1);  // Its running statistics are not trained.
  CHECK(sd.summary().ends_with("\n9 trainable parameters\n"));
}

}  // namespace tapeless
