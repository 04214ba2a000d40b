#include "ops/quantized/byte_products.h"

#include "kernels/narrow/byte_products.h"
#include "ops/building/families.h"
#include "ops/linalg/matmul.h"

namespace tapeless {
namespace {

/// What the two ops share. Their inputs are (a, b, a's zero point, b's zero points).
struct OnBytes {
  static constexpr size_t kInputs = 4;

  static OpTraits traits() { return {.isCostly = true}; }

  static void requireBytes(const InferContext& c) {
    for (const size_t i : {0, 1}) {
      if (c.dataType(i) != DataType::INT8 && c.dataType(i) != DataType::UINT8) {
        throw TypeError(c.describe(i), " must be int8 or uint8");
      }
      c.requireSameType(i, i + 2);
    }
    c.requireRank(2, 0);
    if (!c.shape(3).isScalar()) c.requireShape(3, {c.shape(1)[-1]});
  }

  static kernels::ByteFactors factorsOf(const BindContext& c) {
    return {c.input(0), c.input(1), !c.input(3).shape.isScalar()};
  }
};

struct ByteProduct : OnBytes {
  static constexpr std::string_view kName = "byte_product";

  static TensorType infer(const InferContext& c) {
    const Shape shape = productShapeOf(c);
    requireBytes(c);
    return {DataType::INT32, shape};
  }
  static Kernel bind(const BindContext& c) {
    return kernels::byteProduct(factorsOf(c), c.output().shape, c.options);
  }
};

struct ByteConvolution : OnBytes {
  static constexpr std::string_view kName = "byte_convolution";
  Window window;

  void fields(FieldVisitor& v) { window.fields(v); }
  TensorType infer(const InferContext& c) const {
    window.validate();
    c.requireRank(0, window.rank() + 2);
    c.requireRank(1, window.rank() + 2);
    requireBytes(c);
    if (!Shape{c.shape(0)[-1]}.isCompatibleWith({c.shape(1)[-2]})) {
      throw ShapeError("the data has ", c.shape(0)[-1], " channels, but the filters take ",
                       c.shape(1)[-2]);
    }
    return {DataType::INT32, window.positions(c.shape(0), c.shape(1)).append(c.shape(1)[-1])};
  }
  Kernel bind(const BindContext& c) const {
    return kernels::byteConvolution(factorsOf(c), window.over(c.input(0).shape, c.input(1).shape),
                                    c.options);
  }
};

}  // namespace

SDVariable multiplyBytes(const OffsetBytes& a, const OffsetBytes& b) {
  return addNode(ByteProduct{}, {a.codes, b.codes, a.zero, b.zero});
}

SDVariable convolveBytes(const OffsetBytes& x, const OffsetBytes& w, const Window& window) {
  return addNode(ByteConvolution{{}, window}, {x.codes, w.codes, x.zero, w.zero});
}

void registerByteOps(OpRegistry& ops) {
  ops.add<ByteProduct>();
  ops.add<ByteConvolution>();
}

}  // namespace tapeless
