#include <cmath>

#include "tests/support/checks.h"
#include "tests/support/temporary_folder.h"

namespace tapeless {

TEST_CASE("freeze makes every variable a constant, in a copy or in place") {
  const SameDiff sd;
  const SDVariable w = sd.var("w", NDArray::scalarOf(3.0));
  const SDVariable y = (w * w).rename("y");
  const SameDiff copy = sd.freeze(false);
  CHECK(copy.trainableVariables().empty());
  w.setArray(NDArray::scalarOf(4.0));
  CHECK(copy.outputSingle({}, "y").item() == 9);
  CHECK_FALSE(w.isConstant());

  CHECK(sd.freeze(true).outputSingle({}, y).item() == 16);
  CHECK(w.isConstant());
}

TEST_CASE("A list is converted whole or not at all") {
  const SameDiff sd;
  const SDVariable a = sd.var("a", NDArray::ones({2}));
  const SDVariable count = sd.constant("count", int64_t{2});
  CHECK_ERROR(ValueError, sd.convertToConstants({a, (a + 1).rename("sum")}), "'sum'");
  CHECK_FALSE(a.isConstant());
  sd.convertToConstants({a, count});
  CHECK_ERROR(TypeError, sd.convertToVariables({a, count}), "'count'");
  CHECK(a.isConstant());
  sd.convertToVariables({"a"});
  CHECK_FALSE(a.isConstant());
}

TEST_CASE("convertDataTypes gives the graph that building in the new dtype would have") {
  const auto build = [](const SameDiff& sd, DataType dtype) {
    const SDVariable pixels = sd.placeHolder("pixels", DataType::UINT8, {-1, 2, 3});
    const SDVariable scale = sd.placeHolder("scale", dtype, {});
    const SDVariable wx = sd.var("wx", normalArray({3, 6}, 1, DataType::FLOAT).castTo(dtype));
    const SDVariable wh = sd.var("wh", normalArray({2, 6}, 2, DataType::FLOAT).castTo(dtype));
    const SDVariable states = sd.rnn().gru(pixels.castTo(dtype) * scale / 256, {}, wx, wh, {});
    const SDVariable y =
        sd.ifCond(scale > 0, [&] { return sd.math().asinh(states).mean(); }, [&] { return scale; });
    return sd.gradients(y, {wh})[0].rename("slope");
  };
  const auto [from, to] = GENERATE(std::pair{DataType::FLOAT, DataType::DOUBLE},
                                   std::pair{DataType::DOUBLE, DataType::FLOAT});
  const SameDiff sd;
  const SDVariable slope = build(sd, from);
  const SDVariable apart = sd.var(from, {});
  Feeds feeds = {{"pixels", NDArray::full({4, 2, 3}, DataType::UINT8, 90)},
                 {"scale", NDArray::ones({}, from)}};
  slope.eval(feeds);

  sd.convertDataTypes({{"scale", to}, {"wx", to}, {"wh", to}});
  feeds.set("scale", NDArray::ones({}, to));
  const NDArray expected = build(SameDiff(), to).eval(feeds);
  const double tolerance = to == DataType::FLOAT ? 1e-6 : 1e-14;
  CHECK(slope.dataType() == to);
  CHECK(apart.dataType() == from);
  CHECK_CLOSE(slope.eval(feeds), expected, tolerance);
  CHECK_CLOSE(reloaded(sd).outputSingle(feeds, "slope"), expected, tolerance);
}

TEST_CASE("A conversion of dtypes that fails changes nothing") {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder("x", DataType::FLOAT, {});
  const SDVariable w = sd.var("w", NDArray::scalarOf(2.0F));
  const SDVariable y = (x * w).rename("y").markAsLoss();
  const Feeds feeds = {{x, NDArray::scalarOf(3.0F)}};
  constexpr DataType kWide = DataType::DOUBLE;
  CHECK_ERROR(TypeError, sd.convertDataTypes({{x, kWide}}), "convertDataTypes", "'w'", "'x'");
  CHECK_ERROR(TypeError, sd.convertDataTypes({{x, kWide}, {w, DataType::FLOAT}}), "'w'");
  CHECK_ERROR(TypeError, sd.convertDataTypes({{x, DataType::HALF}}), "float16");
  CHECK_ERROR(ValueError, sd.convertDataTypes({{y, kWide}}), "'y'");
  CHECK(y.eval(feeds) == NDArray::scalarOf(6.0F));
  sd.trainer("t", {.updater = Adam()}).step(feeds);
  CHECK_ERROR(ValueError, sd.convertDataTypes({{x, kWide}, {w, kWide}}), "trainer 't'", "'w'");
  CHECK(w.dataType() == DataType::FLOAT);
}

TEST_CASE("a weight is given no number that its dtype cannot hold") {
  const TemporaryFolder folder;
  const SameDiff sd;
  const auto [dtype, size] = GENERATE(table<DataType, double>(
      {{DataType::HALF, 1e5}, {DataType::BFLOAT16, 3.4e38}, {DataType::FLOAT, -1e39}}));
  const SDVariable w = sd.var("w", dtype, {2});
  saveArrays(folder.path() / "w.npz", {{"w", NDArray::vectorOf<double>({-INFINITY, size})}});
  CHECK_ERROR(ValueError, sd.loadWeights(folder.path() / "w.npz"), "'w'", "cannot hold");
  CHECK(w.getArr() == NDArray::zeros({2}, dtype));
  saveArrays(folder.path() / "w.npz", {{"w", NDArray::vectorOf<double>({-INFINITY, 2})}});
  sd.loadWeights(folder.path() / "w.npz");
  CHECK(w.getArr() == NDArray::vectorOf<double>({-INFINITY, 2}).castTo(dtype));

  const SDVariable wide = sd.var("wide", NDArray::scalarOf(1e39));
  CHECK_ERROR(ValueError, sd.convertDataTypes({{wide, DataType::FLOAT}}), "'wide'", "float32");
  CHECK(wide.getArr().item() == 1e39);
}

TEST_CASE("loadWeights advises a partial load only where most would be set") {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / "w.npz";
  const SameDiff sd;
  const Dense layer(sd, "fc", 4, 3);
  const auto refusal = [&](const NamedArrays& arrays) {
    saveArrays(path, arrays);
    try {
      sd.loadWeights(path);
    } catch (const ValueError& error) {
      return std::string(error.what());
    }
    return std::string();
  };
  const std::string misnamed =
      refusal({{"fc/weight", layer.w.getArr()}, {"fc/b", layer.b.getArr()}});
  CHECK_ERROR(ValueError, sd.loadWeights(path), "'fc/w'", "12 of the graph's 15", "'fc/weight'");
  CHECK(misnamed.find("partial") == std::string::npos);
  CHECK(refusal({{"fc/w", layer.w.getArr()}}).find("partial") != std::string::npos);
}

}  // namespace tapeless
