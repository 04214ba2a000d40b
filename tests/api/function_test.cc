#include <array>

#include "tapeless/ops/primitive.h"
#include "tests/support/checks.h"

namespace tapeless {
namespace {

/// y = x w, with w = [[1], [2]].
struct Projection {
  SameDiff sd;
  SDVariable x = sd.placeHolder("x", DataType::FLOAT, {-1, 2});
  SDVariable w = sd.var("w", NDArray::of<float>({{1}, {2}}));
  SDVariable y = sd.mmul("y", x, w);
  NDArray row = NDArray::of<float>({{10, 100}});
};

}  // namespace

TEST_CASE_METHOD(Projection, "a Function works on the caller's memory, at any shape and layout") {
  Function f = sd.compile({x}, {y});
  std::array<float, 4> input = {1, 2, 3, 4};
  std::array<float, 4> output{};
  const NDArray in = NDArray::wrap({2, 2}, DataBuffer::wrap(std::span<float>(input)));
  const NDArray out = NDArray::wrap({4, 1}, DataBuffer::wrap(std::span<float>(output)));
  f.run({in}, {out.slice({indices::odd()})});
  f.run({in.slice({indices::sliceTo(1), indices::flip()})}, {out.slice({indices::sliceTo(1)})});
  CHECK(output == std::array<float, 4>{4, 5, 0, 11});
}

TEST_CASE_METHOD(Projection, "a Function keeps its weights until it is refreshed") {
  Function f = sd.compile({x}, {y});
  w.setArray(NDArray::of<float>({{3}, {4}}));
  Function twin = f.clone();
  CHECK(f.run({row})[0].item() == 210);
  f.refresh();
  CHECK(f.run({row})[0].item() == 430);
  CHECK(twin.run({row})[0].item() == 210);
  w.convertToConstant().setArray(NDArray::of<float>({{5}, {6}}));
  f.refresh();
  CHECK(f.run({row})[0].item() == 650);
}

TEST_CASE_METHOD(Projection, "a Function refuses arrays that do not suit it") {
  Function f = sd.compile({x}, {y});
  const NDArray out = NDArray::zeros({1, 1});
  CHECK_ERROR(ValueError, f.run({row, row}, {out}), "1 inputs, not 2");
  CHECK_ERROR(ShapeError, f.run({NDArray::ones({1, 3})}, {out}), "'x'", "[1, 3]");
  CHECK_ERROR(ShapeError, f.run({row}, {NDArray::zeros({2, 1})}), "'y' float32[1, 1]", "[2, 1]");
  CHECK_ERROR(TypeError, f.run({row}, {out.castTo(DataType::DOUBLE)}), "'y'", "float64");
  CHECK_ERROR(ReadOnlyError, f.run({row}, {out.asReadOnly()}), "'y'");
  CHECK_ERROR(ValueError, f.run({row}, {row.slice({indices::all(), indices::sliceTo(1)})}),
              "overlaps");
  CHECK_ERROR(ValueError, sd.compile({}, {y}), "'x'", "not among the inputs");
  CHECK_ERROR(ValueError, sd.compile({x, x}, {y}), "'x'", "once");
  CHECK_ERROR(ShapeError, sd.compile({x}, {y}, {.shapes = {{1, 3}}}), "'x'", "[1, 3]");
}

TEST_CASE("a Function's random numbers are the graph's, through setSeed, refresh and a file") {
  const SameDiff sd(Seed{7});
  const SDVariable noise = sd.random().normal("noise", 0, 1, DataType::DOUBLE, {3});
  const std::array<NDArray, 3> expected = {noise.eval(), noise.eval(), noise.eval()};
  Function f = sd.compile({}, {noise}, {.realtime = GENERATE(true, false)});
  sd.setSeed(7);
  CHECK(f.run({})[0] == expected[0]);
  sd.var(DataType::FLOAT, {}).convertToConstant();
  f.refresh();
  CHECK(f.run({})[0] == expected[1]);
  CHECK(reloaded(sd).compile({}, {"noise"}).run({})[0] == expected[2]);
  CHECK(f.run({})[0] == expected[2]);
}

TEST_CASE("a clone's random numbers follow the seed, whatever else runs") {
  const SameDiff sd(Seed{7});
  Function f = sd.compile({}, {sd.random().normal(0, 1, DataType::DOUBLE, {3})});
  Function twin = f.clone();
  const NDArray first = twin.run({})[0];
  CHECK(first != f.clone().run({})[0]);
  sd.setSeed(8);
  CHECK(twin.run({})[0] != first);
  sd.setSeed(7);
  f.run({});
  CHECK(twin.run({})[0] == first);
}

TEST_CASE("a Function that is compiled after setOptimize(false) runs node by node") {
  /// Negates a float32 scalar, and has a wrong rule that only the optimiser uses.
  struct Misleading {
    static std::string_view name() { return "misleading"; }
    static TensorType infer(const InferContext& c) { return c.input(0); }
    static Rewrite::Result simplify(const Rewrite& r) { return r.input(0); }
    static Kernel bind(const BindContext& /*c*/) {
      return {.run = [](const KernelArgs& args) { *args.out<float>() = -*args.in<float>(0); }};
    }
  };
  const SameDiff sd;
  const SDVariable x = sd.placeHolder("x", DataType::FLOAT, {});
  const SDVariable y = addNode(Misleading{}, {x}) * 2;
  const NDArray one = NDArray::scalarOf(1.0F);
  CHECK(sd.compile({x}, {y}).run({one})[0].item() == 2);
  sd.setOptimize(false);
  Function f = sd.compile({x}, {y});
  const NDArray out = NDArray::zeros({});
  f.clone().run({one}, {out});
  CHECK(out.item() == -2);
  CHECK_ERROR(ShapeError, f.run({one}, {NDArray::zeros({2})}), "output");
  CHECK_ERROR(ValueError, sd.compile({x}, {y}, {.realtime = true}), "setOptimize(false)");
}

}  // namespace tapeless
