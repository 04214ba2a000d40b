#include "kernels/membership.h"
#include "ops/building/families.h"
#include "ops/shape/checks.h"

namespace tapeless {
namespace {

/// (values, members). It is a primitive because comparing every pair would take quadratic time.
struct IsIn {
  static constexpr std::string_view kName = "is_in";
  static constexpr size_t kInputs = 2;

  static TensorType infer(const InferContext& c) {
    if (c.dataType(0) != DataType::DOUBLE) c.require(0, kInt64);
    c.requireSameType(0, 1);
    return {DataType::BOOL, c.shape(0)};
  }
  Rewrite::Result overSteps(const OverSteps& s) const {
    return s.isStacked(1) ? Rewrite::Result() : addNode(*this, {s.input(0), s.input(1)});
  }
  static Kernel bind(const BindContext& c) { return kernels::isIn(c.input(0), c.input(1)); }
};

}  // namespace

Vars SDMath::listDiffImpl(const SDVariable& x, const SDVariable& y) const {
  const SDBase sd = x.sd();
  requireSameType(require(x, kNumeric), y);
  const DataType key = isFloating(x.dataType()) ? DataType::DOUBLE : DataType::INT64;
  const SDVariable isDropped =
      addNode(IsIn{}, {sd.castTo(requireVector(x), key), sd.castTo(requireVector(y), key)});
  const SDVariable positions = flattened(sd.where(logicalNot(isDropped)));
  return {sd.gather(x, positions, 0), positions};
}

void registerListDiffOps(OpRegistry& ops) { ops.add<IsIn>(); }

}  // namespace tapeless
