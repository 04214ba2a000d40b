// Ops that read only the shape of their input. They fold away once shapes are known, so they keep
// no buffer alive.

#include <algorithm>

#include "ops/building/families.h"
#include "ops/building/toolkit.h"

namespace tapeless {
namespace {

Kernel writeIntegers(std::vector<int64_t> values) {
  return {.run = [values = std::move(values)](const KernelArgs& args) {
    std::ranges::copy(values, args.out<int64_t>());
  }};
}

std::optional<int64_t> ifKnown(int64_t size) {
  return size == Shape::kUnknown ? std::nullopt : std::optional(size);
}

struct ShapeOf {
  static constexpr std::string_view kName = "shape";
  static constexpr size_t kInputs = 1;

  static TensorType infer(const InferContext& c) { return {DataType::INT64, {c.shape(0).rank()}}; }
  static KnownInts knownInts(const InferContext& c) {
    KnownInts sizes;
    for (const int64_t size : c.shape(0).dims()) sizes.push_back(ifKnown(size));
    return sizes;
  }
  static Kernel bind(const BindContext& c) { return writeIntegers(c.input(0).shape.dims()); }
};

struct SizeOver {
  static constexpr std::string_view kName = "size";
  static constexpr size_t kInputs = 1;
  std::vector<int64_t> axes;

  void fields(FieldVisitor& v) { v("axes", axes); }
  TensorType infer(const InferContext& c) const {
    ReduceOver{axes}.infer(c);
    return {DataType::INT64, {}};
  }
  KnownInts knownInts(const InferContext& c) const { return {ifKnown(sizeOf(c.shape(0)))}; }
  Kernel bind(const BindContext& c) const { return writeIntegers({sizeOf(c.input(0).shape)}); }

  int64_t sizeOf(const Shape& shape) const {
    if (axes.empty()) return shape.size();
    std::vector<int64_t> sizes;
    for (const int64_t axis : axes) sizes.push_back(shape[axis]);
    return Shape(sizes).size();
  }
};

}  // namespace

SDVariable sizeOver(const SDVariable& x, const std::vector<int64_t>& axes) {
  return addNode(SizeOver{axes}, {x});
}

SDVariable SDBase::shapeImpl(const SDVariable& x) const { return addNode(ShapeOf{}, {x}); }
SDVariable SDBase::sizeImpl(const SDVariable& x) const { return sizeOver(x, {}); }
SDVariable SDBase::rankImpl(const SDVariable& x) const { return size(shape(x)); }
SDVariable SDBase::sizeAtImpl(const SDVariable& x, int64_t axis) const {
  return sizeOver(x, {axis});
}

SDVariable SDBase::isNumericTensorImpl(const SDVariable& x) const {
  return constant(x.dataType() != DataType::BOOL && x.dataType() != DataType::UTF8);
}

void registerShapeQueryOps(OpRegistry& ops) {
  ops.add<ShapeOf>();
  ops.add<SizeOver>();
}

}  // namespace tapeless
