#include "ops/signal/fourier.h"

#include <array>

#include "ops/building/families.h"
#include "ops/nn/pad.h"
#include "ops/shape/checks.h"
#include "ops/signal/fourier_steps.h"
#include "tapeless/ops/sd_signal.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

using kernels::FourierKind;

struct Fourier {
  FourierKind kind;
  int64_t axis = 0;
  bool isScaled = false;

  std::string_view name() const {
    constexpr std::array<std::string_view, 3> kNames = {"fourier", "fourier_of_real",
                                                        "fourier_to_real"};
    return kNames.at(static_cast<size_t>(kind));
  }
  void fields(FieldVisitor& v) {
    v("axis", axis);
    v("scaled", isScaled);
  }
  static OpTraits traits() { return {.isCostly = true}; }
  std::vector<TensorType> infer(const InferContext& c) const {
    c.requireInputCount(dataInputs() + (kind == FourierKind::ToReal ? 1 : 0));
    c.require(0, kReal);
    c.requireSameType(0, dataInputs() - 1);
    c.requireShape(dataInputs() - 1, c.shape(0));
    TensorType result = c.input(0);
    if (!result.shape.isUnknown()) {
      std::vector<int64_t> sizes = result.shape.dims();
      int64_t& size = sizes[c.requireAxis(0, axis)];
      if (size == 0) {
        throw ShapeError("axis ", axis, " of ", c.describe(0), " has nothing to transform");
      }
      if (kind == FourierKind::FromReal && size != Shape::kUnknown) size = size / 2 + 1;
      if (kind == FourierKind::ToReal) size = lengthFor(c, size);
      result.shape = sizes;
    }
    return std::vector(kind == FourierKind::ToReal ? 1 : 2, result);
  }
  Rewrite::Result decompose(const Rewrite& r) const {
    const kernels::FourierProblem problem = problemFor(r.shape(0), r.output().shape);
    if (r.shape(0).size() == 0 || !needsSteps(problem)) return {};
    Vars inputs = r.inputs();
    for (size_t i = 0; i < dataInputs(); ++i) {
      inputs[i] = inputs[i].reshape({problem.outer, -1, problem.inner});
    }
    Vars results = fourierInSteps(problem, inputs);
    for (SDVariable& result : results) result = result.reshape(r.output().shape);
    return results;
  }
  Rewrite::Result overSteps(const OverSteps& s) const {
    Vars inputs;
    for (size_t i = 0; i < dataInputs(); ++i) inputs.push_back(s.stacked(i));
    if (kind == FourierKind::ToReal) {
      inputs.push_back(inputs[0].sd().constant(s.outputShape()[s.stackedAxes(0, {axis})[0]]));
    }
    return addFourier(kind, s.stackedAxes(0, {axis})[0], isScaled, inputs);
  }
  Kernel bind(const BindContext& c) const {
    return kernels::fourier(problemFor(c.input(0).shape, c.output().shape), c.output().dtype,
                            c.options);
  }
  void gradient(GradContext& g) const {
    if (kind == FourierKind::FromReal) {
      const SDVariable length = g.input(0).sd().sizeAt(g.input(0), axis);
      g.set(0, fourierToReal({g.dy(0), g.dy(1)}, axis, length, isScaled));
      return;
    }
    const Parts back = kind == FourierKind::ToReal
                           ? fourierOfReal(g.dy(), axis, isScaled)
                           : fourier({g.dy(1), g.dy(0)}, axis, isScaled).swapped();
    g.set(0, back.re);
    g.set(1, back.im);
  }
  void reach(ReachContext& r) const {
    const SDVariable lines =
        anyOver(eitherMask(r.mask(0), r.mask(dataInputs() - 1)), r.input(0), {axis});
    for (size_t i = 0; i < r.masks().size(); ++i) r.set(i, lines);
  }

  size_t dataInputs() const { return kind == FourierKind::FromReal ? 1 : 2; }

