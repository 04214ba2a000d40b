// Layer norm and RMS norm, as exporters spell them out.

#include <cmath>

#include "ops/nn/normalization.h"
#include "serialization/onnx/idioms.h"
#include "serialization/onnx/patterns.h"

namespace tapeless::onnx {
namespace {

/// The divisor that normalises `x`, which is floating.
class NormPattern {
 public:
  explicit NormPattern(V x) : dtype_(x.dataType()), x_(original(x)) {}

  /// What `factor` is the reciprocal of. Null if it is none.
  SDVariable divisorOf(V factor) const {
    const Vars pair = operandsOf(original(factor), Routine::Div);
    return !pair.empty() && isScalarOf(pair[0], 1) ? pair[1] : SDVariable();
  }

  /// `x` over `root`, if that is sqrt(mean(x^2) + epsilon).
  SDVariable over(V root) const {
    const Vars sum = operandsOf(original(root), Routine::Sqrt);
    const Vars terms = sum.empty() ? Vars() : operandsOf(original(sum[0]), Routine::Add);
    for (size_t i = 0; i < terms.size(); ++i) {
      const std::optional<double> epsilon = uniformValue(terms[i]);
      const std::optional<Mean> mean = meanOf(terms[1 - i]);
      if (terms[i].getShape().isScalar() && epsilon && *epsilon >= 0 && std::isfinite(*epsilon) &&
          mean && isSquare(mean->of)) {
        return normalized(mean->axes, *epsilon);
      }
    }
    return {};
  }

 private:
  struct Mean {
    SDVariable of;
    List axes;
  };

  SDVariable original(V y) const { return behindWidening(y, dtype_); }

  std::optional<Mean> meanOf(V y) const {
    const Vars operands = operandsOf(original(y), "reduce_mean");
    if (operands.empty()) return std::nullopt;
    const ReduceOver over = reductionOf(original(y));
    if (!over.keepDims || over.axes.empty()) return std::nullopt;
    return Mean{original(operands[0]), over.axes};
  }

  bool isX(V y) const { return original(y).isSameAs(x_); }

  bool isSquare(V y) const {
    const Vars power = operandsOf(y, Routine::Pow);
    if (!power.empty()) return isX(power[0]) && isScalarOf(behindCopies(power[1]), 2);
    const Vars factors = operandsOf(y, Routine::Mul);
    return !factors.empty() && isX(factors[0]) && isX(factors[1]);
  }

  SDVariable normalized(const List& axes, double epsilon) const {
    const Vars difference = operandsOf(x_, Routine::Sub);
    const std::optional<Mean> mean = difference.empty() ? std::nullopt : meanOf(difference[1]);
    const bool isCentered =
        mean && mean->axes == axes && mean->of.isSameAs(original(difference[0]));
    return standardizeOver(isCentered ? difference[0] : x_, axes, isCentered, epsilon)
        .castTo(dtype_);
  }

  DataType dtype_;
  SDVariable x_;
};

bool areFloatsAlike(V a, V b) { return isFloating(a.dataType()) && a.dataType() == b.dataType(); }

}  // namespace

SDVariable spelledNormByQuotient(V x, V root) {
  return areFloatsAlike(x, root) ? NormPattern(x).over(root) : SDVariable();
}

SDVariable spelledNormByProduct(V x, V factor) {
  if (!areFloatsAlike(x, factor)) return {};
  const NormPattern pattern(x);
  return pattern.over(pattern.divisorOf(factor));
}

}  // namespace tapeless::onnx
