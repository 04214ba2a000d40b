// Arrays that are made from their sizes and a few numbers: fills, ranges, grids and masks.

#include <algorithm>
#include <cmath>
#include <concepts>
#include <limits>
#include <type_traits>

#include "core/rounding.h"
#include "core/visit_data_type.h"
#include "kernels/movement/positions.h"
#include "ops/building/families.h"
#include "ops/shape/checks.h"

namespace tapeless {
namespace {

/// The length of a range, which may be too large for any array.
long double rangeLength(int64_t from, int64_t to, int64_t step) {
  if (step > 0 ? from >= to : from <= to) return 0;
  const auto distance = [](int64_t a, int64_t b) {
    return static_cast<uint64_t>(std::max(a, b)) - static_cast<uint64_t>(std::min(a, b));
  };
  const uint64_t length = (distance(from, to) - 1) / distance(step, 0) + 1;
  return length;
}

long double rangeLength(double from, double to, double step) {
  if (std::isfinite(from) && std::isfinite(to) && std::isfinite(step)) {
    return std::max(0.0, std::ceil((to - from) / step));
  }
  throw ValueError("a range needs finite numbers, not ", from, " to ", to, " by ", step);
}

/// The spacing of the numbers just above 1, in the coarsest floating dtype among the inputs.
double coarsestEpsilon(const InferContext& c) {
  double epsilon = 0;
  for (size_t i = 0; i < c.inputCount(); ++i) {
    if (isFloating(c.dataType(i))) epsilon = std::max(epsilon, spacingAboveOne(c.dataType(i)));
  }
  return epsilon;
}

/// (from, to, step) gives INT64 if all are integers, else DOUBLE.
struct Range {
  static constexpr size_t kInputs = 3;
  /// Whether it drops a last element that is the end but for rounding. ONNX's Range keeps it.
  bool isOpen = true;

  std::string_view name() const { return isOpen ? "open_range" : "range"; }
  TensorType infer(const InferContext& c) const {
    bool allIntegers = true;
    for (const size_t i : {0, 1, 2}) {
      c.require(i, kNumeric);
      c.requireRank(i, 0);
      allIntegers &= isInteger(c.dataType(i));
    }
    if (allIntegers) return {DataType::INT64, {length<int64_t>(c)}};
    return {DataType::DOUBLE, {length<double>(c)}};
  }
  static Rewrite::Result decompose(const Rewrite& r) {
    Vars inputs = r.inputs();
    const auto isReady = [&](const SDVariable& x) { return x.dataType() == r.output().dtype; };
    if (std::ranges::all_of(inputs, isReady)) return {};
    for (SDVariable& x : inputs) x = x.sd().castTo(x, r.output().dtype);
    if (isInteger(r.output().dtype)) return addNode(Range{false}, inputs);
    const SDVariable count = inputs[0].sd().constant(r.output().shape[0]);
    return inputs[0] + castLike(positionsBelow(count), inputs[0]) * inputs[2];
  }
  static Kernel bind(const BindContext& c) { return kernels::arithmeticSequence(c.output()); }
  static void gradient(GradContext& g) {
    const SDBase sd = g.dy().sd();
    const SDVariable positions = castLike(positionsBelow(sd.size(g.dy())), g.dy());
    if (g.needs(0)) g.set(0, castLike(sd.sum(g.dy()), g.input(0)));
    if (g.needs(2)) g.set(2, castLike(sd.dot(g.dy(), positions), g.input(2)));
  }

