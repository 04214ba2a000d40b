#include "graph/scheduler/deferred_value.h"

#include <algorithm>

#include "kernels/movement/rows.h"
#include "tapeless/graph/op_adapter.h"

namespace tapeless {
namespace {

struct IndexCheck {
  static constexpr std::string_view kName = "check_indices";
  static constexpr bool kIsInternal = true;
  int64_t rows = 0;

  void fields(FieldVisitor& v) { v("rows", rows); }
  static OpTraits traits() { return {.canFail = true}; }
  static TensorType infer(const InferContext& /*c*/) { return {DataType::BOOL, {}}; }
  Kernel bind(const BindContext& c) const {
    return {.run = [rows = rows, count = c.input(0).shape.size()](const KernelArgs& args) {
      kernels::checkIndices(std::span(args.in<int64_t>(0), count), rows);
      *args.out<bool>() = true;
    }};
  }
};

}  // namespace

OpPtr indexCheck(int64_t rows) { return makeOp(IndexCheck{rows}); }

DeferredValue DeferredValue::whole(const Placement& value) {
  const Shape& shape = value.layout.shape;
  DeferredValue result{.shape = shape, .depth = 0};
  if (shape.size() > 0) result.pieces.push_back({value, std::vector<int64_t>(shape.rank())});
  return result;
}

std::optional<DeferredValue> DeferredValue::joined(std::span<const DeferredValue> parts,
                                                   int64_t axis, bool hasOneReader) {
  constexpr size_t kMostPieces = 12;
  constexpr int64_t kShortestRun = 16;
  DeferredValue result;
  std::vector<int64_t> sizes = parts[0].shape.dims();
  sizes[axis] = 0;
  int64_t longestRun = 0;
  for (const DeferredValue& part : parts) {
    for (Piece piece : part.pieces) {
      piece.start[axis] += sizes[axis];
      result.pieces.push_back(std::move(piece));
    }
    sizes[axis] += part.shape[axis];
    longestRun = std::max(longestRun, part.shape.subShape(axis, part.shape.rank()).size());
    result.depth = std::max(result.depth, part.depth + 1);
  }
  if (result.pieces.size() > kMostPieces || (longestRun < kShortestRun && !hasOneReader)) {
    return std::nullopt;
  }
  result.shape = sizes;
  return result;
}

GroupInput DeferredValue::addTo(std::vector<Placement>& inputs, size_t skipped) const {
  GroupInput source{inputs.size() - skipped, pieces[0].place.layout};
  std::vector<kernels::Mosaic::Piece> tiles;
  for (const auto& [place, start] : pieces) {
    tiles.push_back({inputs.size() - skipped, start, place.layout});
    inputs.push_back(place);
  }
  if (indices) {
    source.indices = inputs.size() - skipped;
    inputs.push_back(*indices);
  } else {
    source.mosaic = kernels::Mosaic(shape, tiles);
  }
  return source;
}

}  // namespace tapeless
