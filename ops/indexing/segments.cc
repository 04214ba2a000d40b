// Reductions of the rows that share an id.

#include <limits>

#include "ops/indexing/rows.h"
#include "ops/shape/checks.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

/// The rows of some data, each with the id of its segment.
class Segments {
 public:
  static Segments unsorted(V data, V ids, const SDInteger& count) {
    const SDVariable given = count.toVariable(data.graph());
    return {data, asIndices(requireVector(ids)),
            requireNonNegative(given, given, ValueError("numSegments cannot be negative"))};
  }

  static Segments sorted(V data, V ids) {
    const SDBase sd = data.sd();
    SDVariable checked = asIndices(requireVector(ids));
    checked = requireNonNegative(checked, checked, IndexError("an id cannot be negative"));
    const SDVariable rises =
        sd.stridedSlice(checked, {1}, {INT64_MAX}, {1}) - sd.stridedSlice(checked, {0}, {-1}, {1});
    checked = requireNonNegative(
        checked, rises, ValueError("the ids must not decrease. Use the unsortedSegment form"));
    return {data, checked, lengthToHold(checked)};
  }

  SDVariable sum() const { return finished(wideFold(Combine::Add, 0)); }
  SDVariable product() const { return finished(wideFold(Combine::Mul, 1)); }
  SDVariable max() const { return extreme(Combine::Max); }
  SDVariable min() const { return extreme(Combine::Min); }

  /// The sum over the number of rows, or over its square root.
  SDVariable mean(bool overRoot = false) const {
    require(data_, kFloating);
    const SDVariable total = wideFold(Combine::Add, 0);
    const SDVariable none = sd_.create({count_}, DataType::DOUBLE);
    const SDVariable rows = sd_.max(
        sd_.scatterAdd(none, ids_, sd_.onesLike(ids_, DataType::DOUBLE)), numberLike(none, 1));
    return finished(total / alongAxisOf(overRoot ? sqrt(rows) : rows, data_, 0));
  }

 private:
  Segments(V data, SDVariable ids, SDVariable count)
      : sd_(data.sd()),
        data_(require(data, kNumeric)),
        ids_(std::move(ids)),
        count_(std::move(count)) {
    checkRankAtLeast(data, 1);
  }

  SDVariable table(V identity) const {
    return broadcastTo(identity, Sizes{count_, sizesAfter(data_, 1)}.toVariable(sd_.graph()));
  }

  /// Floating data is folded in DOUBLE, so that long segments stay accurate.
  SDVariable wideFold(Combine combine, Num identity) const {
    const DataType dtype = isFloating(data_.dataType()) ? DataType::DOUBLE : data_.dataType();
    const SDVariable start = table(sd_.constant(NDArray::full({}, dtype, identity)));
    return scatterRows(combine, start, ids_, widened(data_));
  }

  SDVariable extreme(Combine combine) const {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    const bool isMax = combine == Combine::Max;
    const SDVariable identity = isFloating(data_.dataType())
                                    ? numberLike(data_, isMax ? -kInfinity : kInfinity)
                                    : sd_.minMax(data_.dataType(), isMax ? 0 : 1);
    return scatterRows(combine, table(identity), ids_, data_, {.startsEmpty = true});
  }

  SDVariable finished(V wide) const { return sd_.castTo(wide, data_.dataType()); }

  SDBase sd_;
  SDVariable data_;
  SDVariable ids_;
  SDVariable count_;
};

}  // namespace

SDVariable SDBase::segmentSumImpl(V data, V ids) const { return Segments::sorted(data, ids).sum(); }

SDVariable SDBase::segmentProdImpl(V data, V ids) const {
  return Segments::sorted(data, ids).product();
}

SDVariable SDBase::segmentMaxImpl(V data, V ids) const { return Segments::sorted(data, ids).max(); }

SDVariable SDBase::segmentMinImpl(V data, V ids) const { return Segments::sorted(data, ids).min(); }

SDVariable SDBase::segmentMeanImpl(V data, V ids) const {
  return Segments::sorted(data, ids).mean();
}

SDVariable SDBase::unsortedSegmentSumImpl(V data, V ids, const SDInteger& numSegments) const {
  return Segments::unsorted(data, ids, numSegments).sum();
}

SDVariable SDBase::unsortedSegmentProdImpl(V data, V ids, const SDInteger& numSegments) const {
  return Segments::unsorted(data, ids, numSegments).product();
}

SDVariable SDBase::unsortedSegmentMaxImpl(V data, V ids, const SDInteger& numSegments) const {
  return Segments::unsorted(data, ids, numSegments).max();
}

SDVariable SDBase::unsortedSegmentMinImpl(V data, V ids, const SDInteger& numSegments) const {
  return Segments::unsorted(data, ids, numSegments).min();
}

SDVariable SDBase::unsortedSegmentMeanImpl(V data, V ids, const SDInteger& numSegments) const {
  return Segments::unsorted(data, ids, numSegments).mean();
}

SDVariable SDBase::unsortedSegmentSqrtNImpl(V data, V ids, const SDInteger& numSegments) const {
  return Segments::unsorted(data, ids, numSegments).mean(/*overRoot=*/true);
}

}  // namespace tapeless
