// Which dtype an op's kernel is bound to when its inputs are of a half type.

#include <algorithm>
#include <string_view>
#include <vector>

#include <catch2/generators/catch_generators.hpp>

#include "tapeless/ops/primitive.h"
#include "tests/support/checks.h"

namespace tapeless {
namespace {

/// Gives its input, and the bytes that its kernel saw in an element of that.
struct WidthProbe {
  static constexpr std::string_view kName = "width_probe";
  static constexpr size_t kInputs = 1;
  bool hasHalfKernel = false;

  OpTraits traits() const { return {.widensHalvesBy = hasHalfKernel ? nullptr : castOp}; }
  static std::vector<TensorType> infer(const InferContext& c) {
    return {c.input(0), {DataType::INT64, {}}};
  }
  static Kernel bind(const BindContext& c) {
    const auto width = static_cast<int64_t>(sizeOf(c.input(0).dtype));
    return {.run = [width, size = c.input(0).shape.size()](const KernelArgs& args) {
      std::copy_n(args.in(0), size * width, args.out(0));
      *args.out<int64_t>(1) = width;
    }};
  }
};

}  // namespace

TEST_CASE("half types are widened for an op that asks for it, and for no other") {
  const bool hasHalfKernel = GENERATE(false, true);
  const bool optimize = GENERATE(false, true);
  const DataType dtype = GENERATE(DataType::HALF, DataType::BFLOAT16);
  CAPTURE(hasHalfKernel, optimize, dtype);
  SameDiff sd;
  sd.setOptimize(optimize);
  const NDArray values = NDArray::vectorOf({1.5, -0.25}).castTo(dtype);
  const Vars results = addNodeOutputs(WidthProbe{hasHalfKernel}, {sd.var("x", values)});
  CHECK(results[0].eval().dataType() == dtype);
  CHECK(results[0].eval() == values);
  CHECK(results[1].eval().item<int64_t>() == (hasHalfKernel ? 2 : 4));
}

}  // namespace tapeless
