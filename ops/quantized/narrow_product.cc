#include <algorithm>

#include "ops/quantized/dequantize.h"
#include "ops/shape/permute.h"

namespace tapeless {
namespace {

/// (a [..., k], the parts of a `NarrowSource`). Only rewrites make it, once gradients are built.
struct NarrowProduct {
  static constexpr std::string_view kName = "narrow_product";
  static constexpr bool kIsInternal = true;
  kernels::NarrowMatrix matrix;
  bool isTransposed = false;

  void fields(FieldVisitor& v) {
    // The rest of the matrix follows from the inputs.
    v("columns", matrix.columns);
    v("blockRows", matrix.blockRows);
    v("blockColumns", matrix.blockColumns);
    v("transposed", isTransposed);
  }
  static OpTraits traits() { return {.isCostly = true}; }
  TensorType infer(const InferContext& c) const {
    const Shape& a = c.shape(0);
    return {DataType::FLOAT,
            a.take(a.rank() - 1).append(isTransposed ? matrix.rows : matrix.columns)};
  }
  Rewrite::Result overSteps(const OverSteps& s) const {
    Vars inputs = {s.input(0)};
    for (size_t i = 1; i < inputCount(); ++i) {
      if (s.isStacked(i)) return {};
      inputs.push_back(s.input(i));
    }
    return addNode(*this, inputs);
  }
  Kernel bind(const BindContext& c) const {
    const Shape& a = c.input(0).shape;
    return kernels::narrowProduct(a.size() / a[-1], matrix, isTransposed, c.options);
  }

  size_t inputCount() const {
    return 2 + (matrix.isScaled() ? 1 : 0) +
           (matrix.zeros != kernels::NarrowMatrix::Zeros::None ? 1 : 0);
  }
};

struct NarrowFactor {
  static std::optional<NarrowFactor> of(const SDVariable& x) {
    const std::optional<Permutation> turned =
        x.getShape().isMatrix() ? Permutation::of(x) : std::nullopt;
    std::optional<NarrowSource> source = NarrowSource::of(turned ? turned->source : x);
    if (!source) return std::nullopt;
    return NarrowFactor{*std::move(source), turned && turned->order[0] == 1};
  }

  SDVariable after(const SDVariable& a) const {
    Vars inputs = source.parts;
    inputs.insert(inputs.begin(), a);
    return addNode(NarrowProduct{source.matrix, isTransposed}, inputs);
  }

  NarrowSource source;
  bool isTransposed;
};

}  // namespace

SDVariable productWithNarrow(const SDVariable& a, const SDVariable& b) {
  const std::optional<NarrowFactor> right = NarrowFactor::of(b);
  std::optional<NarrowFactor> left = NarrowFactor::of(a);
  if (right && (!left || b.getShape().size() >= a.getShape().size())) return right->after(a);
  // Turning the other factor and the result round pays only if they are the smaller.
  if (!left || b.getShape()[-1] >= std::min(a.getShape()[0], a.getShape()[1])) return {};
  left->isTransposed = !left->isTransposed;
  return transposeMatrices(left->after(transposeMatrices(b)));
}

}  // namespace tapeless
