// That the harness notices each kind of mistake.

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "tapeless/ops/operators.h"
#include "tests/ops/harness/checks.h"

namespace tapeless::testing {
namespace {

using Catch::Matchers::ContainsSubstring;

Case squares() {
  return {.dtype = DataType::DOUBLE,
          .inputs = {{.array = NDArray::vectorOf({0.0, -1.5}), .followsDtype = true}},
          .outputs = {NDArray::vectorOf({0.0, 2.25})}};
}

TEST_CASE("The harness passes a right entry, and says what is wrong with others", "[harness]") {
  CHECK_NOTHROW(checkCase(ENTRY("math.mul", x * x), squares()));

  const std::vector<std::pair<Entry, std::string>> mistakes = {
      {ENTRY("math.mul", x * x * (1 + 1e-14)), "element 1"},
      {ENTRY("math.mul", -(0 - x * x)), "element 0"},
      {ENTRY("math.mul", sd.castTo(x * x, DataType::FLOAT)), "got float32[2]"},
      {ENTRY("math.mul", sd.expandDims(x * x, 0)), "got float64[1, 2]"},
      {ENTRY("math.mul", Vars{x * x, x}), "2 results"},
      {ENTRY("math.square", x * x), "does not call square"},
      {ENTRY("math.mul", x * x * (x.getShape()[0] == 2 ? 1 : 2)), "with unknown sizes"},
      {ENTRY("math.mul", x * x * (x.isConstant() ? 2 : 1)), "with constants"},
      {ENTRY("math.mul", x * sd.stopGradient(x)), "first derivatives"},
      {ENTRY("math.mul", x * sd.stopGradient(x) * 2 - sd.stopGradient(x * x)),
       "second derivatives"},
  };
  for (const auto& [entry, complaint] : mistakes) {
    CHECK_THROWS_WITH(checkCase(entry, squares()), ContainsSubstring(complaint));
  }
}

TEST_CASE("The harness holds an entry to the gradients that its case gives", "[harness]") {
  Case given = squares();
  given.gradients = {NDArray::vectorOf({0.0, -3.0})};
  CHECK_NOTHROW(checkCase(ENTRY("math.mul", x * x), given));
  CHECK_THROWS_WITH(checkCase(ENTRY("math.mul", x * sd.stopGradient(x)), given),
                    ContainsSubstring("gradient 0"));
}

TEST_CASE("The harness holds narrow gradients to those in float64", "[harness]") {
  for (const DataType dtype : {DataType::FLOAT, DataType::HALF, DataType::BFLOAT16}) {
    Case narrow = squares();
    narrow.dtype = dtype;
    narrow.inputs[0].array = narrow.inputs[0].array.castTo(dtype);
    narrow.outputs[0] = narrow.outputs[0].castTo(dtype);
    CHECK_NOTHROW(checkCase(ENTRY("math.mul", x * x), narrow));
    CHECK_THROWS_WITH(
        checkCase(
            ENTRY("math.mul", x * (x.dataType() == DataType::DOUBLE ? x : sd.stopGradient(x))),
            narrow),
        ContainsSubstring("gradient 0"));
  }
}

TEST_CASE("The harness insists on an error's class and words", "[harness]") {
  Case failing = squares();
  failing.errorClass = "ShapeError";
  failing.errorFragments = {"axis 1"};
  CHECK_NOTHROW(checkCase(ENTRY("sum", sd.sum(x, 1)), failing));
  CHECK_THROWS_WITH(checkCase(ENTRY("sum", sd.sum(x, 0)), failing),
                    ContainsSubstring("throws no ShapeError"));
  CHECK_THROWS_WITH(checkCase(ENTRY("sum", sd.sum(x, 2)), failing), ContainsSubstring("not in"));
  CHECK_THROWS_WITH(checkCase(ENTRY("sum", sd.sum(x > 0)), failing),
                    ContainsSubstring("this is no ShapeError"));

  CHECK_NOTHROW(checkRejected(ENTRY("math.exp", exp(x)), squares(), DataType::INT32));
  CHECK_THROWS_WITH(checkRejected(ENTRY("math.abs", abs(x)), squares(), DataType::INT32),
                    ContainsSubstring("throws no TypeError"));
  CHECK_THROWS_WITH(checkRejected(ENTRY("math.exp", exp(-x)), squares(), DataType::INT32),
                    ContainsSubstring("names no variable"));
}

}  // namespace
}  // namespace tapeless::testing
