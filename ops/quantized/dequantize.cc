#include "ops/quantized/dequantize.h"

#include <algorithm>

#include "ops/building/families.h"
#include "ops/indexing/rows.h"
#include "ops/shape/checks.h"

namespace tapeless {
namespace {

using V = const SDVariable&;
using kernels::NarrowMatrix;

/// (codes, scales, zeros?)
struct Dequantize : Quantization {
  static constexpr std::string_view kName = "dequantize";

  TensorType infer(const InferContext& c) const {
    if (c.inputCount() != 2) c.requireInputCount(3);
    if ((bits != 4 && bits != 8) || blockRows < 0 || blockColumns < 0) {
      throw ValueError("codes cannot have ", bits, " bits, in blocks of ", blockRows, " by ",
                       blockColumns);
    }
    if (c.dataType(0) != DataType::UINT8 && (c.dataType(0) != DataType::INT8 || bits == 4)) {
      throw TypeError(c.describe(0), " cannot hold codes of ", bits, " bits");
    }
    c.requireRank(0, 2);
    const int64_t bytes = c.shape(0)[1];
    if (bytes > INT64_MAX / 2) throw ShapeError(c.describe(0), " is too wide");
    const Shape shape = {c.shape(0)[0], bytes == Shape::kUnknown ? bytes : bytes * (8 / bits)};
    if (c.dataType(1) != DataType::FLOAT) throw TypeError(c.describe(1), " must be float32");
    const Shape blocks = {blocksOf(shape[0], blockRows), blocksOf(shape[1], blockColumns)};
    c.requireShape(1, blocks);
    if (c.inputCount() > 2) c.requireSameType(0, 2);
    if (c.inputCount() > 2 && !c.shape(2).isScalar()) c.requireShape(2, blocks);
    return {DataType::FLOAT, shape};
  }

  Kernel bind(const BindContext& c) const {
    return kernels::expandMatrix(matrixOf(c.input(0).dtype, c.output().shape,
                                          c.inputs.size() > 2 ? &c.input(2).shape : nullptr),
                                 c.options);
  }

  void gradient(GradContext& g) const {
    if (!g.needs(1)) return;
    const SDVariable scales = g.input(1);
    const SDVariable zeros = g.inputCount() > 2 ? g.input(2) : SDVariable();
    const SDVariable steps = dequantize(g.input(0), scales.sd().onesLike(scales), zeros, *this);
    g.set(1, sumOfBlocks(g.times(g.dy(), steps), scales));
  }

  static int64_t blocksOf(int64_t size, int64_t block) {
    if (block == 0) return 1;
    return size <= 0 ? size : (size - 1) / block + 1;
  }

  SDVariable sumOfBlocks(SDVariable x, V scales) const {
    const SDBase sd = x.sd();
    for (const int64_t axis : {0, 1}) {
      const int64_t block = axis == 0 ? blockRows : blockColumns;
      const SDVariable sums =
          sd.create({sd.sizeAt(scales, 0), sd.sizeAt(axis == 0 ? x : scales, 1)}, DataType::FLOAT);
      const SDVariable places =
          positionsBelow(sd.sizeAt(x, axis)) / (block == 0 ? INT64_MAX : block);
      x = scatterRows(Combine::Add, sums, places, x, {{axis}});
    }
    return x;
  }

  /// `zeros` is null if there are none.
  NarrowMatrix matrixOf(DataType codes, const Shape& shape, const Shape* zeros) const {
    using enum NarrowMatrix::Code;
    using enum NarrowMatrix::Zeros;
    const auto within = [](int64_t block, int64_t size) {
      return std::max<int64_t>(block == 0 ? size : std::min(block, size), 1);
    };
    NarrowMatrix matrix{codes == DataType::INT8 ? Int8 : UInt8, shape[0], shape[1],
                        within(blockRows, shape[0]), within(blockColumns, shape[1])};
    if (bits == 4) matrix.code = Nibble;
    if (zeros != nullptr) matrix.zeros = zeros->isScalar() ? Shared : OfEachBlock;
    return matrix;
  }
};

}  // namespace

SDVariable dequantize(V codes, V scales, V zeros, const Quantization& how) {
  return addNode(Dequantize{how},
                 zeros.isNull() ? Vars{codes, scales} : Vars{codes, scales, zeros});
}

bool isDequantize(const Op& op) { return opAs<Dequantize>(op) != nullptr; }

std::optional<NarrowSource> NarrowSource::of(V x) {
  const Node* node = x.graph().producer(x.id());
  const Shape& shape = x.getShape();
  if (node == nullptr || x.dataType() != DataType::FLOAT || !shape.isMatrix() ||
      shape.size() == 0) {
    return std::nullopt;
  }
  Vars parts = variablesOf(x.graph(), node->inputs);
  if (const auto* op = opAs<Dequantize>(*node->op)) {
    const NarrowMatrix matrix =
        op->matrixOf(parts[0].dataType(), shape, parts.size() > 2 ? &parts[2].getShape() : nullptr);
    return NarrowSource{std::move(parts), matrix};
  }
  // The cast of a computed value is better fused with what computes it.
  if (node->op->traits().kind != OpTraits::Kind::Cast || !isHalfWidth(parts[0].dataType()) ||
      x.graph().producer(parts[0].id()) != nullptr) {
    return std::nullopt;
  }
  using enum NarrowMatrix::Code;
  return NarrowSource{
      parts, {parts[0].dataType() == DataType::HALF ? Half : BFloat16, shape[0], shape[1]}};
}

SDVariable rowsOfNarrow(V table, V indices) {
  const Node* node = table.graph().producer(table.id());
  const Shape& shape = table.getShape();
  if (node == nullptr || !shape.isMatrix() || indices.getShape().size() >= shape[0]) return {};
  Vars parts = variablesOf(table.graph(), node->inputs);
  const SDVariable picks = flattened(indices);
  if (node->op->traits().kind == OpTraits::Kind::Cast) {
    const bool widens = sizeOf(parts[0].dataType()) <= sizeOf(table.dataType());
    const SDVariable rows = widens ? gatherRows(parts[0], picks) : rowsOfNarrow(parts[0], picks);
    return rows.isNull() ? rows : castLike(rows, table);
  }
  const auto* op = opAs<Dequantize>(*node->op);
  if (op == nullptr || op->blockRows > 1) return {};
  for (size_t i = 0; i < parts.size(); ++i) {
    const bool hasRows = i == 0 || (op->blockRows == 1 && !parts[i].getShape().isScalar());
    if (hasRows) parts[i] = gatherRows(parts[i], picks);
  }
  return addNode(*op, parts);
}

void registerDequantizeOps(OpRegistry& ops) { ops.add<Dequantize>(); }

}  // namespace tapeless
