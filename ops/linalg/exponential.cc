#include "kernels/linalg/exponential.h"

#include "ops/building/families.h"
#include "ops/linalg/matrix_tools.h"
#include "ops/statistics/squares.h"
#include "tapeless/ops/sd_linalg.h"

namespace tapeless {
namespace {

struct MatrixExponential {
  static constexpr std::string_view kName = "expm";
  static constexpr size_t kInputs = 1;

  static OpTraits traits() { return {.isCostly = true}; }
  static TensorType infer(const InferContext& c) {
    c.require(0, kDouble);
    return {DataType::DOUBLE, matrixShape(c, true)};
  }
  SDVariable overSteps(const OverSteps& s) const { return addNode(*this, {s.input(0)}); }
  static Kernel bind(const BindContext& c) {
    return kernels::matrixExponentials(c.input(0), c.options);
  }
  /// The derivative at a along d is the upper right block of the exponential of [[a, d], [0, a]].
  /// A large d would cost squarings, so it is scaled meanwhile.
  static void gradient(GradContext& g) {
    const SDVariable a = transposeMatrices(g.input(0));
    const SDBase sd = a.sd();
    const SDVariable dy = g.dy();
    SDVariable size;
    g.reach().buildForward(
        [&] { size = sd.stopGradient(sd.scalarMax(sd.max(abs(dy), true, {-2, -1}), 1)); });
    const SDVariable blocks =
        sd.concat(-2, {sd.concat(-1, {a, dy / size}), sd.concat(-1, {sd.zerosLike(a), a})});
    const SDVariable upper = sd.split(addNode(MatrixExponential{}, {blocks}), 2, -2)[0];
    const SDVariable mask = anyOver(g.reach().maskOf(dy), dy, {-2, -1});
    g.set(0, g.reach().confined(sd.split(upper, 2, -1)[1] * size, mask));
  }
};

}  // namespace

SDVariable SDLinalg::expmImpl(const SDVariable& x) const {
  return castLike(addNode(MatrixExponential{}, {inDouble(x)}), x);
}

void registerMatrixExponentialOps(OpRegistry& ops) { ops.add<MatrixExponential>(); }

}  // namespace tapeless
