#include <cmath>
#include <sstream>

#include <tapeless/ops/primitive.h>

#include "tests/support/checks.h"

namespace tapeless {
namespace {

/// x to the power `exponent`, for float64, with a kernel of its own.
struct WholePower {
  static constexpr std::string_view kName = "test.whole_power";
  static constexpr size_t kInputs = 1;
  int64_t exponent = 0;

  void fields(FieldVisitor& v) { v("exponent", exponent); }
  static TensorType infer(const InferContext& c) {
    if (c.dataType(0) != DataType::DOUBLE) throw TypeError(c.describe(0), " must be float64");
    return c.input(0);
  }
  Kernel bind(const BindContext& c) const {
    const auto run = [size = c.output().shape.size(), times = exponent](const KernelArgs& args) {
      for (int64_t i = 0; i < size; ++i) {
        args.out<double>()[i] = std::pow(args.in<double>(0)[i], times);
      }
    };
    return {.run = run, .allocates = exponent == 99};
  }
  void gradient(GradContext& g) const {
    g.set(0, g.dy() * exponent * addNode(WholePower{exponent - 1}, {g.input(0)}));
  }
};

struct Unregistered : WholePower {
  static constexpr std::string_view kName = "test.unregistered";
};

/// Adds a number that `fields` does not list.
struct AddHidden {
  static constexpr std::string_view kName = "test.add_hidden";
  double hidden = 0;

  static TensorType infer(const InferContext& c) { return c.input(0); }
  Kernel bind(const BindContext& /*c*/) const {
    return {.run = [by = hidden](const KernelArgs& args) {
      *args.out<double>() = *args.in<double>(0) + by;
    }};
  }
};

/// Adds a number that lies outside the graph.
struct AddReading {
  static constexpr std::string_view kName = "test.add_reading";
  const double* sensor = nullptr;

  static TensorType infer(const InferContext& c) { return c.input(0); }
  Kernel bind(const BindContext& /*c*/) const {
    return {.run = [from = sensor](const KernelArgs& args) {
      *args.out<double>() = *args.in<double>(0) + *from;
    }};
  }
};

}  // namespace

TEST_CASE("a user's op runs on every call, even if it reads only weights") {
  double sensor = 0;
  const SameDiff sd;
  const SDVariable w = sd.var(NDArray::vectorOf({1.0}));
  const SDVariable direct = addNode(AddReading{&sensor}, {w});
  const SDVariable looped =
      sd.vmap({w}, [&](const Vars& in) { return addNode(AddReading{&sensor}, in); })[0];
  for (const double reading : {2.0, 5.0}) {
    sensor = reading;
    CHECK(direct.eval().item() == 1 + reading);
    CHECK(looped.eval().item() == 1 + reading);
  }
}

TEST_CASE("Ops of the user's that hold different data are never merged") {
  if (GENERATE(false, true)) registerOp<AddHidden>();
  const SameDiff sd;
  const SDVariable x = sd.var(NDArray::scalarOf(1.0));
  const auto difference = [](const SDVariable& of) {
    return addNode(AddHidden{10}, {of}) - addNode(AddHidden{3}, {of});
  };
  CHECK(difference(x).eval().item() == 7);
  const SDVariable looped =
      sd.vmap({sd.reshape(x, {1})}, [&](const Vars& in) { return difference(in[0]); })[0];
  CHECK(looped.eval().item() == 7);
}

TEST_CASE("a user's own op runs, differentiates inside a loop, and is saved") {
  registerOp<WholePower>();
  CHECK_ERROR(ValueError, registerOp<WholePower>(), "test.whole_power", "registered already");
  const SameDiff sd;
  const SDVariable x = sd.var("x", NDArray::vectorOf({2.0, 3.0}));
  const SDVariable y =
      sd.vmap({x}, [](const Vars& v) { return addNode(WholePower{3}, v); })[0].rename("y");
  CHECK_NOTHROW(checkGradient(sd.gradients(y, {x})[0], {x}));
  CHECK(reloaded(sd).outputSingle({}, "y") == NDArray::vectorOf({8.0, 27.0}));
  CHECK_ERROR(TypeError, addNode(WholePower{2}, {sd.constant("n", 1)}), "test.whole_power", "'n'");
  const SDVariable fed = sd.placeHolder(DataType::DOUBLE, {2});
  CHECK_ERROR(
      ValueError,
      sd.compile({fed}, {addNode(WholePower{99}, {fed}).rename("slow")}, {.realtime = true}),
      "test.whole_power 'slow'", "allocates");
}

TEST_CASE("an op that is not registered is named, when saving and when loading") {
  const SameDiff sd;
  addNode(Unregistered{}, {sd.constant(1.0)});
  std::ostringstream out;
  CHECK_ERROR(ValueError, sd.save(out), "test.unregistered", "registerOp");
  CHECK_ERROR(FileError, SameDiff::load(TAPELESS_SOURCE_DIR "/tests/api/needs_roll_op.tlg"),
              "'roll'", "not registered");
}

}  // namespace tapeless