  static int64_t lengthFor(const InferContext& c, int64_t bins) {
    c.require(2, kInt64);
    c.requireRank(2, 0);
    const std::optional<std::vector<int64_t>> given = c.ints(2);
    if (!given) return Shape::kUnknown;
    const int64_t length = given->at(0);
    if (length > 0 && (bins == Shape::kUnknown || bins == length / 2 + 1)) return length;
    throw ShapeError(c.describe(0), " is not the spectrum of ", length, " samples");
  }

  kernels::FourierProblem problemFor(const Shape& input, const Shape& output) const {
    const int64_t along = normalizeAxis(axis, input.rank());
    return {kind, input.take(along).size(), (kind == FourierKind::ToReal ? output : input)[along],
            input.subShape(along + 1, input.rank()).size(), isScaled};
  }
};

/// Those that a user lists, or else the last.
std::vector<int64_t> transformedAxes(V x, const Axes& axes) {
  std::vector<int64_t> listed = axes.values.empty() ? std::vector<int64_t>{-1} : axes.values;
  if (listed.size() > 1) knownRank(x);  // To tell that no axis is listed twice.
  checkAxes(x, listed);
  return listed;
}

}  // namespace

Vars addFourier(FourierKind kind, int64_t axis, bool isScaled, const Vars& inputs) {
  return addNodeOutputs(Fourier{kind, axis, isScaled}, inputs);
}

Parts fourier(const Parts& z, int64_t axis, bool isScaled) {
  const Vars parts = addFourier(FourierKind::Complex, axis, isScaled, {z.re, z.im});
  return {parts[0], parts[1]};
}

Parts fourierOfReal(V x, int64_t axis, bool isScaled) {
  const Vars parts = addFourier(FourierKind::FromReal, axis, isScaled, {x});
  return {parts[0], parts[1]};
}

SDVariable fourierToReal(const Parts& bins, int64_t axis, V length, bool isScaled) {
  return addFourier(FourierKind::ToReal, axis, isScaled, {bins.re, bins.im, length})[0];
}

SDVariable SDSignal::fftImpl(V x, const Axes& axes) const {
  Parts z = Parts::of(x);
  for (const int64_t axis : transformedAxes(x, axes)) z = fourier(z, axis);
  return z.joined();
}

SDVariable SDSignal::ifftImpl(V x, const Axes& axes) const {
  Parts z = Parts::of(x);
  for (const int64_t axis : transformedAxes(x, axes)) z = inverseFourier(z, axis);
  return z.joined();
}

SDVariable SDSignal::rfftImpl(V x, const Axes& axes) const {
  std::vector<int64_t> others = transformedAxes(require(x, kFloating), axes);
  Parts z = fourierOfReal(widened(x), others.back());
  others.pop_back();
  for (const int64_t axis : others) z = fourier(z, axis);
  return z.joined();
}

SDVariable SDSignal::irfftImpl(V x) const { return irfft(x, 2 * (x.sd().sizeAt(x, -1) - 1)); }

SDVariable SDSignal::irfftImpl(V x, const SDInteger& length, const Axes& axes) const {
  Parts z = Parts::of(x);
  std::vector<int64_t> others = transformedAxes(x, axes);
  const int64_t last = others.back();
  others.pop_back();
  const SDVariable given = length.toVariable(graph());
  const SDVariable samples = requireNonNegative(given, x.sd().scalarMax(given, 0) - 1,
                                                ShapeError("the length must be above 0"));
  z = z.map([&](V part) { return resizedAlong(part, last, samples / 2 + 1); });
  for (const int64_t axis : others) z = inverseFourier(z, axis);
  return fourierToReal(z, last, samples, true);
}

void registerFourierOps(OpRegistry& ops) {
  for (const FourierKind kind :
       {FourierKind::Complex, FourierKind::FromReal, FourierKind::ToReal}) {
    ops.add(Fourier{kind});
  }
}

}  // namespace tapeless
