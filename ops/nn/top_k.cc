#include "kernels/top_k.h"

#include "ops/building/families.h"
#include "ops/building/toolkit.h"
#include "tapeless/ops/sd_nn.h"

namespace tapeless {
namespace {

constexpr TypeClass kRankable{
    "float32, float64, int64 or uint64",
    [](DataType t) { return kReal.contains(t) || t == DataType::INT64 || t == DataType::UINT64; }};

/// (x, k)
struct TopIndices {
  static constexpr std::string_view kName = "top_indices";
  static constexpr size_t kInputs = 2;

  static TensorType infer(const InferContext& c) {
    c.require(0, kRankable);
    c.requireRankAtLeast(0, 1);
    c.require(1, kInt64);
    c.requireRank(1, 0);
    const Shape& shape = c.shape(0);
    const std::optional<std::vector<int64_t>> given = c.ints(1);
    const int64_t k = given ? given->at(0) : Shape::kUnknown;
    if (given && (k < 0 || (shape[-1] != Shape::kUnknown && k > shape[-1]))) {
      throw ValueError("cannot take ", k, " from each row of ", c.describe(0));
    }
    return {DataType::INT64, shape.isUnknown() ? shape : shape.take(shape.rank() - 1).append(k)};
  }
  Rewrite::Result overSteps(const OverSteps& s) const {
    return s.isStacked(1) ? Rewrite::Result() : addNode(*this, {s.input(0), s.input(1)});
  }
  static Kernel bind(const BindContext& c) {
    return kernels::topIndices(c.input(0), c.output().shape[-1], c.options);
  }
};

}  // namespace

Vars SDNN::topKImpl(const SDVariable& x, const SDInteger& k, Flag /*sorted*/) const {
  const SDVariable wide = widened(require(x, kNumeric));
  const SDVariable keys = kRankable.contains(wide.dataType()) ? wide : x.castTo(DataType::INT64);
  const SDVariable indices = addNode(TopIndices{}, {keys, k.toVariable(graph())});
  return {x.math().takeAlongAxis(x, indices, -1), indices};
}

void registerTopKOps(OpRegistry& ops) { ops.add<TopIndices>(); }

}  // namespace tapeless
