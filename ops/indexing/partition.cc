// Builders that sort rows out by label, or put labelled rows in their places.

#include "ops/indexing/rows.h"
#include "ops/shape/checks.h"

namespace tapeless {

SDVariable SDBase::sparseToDenseImpl(const SDVariable& indices, const Sizes& shape,
                                     const SDVariable& values) const {
  return sparseToDense(indices, shape, values, zero(values.dataType(), {}));
}

SDVariable SDBase::sparseToDenseImpl(const SDVariable& indices, const Sizes& shape,
                                     const SDVariable& values,
                                     const SDVariable& defaultValue) const {
  requireSameType(values, defaultValue);
  const SDVariable sizes = shape.toVariable(graph());
  const SDVariable count = sizeAt(indices, 0);
  const ShapeError badIndices("the indices must have the shape [k, rank], or [k] for rank 1");
  const SDVariable given = Sizes{sizesAfter(indices, 1), 1}.toVariable(graph());
  SDVariable depth = requireEqual(size(sizes), size(sizes), gather(given, {0}, 0), badIndices);
  depth = requireNonNegative(depth, 2 - rank(indices), badIndices);
  const SDVariable cells = reshape(asIndices(indices), {count, depth});

  const SDVariable rows =
      requireEqual(count, this->shape(values), count,
                   ShapeError("the values must be a scalar, or a vector with one for each index"));
  return scatterRows(Combine::Replace, broadcastTo(requireScalar(defaultValue), sizes), cells,
                     broadcastTo(values, expandDims(rows, 0)), {{.coordinates = true}});
}

Vars SDBase::dynamicPartitionImpl(const SDVariable& x, const SDVariable& partitions,
                                  int64_t numPartitions) const {
  requirePartCount(numPartitions, 1);
  const ShapeError noPrefix("the shape of the data must start with that of the partitions");
  const SDVariable depth =
      requireNonNegative(rank(partitions), rank(x) - rank(partitions), noPrefix);
  SDVariable labels = asIndices(partitions);
  labels = requireEqual(labels, shape(labels), slice(shape(x), {0}, {depth}), noPrefix);
  labels = requireNonNegative(labels, min(labels, numPartitions - 1 - labels),
                              IndexError("a partition is outside [0, ", numPartitions, ")"));
  Vars parts;
  for (int64_t label = 0; label < numPartitions; ++label) {
    parts.push_back(gatherNd(x, where(eq(labels, label))));
  }
  return parts;
}

SDVariable SDBase::dynamicStitchImpl(const Vars& indices, const Vars& x) const {
  if (x.empty() || indices.size() != x.size()) {
    throw ValueError("it needs as many indices as data, and at least one, not ", indices.size(),
                     " and ", x.size());
  }
  SDVariable length = constant(int64_t{0});
  for (const SDVariable& list : indices) length = max(length, lengthToHold(asIndices(list)));
  SDVariable result = create({length, sizesAfter(x[0], rank(indices[0]))}, x[0].dataType());
  for (size_t i = 0; i < x.size(); ++i) {
    requireSameType(x[0], x[i]);
    result = scatterUpdate(result, indices[i], x[i]);
  }
  return result;
}

}  // namespace tapeless
