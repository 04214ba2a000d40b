#include <algorithm>

#include "kernels/movement/along_axis.h"
#include "kernels/movement/checked_index.h"
#include "ops/building/families.h"
#include "ops/indexing/rows.h"
#include "ops/quantized/dequantize.h"
#include "ops/shape/checks.h"
#include "ops/shape/permute.h"
#include "ops/shape/size_lists.h"

namespace tapeless {
namespace {

/// (table, indices)
struct Gather {
  static constexpr std::string_view kName = "gather";
  static constexpr size_t kInputs = 2;
  RowIndexing indexing;

  void fields(FieldVisitor& v) { indexing.fields(v); }
  OpTraits traits() const { return indexing.traitsFor(OpTraits::Work::Gather); }
  TensorType infer(const InferContext& c) const { return {c.dataType(0), indexing.infer(c)}; }
  std::optional<KnownInts> knownInts(const InferContext& c) const {
    const std::optional<KnownInts> table = shortInts(c, 0);
    if (!table || indexing.coordinates || !shortInts(c, 1)) return std::nullopt;
    const std::optional<std::vector<int64_t>> indices = c.ints(1);
    if (!indices) return std::nullopt;
    KnownInts picked;
    for (const int64_t index : *indices) picked.push_back(table->at(index));
    return picked;
  }
  /// Of a narrow table only the rows are widened. One known row is a view.
  Rewrite::Result simplify(const Rewrite& r) const {
    if (indexing.coordinates) return {};
    if (indexing.firstAxis(r.shape(0).rank()) == 0) {
      const SDVariable rows = rowsOfNarrow(r.input(0), r.input(1));
      if (!rows.isNull()) return resultOf(r, rows);
    }
    if (r.shape(1).size() != 1 || !r.input(1).isConstant()) return {};
    const SDVariable row =
        sliceAxis(r.input(0), indexing.axis, r.known().constant(1)->item<int64_t>(), 1);
    return row.sd().reshape(row, r.output().shape);
  }
  Rewrite::Result overSteps(const OverSteps& s) const {
    if (s.isStacked(0)) {
      const auto each = indexing.inEachStep(s);
      return each ? gatherRows(s.input(0), each->second, each->first) : Rewrite::Result();
    }
    // The steps are more indices into one table, so their axis comes out where that is indexed.
    const int64_t first = indexing.firstAxis(s.rank(0));
    std::vector<int64_t> order = axesBetween(0, s.outputShape().rank());
    std::rotate(order.begin(), order.begin() + first, order.begin() + first + 1);
    return permuteAxes(gatherRows(s.input(0), s.input(1), indexing), order);
  }
  Kernel bind(const BindContext& c) const {
    return kernels::gatherRows(c.output().dtype, indexing.picks(c.input(0).shape, c.input(1).shape),
                               c.options);
  }
  void gradient(GradContext& g) const {
    g.accumulate(0, [how = indexing, indices = g.input(1), dy = g.dy()](const SDVariable& total) {
      return scatterRows(Combine::Add, total, indices, dy, {how});
    });
  }
  void reach(ReachContext& r) const {
    const SDVariable rows = tallyOfWholeRows(r.mask(0), r.input(0), indexing.rowRank(r.input(0)));
    if (rows.isNull()) return r.applyToTallies();
    r.setTally(0, gatherRows(rows, r.input(1), indexing));
  }
};

void checkKnownIndices(const InferContext& c, const Shape& indexed) {
  const auto check = [&](size_t i, int64_t index) {
    const int64_t size = indexed[static_cast<int64_t>(i) % indexed.rank()];
    if (size != Shape::kUnknown) kernels::checkedIndex(index, size);
  };
  if (const NDArray* data = c.constant(1)) {
    size_t i = 0;
    for (const int64_t index : data->data<const int64_t>()) check(i++, index);
  } else if (const std::optional<KnownInts> known = shortInts(c, 1)) {
    for (size_t i = 0; i < known->size(); ++i) {
      if ((*known)[i]) check(i, *(*known)[i]);
    }
  }
}

}  // namespace

OpTraits RowIndexing::traitsFor(OpTraits::Work work) const {
  return {.axes = {axis},
          .work = coordinates ? OpTraits::Work::Other : work,
          .canFail = true,
          .actsOnParts = true};
}

int64_t RowIndexing::rowRank(const SDVariable& table) const {
  const Shape& shape = table.getShape();
  return coordinates || shape.isUnknown() ? 0 : shape.rank() - 1 - firstAxis(shape.rank());
}

SDVariable tallyOfWholeRows(const SDVariable& mask, const SDVariable& rows, int64_t rowRank) {
  const Shape& within = mask.isNull() ? Shape() : mask.getShape();
  if (rowRank == 0 || within.isUnknown() || rows.getShape().isUnknown() ||
      within.takeLast(std::min(rowRank, within.rank())).size() != 1) {
    return {};
  }
  const SDBase sd = rows.sd();
  std::vector<SDInteger> sizes(rows.getShape().rank(), 1);
  for (int64_t axis = 0; axis < std::ssize(sizes) - rowRank; ++axis) {
    sizes[axis] = sd.sizeAt(rows, axis);
  }
  return broadcastTo(mask.isNull() ? numberLike(rows, 1) : castLike(mask, rows),
                     Sizes(sizes).toVariable(sd.graph()));
}

Shape RowIndexing::infer(const InferContext& c) const {
  c.require(1, kInt64);
  if (coordinates) c.requireRankAtLeast(1, 1);
  const Shape& table = c.shape(0);
  const Shape& indices = c.shape(1);
  if (table.isUnknown()) return table;
  const int64_t first = coordinates && axis == 0 ? 0 : c.requireAxis(0, axis);
  const int64_t depth = coordinates ? indices[-1] : 1;
  if (indices.isUnknown() || depth == Shape::kUnknown) return Shape::unknown();
  if (depth > table.rank() - first) {
    throw RankError("the indices ", c.describe(1), " have ", depth, " coordinates, too many for ",
                    c.describe(0));
  }
  checkKnownIndices(c, table.subShape(first, first + depth));
  return table.take(first)
      .append(coordinates ? indices.take(indices.rank() - 1) : indices)
      .append(table.subShape(first + depth, table.rank()));
}

std::optional<std::pair<RowIndexing, SDVariable>> RowIndexing::inEachStep(
    const OverSteps& s) const {
  const int64_t first = firstAxis(s.rank(0));
  if (!s.isStacked(1)) return std::pair(RowIndexing{first + 1, coordinates}, s.input(1));
  if (first != 0) return std::nullopt;
  // The number of the step becomes the first coordinate.
  const SDBase sd = s.input(1).sd();
  const SDVariable own = coordinates ? s.input(1) : sd.expandDims(s.input(1), -1);
  std::vector<int64_t> sizes = own.getShape().dims();
  sizes.back() = 1;
  const SDVariable steps = alongAxisOf(positionsBelow(sd.constant(sizes[0])), own, 0);
  return std::pair(RowIndexing{.coordinates = true},
                   sd.concat(-1, {broadcastTo(steps, Sizes(sizes).toVariable(sd.graph())), own}));
}

kernels::RowPicks RowIndexing::picks(const Shape& table, const Shape& indices) const {
  const int64_t first = firstAxis(table.rank());
  const int64_t end = first + (coordinates ? indices[-1] : 1);
  return {.outer = table.take(first).size(),
          .count = (coordinates ? indices.take(indices.rank() - 1) : indices).size(),
          .width = table.subShape(end, table.rank()).size(),
          .indexedSizes = table.subShape(first, end).dims()};
}

SDVariable gatherRows(const SDVariable& table, const SDVariable& indices,
                      const RowIndexing& indexing) {
  return addNode(Gather{indexing}, {table, indices});
}

SDVariable SDBase::gatherImpl(const SDVariable& x, const Sizes& indices, int64_t axis) const {
  return gatherRows(x, indices.toIndices(graph()), {axis});
}

SDVariable SDBase::gatherNdImpl(const SDVariable& x, const SDVariable& indices) const {
  return gatherRows(x, asIndices(indices), {.coordinates = true});
}

SDVariable SDMath::embeddingLookupImpl(const SDVariable& x, const SDVariable& indices) const {
  return x.sd().gather(x, indices, 0);
}

SDVariable SDBase::invertPermutationImpl(const SDVariable& permutation) const {
  const SDVariable order = asIndices(requireVector(permutation));
  const SDVariable inverse =
      scatterUpdate(filledLike(order, DataType::INT64, -1), order, positionsBelow(size(order)));
  return requireNonNegative(inverse, inverse,
                            ValueError("a permutation cannot name a position twice"));
}

void registerGatherOps(OpRegistry& ops) { ops.add<Gather>(); }

}  // namespace tapeless
