#include "ops/shape/size_lists.h"

namespace tapeless {

SDVariable flattened(const SDVariable& x) {
  return x.getShape().isVector() ? x : x.sd().reshape(x, {-1});
}

SDVariable sizesAfter(const SDVariable& x, const SDInteger& count) {
  return x.sd().stridedSlice(x.sd().shape(x), {count}, {INT64_MAX}, {1});
}

SDVariable leadingSizes(const SDVariable& x, int64_t dropped) {
  return x.sd().stridedSlice(x.shape(), {0}, {-dropped}, {1});
}

SDVariable positionsBelow(const SDVariable& count) {
  return count.sd().range(numberLike(count, 0), count, numberLike(count, 1), DataType::INT64);
}

SDVariable lengthToHold(const SDVariable& indices) {
  return indices.sd().max(indices.sd().max(indices) + 1, numberLike(indices, 0));
}

SDVariable alongAxisOf(const SDVariable& x, const SDVariable& like, int64_t axis) {
  const SDBase sd = x.sd();
  if (like.getShape().isUnknown()) {
    const SDVariable index = axis < 0 ? sd.rank(like) + axis : sd.constant(axis);
    return sd.reshape(x, sd.scatterUpdate(sd.onesLike(sd.shape(like)), index, sd.size(x)));
  }
  std::vector<int64_t> others;
  const int64_t rank = like.getShape().rank();
  for (int64_t other = 0; other < rank; ++other) {
    if (other != normalizeAxis(axis, rank)) others.push_back(other);
  }
  return insertAxes(x, others);
}

Shape shapeFromInput(const InferContext& c, size_t i) {
  c.require(i, kInt64);
  c.requireRank(i, 1);
  const std::optional<KnownInts> known = c.knownInts(i);
  if (!known) return Shape::unknown();
  std::vector<int64_t> sizes;
  for (const std::optional<int64_t>& size : *known) {
    if (size && *size < 0) throw ShapeError("a size cannot be ", *size);
    sizes.push_back(size.value_or(Shape::kUnknown));
  }
  return sizes;
}

std::optional<KnownInts> shortInts(const InferContext& c, size_t i) {
  constexpr int64_t kLongest = 256;
  return c.shape(i).size() > kLongest ? std::nullopt : c.knownInts(i);
}

}  // namespace tapeless
