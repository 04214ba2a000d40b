#include "tapeless/core/scalar_methods.h"

#include <algorithm>
#include <array>
#include <compare>
#include <complex>
#include <limits>
#include <span>

#include "core/array_checks.h"
#include "core/float_mode.h"
#include "core/rounding.h"
#include "core/scalar_math.h"
#include "core/visit_data_type.h"
#include "tapeless/core/errors.h"
#include "tapeless/core/ndarray.h"

namespace tapeless {
namespace {

using enum ScalarKind;

constexpr std::array<std::string_view, static_cast<size_t>(Gte) + 1> kScalarOpNames = {
    "add", "sub",  "mul", "div", "rsub", "rdiv", "max", "min", "floorMod",
    "pow", "fill", "eq",  "neq", "lt",   "lte",  "gt",  "gte"};

bool isComparison(ScalarKind kind) { return kind >= Eq; }
bool takesComplex(ScalarKind kind) { return kind <= Rdiv || (kind >= Fill && kind <= Neq); }

/// The dtype that the data and `s` meet in. Throws unless the op takes them.
DataType commonType(ScalarKind kind, DataType dtype, const ScalarValue& s) {
  const std::string_view name = toString(kind);
  if (dtype == DataType::UTF8 || (dtype == DataType::BOOL && kind < Fill)) {
    throw TypeError(name, " does not take ", dtype, " data");
  }
  if (isComplex(dtype) || s.isComplex()) {
    if (!takesComplex(kind)) throw TypeError(name, " does not take complex numbers");
    if (isComplex(dtype)) return dtype;
    if (dtype == DataType::FLOAT) return DataType::COMPLEX64;
    if (dtype == DataType::DOUBLE) return DataType::COMPLEX128;
    throw TypeError(name, " does not take a complex number with ", dtype, " data. Cast the data");
  }
  return dtype;
}

DataType resultType(ScalarKind kind, DataType common) {
  return isComparison(kind) ? DataType::BOOL : common;
}

/// Calls `f.operator()<T>()` for a dtype that is its own `computeType` and is not UTF8.
template <class F>
void visitComputeType(DataType dtype, const F& f) {
  visitDataType(dtype, [&]<class T>() {
    if constexpr (!HalfWidth<T> && !std::same_as<T, std::string>) f.template operator()<T>();
  });
}

template <class T>
void combineInPlace(ScalarKind kind, std::span<T> values, T s) {
  const auto transform = [values](auto f) {
    for (T& x : values) x = f(x);
  };
  if (kind == Add) transform([s](T x) { return scalar::add(x, s); });
  if (kind == Sub) transform([s](T x) { return scalar::sub(x, s); });
  if (kind == Mul) transform([s](T x) { return scalar::mul(x, s); });
  if (kind == Div) transform([s](T x) { return scalar::div(x, s); });
  if (kind == Rsub) transform([s](T x) { return scalar::sub(s, x); });
  if (kind == Rdiv) transform([s](T x) { return scalar::div(s, x); });
  if constexpr (!Complex<T>) {
    if (kind == Max) transform([s](T x) { return scalar::max(x, s); });
    if (kind == Min) transform([s](T x) { return scalar::min(x, s); });
    if (kind == FloorMod) transform([s](T x) { return scalar::floorMod(x, s); });
    if (kind == Pow) transform([s](T x) { return scalar::pow(x, s); });
  }
}

/// `x` and `z` are the same elements, or apart.
template <class T>
void combineRun(ScalarKind kind, std::span<const T> x, T s, std::span<T> z) {
  if constexpr (Integer<T>) {  // Try the element that would fail before anything is written.
    T trial = kind == Rdiv && std::ranges::count(x, T{0}) > 0 ? 0 : 1;
    combineInPlace(kind, std::span(&trial, 1), s);
  }
  if (x.data() == z.data()) return combineInPlace(kind, z, s);
  // Copying a tile and changing it in the cache lets one loop, free of aliasing, serve both cases.
  constexpr size_t kTile = 8192 / sizeof(T);
  for (size_t start = 0; start < x.size(); start += kTile) {
    const std::span<T> tile = z.subspan(start, std::min(kTile, x.size() - start));
    std::copy_n(x.data() + start, tile.size(), tile.data());
    combineInPlace(kind, tile, s);
  }
}

bool holds(ScalarKind comparison, std::partial_ordering order) {
  if (comparison == Eq) return std::is_eq(order);
  if (comparison == Neq) return std::is_neq(order);
  if (comparison == Lt) return std::is_lt(order);
  if (comparison == Lte) return std::is_lteq(order);
  return comparison == Gt ? std::is_gt(order) : std::is_gteq(order);
}

/// Sets `z` to whether `x` compares so with `s`, by way of the value of `T` that is next to `s`.
template <class T>
void compareRun(ScalarKind kind, std::span<const T> x, const ScalarValue& s, bool* __restrict z) {
  using Order = std::partial_ordering;
  T pivot = s.as<T>();
  Order pivotToS = Order::equivalent;
  if constexpr (std::integral<T>) {
    using Limits = std::numeric_limits<T>;
    pivot = std::clamp(s.real(), Num(Limits::min()), Num(Limits::max())).template as<T>();
    pivotToS = Num(pivot) <=> s.real();
  }
  const bool ifUnordered = holds(kind, Order::unordered);
  const auto flips = [&](Order order) {
    return pivotToS != Order::unordered && holds(kind, order) != ifUnordered;
  };
  const bool flipIfLess = flips(Order::less);
  const bool flipIfEqual = flips(pivotToS);
  const bool flipIfGreater = flips(Order::greater);
  for (size_t i = 0; i < x.size(); ++i) {  // Without branches, so that it is vectorised.
    int flip = (x[i] == pivot) & flipIfEqual;
    if constexpr (!Complex<T>) {
      flip |= (x[i] < pivot) & flipIfLess;
      flip |= (x[i] > pivot) & flipIfGreater;
    }
    z[i] = (flip ^ ifUnordered) != 0;
  }
}

/// `s` with the precision of 16-bit data, which is computed with as FLOAT.
ScalarValue roundedFor(DataType dtype, const ScalarValue& s) {
  if (dtype == DataType::HALF) return s.as<Half>();
  return dtype == DataType::BFLOAT16 ? s.as<BFloat16>() : s;
}

/// For any kind but Fill, once the arguments are known to be right.
void combineInto(ScalarKind kind, const NDArray& x, const ScalarValue& s, DataType common,
                 const NDArray& z) {
  const DataType inputType = computeType(common);
  const DataType outputType = resultType(kind, inputType);
  const NDArray input = x.dataType() == inputType ? x.contiguous() : x.castTo(inputType);
  const bool direct =
      z.isContiguous() && z.dataType() == outputType &&
      (!z.overlaps(input) || (!isComparison(kind) && z.rawData() == input.rawData()));
  const NDArray output = direct ? z : NDArray::uninitialized(z.shape(), outputType);
  visitComputeType(inputType, [&]<class T>() {
    if (isComparison(kind)) {
      compareRun(kind, input.data<const T>(), s, output.data<bool>().data());
    } else if constexpr (!std::same_as<T, bool>) {
      combineRun(kind, input.data<const T>(), s.as<T>(), output.data<T>());
    }
  });
  if (!direct) z.copyFrom(outputType == z.dataType() ? output : output.castTo(z.dataType()));
}

}  // namespace

std::string_view toString(ScalarKind kind) {
  const auto position = static_cast<size_t>(kind);
  if (position >= kScalarOpNames.size()) {
    throw ValueError("the number ", position, " is not a ScalarKind");
  }
  return kScalarOpNames[position];
}

NDArray NDArray::combine(ScalarKind kind, const ScalarValue& s) const {
  return combine(kind, s,
                 uninitialized(shape(), resultType(kind, commonType(kind, dataType(), s))));
}

NDArray NDArray::combine(ScalarKind kind, const ScalarValue& s, const NDArray& z) const {
  const StandardFloatMode mode;
  const DataType common = commonType(kind, dataType(), s);
  try {
    z.storage().requireWritable();
    detail::requireSameType(resultType(kind, common), z.dataType());
    detail::requireSameShape(shape(), z.shape());
    if (!isComparison(kind)) s.real().requireFits(common);
    if (kind != Fill) {
      const bool needsRoom = isFloating(common) && leavesRange(s.real().as<double>(), common);
      const DataType working = needsRoom ? DataType::DOUBLE : common;
      combineInto(kind, *this, roundedFor(working, s), working, z);
    } else if (isComplex(common)) {
      z.fillWith(scalarOf(s.as<std::complex<double>>()).castTo(common).rawData());
    } else {
      z.fillWith(full(Shape::scalar(), common, s.real()).rawData());
    }
  } catch (Error& error) {
    error.addContext(std::string(toString(kind)));
    throw;
  }
  return z;
}

}  // namespace tapeless