  template <class T>
  int64_t length(const InferContext& c) const {
    const auto known = [&](size_t i) -> std::optional<T> {
      if (const NDArray* data = c.constant(i)) return data->item<T>();
      if (const auto ints = c.ints(i)) return static_cast<T>(ints->at(0));
      return std::nullopt;
    };
    if (known(2) == 0) throw ValueError("the step of a range cannot be 0");
    if (!known(0) || !known(1) || !known(2)) return Shape::kUnknown;
    const T from = *known(0);
    const T to = *known(1);
    const T step = *known(2);
    long double count = rangeLength(from, to, step);
    if constexpr (std::floating_point<T>) {
      const double rounding = (coarsestEpsilon(c) + spacingAboveOne(DataType::DOUBLE)) *
                              (std::abs(from) + std::abs(to));
      const double stepsToEnd = (to - (from + static_cast<double>(count - 1) * step)) / step;
      if (isOpen && count > 1 && stepsToEnd <= std::min(rounding / std::abs(step), 0.25)) --count;
    }
    if (count < 0x1p63L) return static_cast<int64_t>(count);
    throw ShapeError("the range has more than 2^63 elements");
  }
};

/// 0, 1, ... up to `count`, which is an argument of that name.
SDVariable countUpTo(const SDVariable& count, std::string_view name) {
  return positionsBelow(requireNonNegative(count, count, ValueError(name, " cannot be negative")));
}

}  // namespace

SDVariable SDBase::createImpl(const Sizes& shape, DataType dtype) const {
  return broadcastTo(zero(dtype, {}), shape.toVariable(graph()));
}

SDVariable SDBase::createImpl(const Sizes& shape, DataType dtype, char order,
                              Flag /*initialize*/) const {
  requireOrder(order);
  return create(shape, dtype);
}

SDVariable SDBase::fillImpl(const Sizes& shape, DataType dtype, Num value) const {
  return broadcastTo(constant(NDArray::full({}, dtype, value)), shape.toVariable(graph()));
}

SDVariable SDBase::rangeImpl(Num from, Num to, Num step, DataType dtype) const {
  const bool allIntegers = from.isInteger() && to.isInteger() && step.isInteger();
  const auto bound = [&](Num number) {
    return constant(NDArray::full({}, allIntegers ? DataType::INT64 : DataType::DOUBLE, number));
  };
  return range(bound(from), bound(to), bound(step), dtype);
}

SDVariable SDBase::rangeImpl(const SDVariable& from, const SDVariable& to, const SDVariable& step,
                             DataType dtype) const {
  const bool rounds =
      isFloating(from.dataType()) || isFloating(to.dataType()) || isFloating(step.dataType());
  return castTo(addNode(Range{rounds}, {from, to, step}), dtype);
}

SDVariable rangeByQuotient(const SDVariable& from, const SDVariable& to, const SDVariable& step) {
  return castLike(addNode(Range{.isOpen = false}, {from, to, step}), from);
}

SDVariable SDBase::linspaceImpl(DataType dtype, Num start, Num stop, int64_t number) const {
  return linspace(constant(start.as<double>()), constant(stop.as<double>()), number, dtype);
}

SDVariable SDBase::linspaceImpl(const SDVariable& start, const SDVariable& stop,
                                const SDInteger& number, DataType dtype) const {
  const auto real = [&](const SDVariable& x) { return castTo(x, DataType::DOUBLE); };
  const SDVariable first = real(requireScalar(require(start, kNumeric)));
  const SDVariable last = real(requireScalar(require(stop, kNumeric)));
  const SDVariable count = number.toVariable(graph());
  const SDVariable i = real(countUpTo(count, "the number of points"));
  const SDVariable gaps = real(max(count - 1, numberLike(count, 1)));
  return castTo(where(last, first + gated(i, last - first) / gaps, eq(i, gaps)), dtype);
}

Vars SDMath::meshgridImpl(const Vars& inputs) const { return meshgrid(true, inputs); }

Vars SDMath::meshgridImpl(Flag cartesian, const Vars& inputs) const {
  if (inputs.empty()) throw ValueError("it needs at least one input");
  const SDBase sd(graph());
  const auto axisOf = [&](size_t i) { return cartesian && inputs.size() > 1 && i < 2 ? 1 - i : i; };
  Vars sizes(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    requireSameType(inputs[0], inputs[i]);
    sizes[axisOf(i)] = sd.shape(requireVector(inputs[i]));
  }
  const SDVariable shape = sd.concat(0, sizes);
  Vars grids;
  for (size_t i = 0; i < inputs.size(); ++i) {
    std::vector<int64_t> column(inputs.size() - axisOf(i), 1);
    column[0] = -1;
    grids.push_back(broadcastTo(sd.reshape(inputs[i], column), shape));
  }
  return grids;
}

SDVariable SDBase::oneHotImpl(const SDVariable& indices, int64_t depth) const {
  return oneHot(indices, depth, -1, 1, 0);
}

SDVariable SDBase::oneHotImpl(const SDVariable& indices, int64_t depth, int64_t axis, Num on,
                              Num off, DataType dtype) const {
  const SDVariable count = constant(depth);
  const SDVariable hot = expandDims(asClasses(require(indices, kNumeric), count), axis);
  const SDVariable classes = alongAxisOf(countUpTo(count, "the depth"), hot, axis);
  return where(constant(NDArray::full({}, dtype, on)), constant(NDArray::full({}, dtype, off)),
               eq(hot, classes));
}

SDVariable SDBase::sequenceMaskImpl(const SDVariable& lengths, const SDInteger& maxLen,
                                    DataType dtype) const {
  const SDVariable steps = countUpTo(maxLen.toVariable(graph()), "maxLen");
  return castTo(steps < expandDims(asIndices(lengths), -1), dtype);
}

SDVariable SDBase::sequenceMaskImpl(const SDVariable& lengths, DataType dtype) const {
  return sequenceMask(lengths, max(max(asIndices(lengths)), constant(int64_t{0})), dtype);
}

SDVariable SDBase::minMaxImpl(DataType dtype, int64_t minOrMax) const {
  if (minOrMax != 0 && minOrMax != 1) {
    throw ValueError("minOrMax must be 0 for the lowest value or 1 for the highest, not ",
                     minOrMax);
  }
  const Num limit = visitDataType(dtype, [&]<class T>() -> Num {
    if constexpr (HalfWidth<T>) {
      const double highest = largestFinite(dtype);
      return minOrMax == 0 ? -highest : highest;
    } else if constexpr (std::is_arithmetic_v<T>) {
      return minOrMax == 0 ? std::numeric_limits<T>::lowest() : std::numeric_limits<T>::max();
    } else {
      throw TypeError(toString(dtype), " data has no order");
    }
  });
  return constant(NDArray::full({}, dtype, limit));
}

void registerCreationOps(OpRegistry& ops) {
  ops.add(Range{.isOpen = true});
  ops.add(Range{.isOpen = false});
}

}  // namespace tapeless
