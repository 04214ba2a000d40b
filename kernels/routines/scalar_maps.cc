// Element-wise routines as plain loops: integers, and whatever has no vector form.

#include <bit>
#include <cmath>
#include <numbers>
#include <string>

#include "core/scalar_math.h"
#include "core/visit_data_type.h"
#include "kernels/routines/scalar_loop.h"
#include "kernels/routines/tables.h"

namespace tapeless::kernels {
namespace {

template <class T, auto kFunction>
constexpr MapRoutine kUnary = kScalarLoop<kFunction, T>;
template <class T, auto kFunction>
constexpr MapRoutine kBinary = kScalarLoop<kFunction, T, T>;

template <class T>
constexpr unsigned kWidth = 8 * sizeof(T);

template <std::unsigned_integral T>
T shiftLeft(T x, T count) {
  return count < kWidth<T> ? static_cast<T>(scalar::Wrapping<T>{x} << count) : T{0};
}

template <class T>
T shiftRight(T x, T count) {
  if (static_cast<SameBits<T>>(count) < kWidth<T>) return static_cast<T>(x >> count);
  return static_cast<T>(std::cmp_less(x, 0) ? -1 : 0);
}

template <class T>
T sigmoid(T x) {
  const T small = std::exp(-std::abs(x));
  return (x < 0 ? small : 1) / (1 + small);
}

template <class T>
T normalDistribution(T x) {
  return std::erfc(-x / std::numbers::sqrt2_v<T>) / 2;
}

template <class T>
T gelu(T x) {
  return scalar::max(x, std::numeric_limits<T>::lowest()) * normalDistribution(x);
}

template <class T>
T geluSlope(T x) {
  const T density = std::exp(-x * x / 2) * std::numbers::inv_sqrtpi_v<T> / std::numbers::sqrt2_v<T>;
  return normalDistribution(x) + (density == 0 ? 0 : x * density);
}

template <class T>
T softplus(T x) {
  return scalar::max(x, T{0}) + std::log1p(std::exp(-std::abs(x)));
}

std::string_view textOf(TextHandle handle) {
  return handle == nullptr ? std::string_view() : *handle;
}

template <class T>
constexpr NamedRoutine kMoves[] = {
    {"copy", kUnary<T, [](T x) { return x; }>},
    {"select", kScalarLoop<[](bool first, T a, T b) { return first ? a : b; }, bool, T, T>},
};

template <class T>
constexpr NamedRoutine kEquality[] = {
    {"eq", kBinary<T, [](T a, T b) { return a == b; }>},
    {"neq", kBinary<T, [](T a, T b) { return a != b; }>},
};

constexpr NamedRoutine kTextEquality[] = {
    {"eq", kBinary<TextHandle, [](TextHandle a, TextHandle b) { return textOf(a) == textOf(b); }>},
    {"neq", kBinary<TextHandle, [](TextHandle a, TextHandle b) { return textOf(a) != textOf(b); }>},
};

template <class T>
constexpr NamedRoutine kOrder[] = {
    {"lt", kBinary<T, [](T a, T b) { return a < b; }>},
    {"lte", kBinary<T, [](T a, T b) { return a <= b; }>},
    {"maximum", kBinary<T, scalar::max<T>>},
    {"minimum", kBinary<T, scalar::min<T>>},
};

template <std::unsigned_integral T>
constexpr NamedRoutine kWrappingArithmetic[] = {
    {"add", kBinary<T, scalar::add<T>>},
    {"sub", kBinary<T, scalar::sub<T>>},
    {"mul", kBinary<T, scalar::mul<T>>},
    {"neg", kUnary<T, [](T x) { return scalar::sub(T{0}, x); }>},
    {"bitAnd", kBinary<T, [](T a, T b) -> T { return a & b; }>},
    {"bitOr", kBinary<T, [](T a, T b) -> T { return a | b; }>},
    {"bitXor", kBinary<T, [](T a, T b) -> T { return a ^ b; }>},
    {"shiftLeft", kBinary<T, shiftLeft<T>>},
    {"rotateLeft", kBinary<T, [](T x, T count) { return std::rotl(x, count % kWidth<T>); }>},
    {"popCount", kUnary<T, [](T x) { return static_cast<T>(std::popcount(x)); }>},
};

template <Integer T>
constexpr NamedRoutine kSignAwareArithmetic[] = {
    {"div", kBinary<T, scalar::div<T>>},
    {"abs", kUnary<T, [](T x) { return std::cmp_less(x, 0) ? scalar::sub(T{0}, x) : x; }>},
    {"sign", kUnary<T, [](T x) { return static_cast<T>(x > 0 ? 1 : (x == 0 ? 0 : -1)); }>},
    {"step", kBinary<T, [](T a, T b) { return static_cast<T>(a > b); }>},
    {"shiftRight", kBinary<T, shiftRight<T>>},
};

template <class T>
constexpr NamedRoutine kFloorDivisionAndPower[] = {
    {"floorDiv", kBinary<T, scalar::floorDiv<T>>},
    {"floorMod", kBinary<T, scalar::floorMod<T>>},
    {"pow", kBinary<T, scalar::pow<T>>},
};

/// These serve a CPU without fused multiply-add, on which the vector forms rely.
template <std::floating_point T>
constexpr NamedRoutine kMath[] = {
    {"exp", kUnary<T, [](T x) { return std::exp(x); }>},
    {"expm1", kUnary<T, [](T x) { return std::expm1(x); }>},
    {"log", kUnary<T, [](T x) { return std::log(x); }>},
    {"log1p", kUnary<T, [](T x) { return std::log1p(x); }>},
    {"sin", kUnary<T, [](T x) { return std::sin(x); }>},
    {"cos", kUnary<T, [](T x) { return std::cos(x); }>},
    {"tan", kUnary<T, [](T x) { return std::tan(x); }>},
    {"asin", kUnary<T, [](T x) { return std::asin(x); }>},
    {"acos", kUnary<T, [](T x) { return std::acos(x); }>},
    {"atan", kUnary<T, [](T x) { return std::atan(x); }>},
    {"atan2", kBinary<T, [](T y, T x) { return std::atan2(y, x); }>},
    {"sinh", kUnary<T, [](T x) { return std::sinh(x); }>},
    {"cosh", kUnary<T, [](T x) { return std::cosh(x); }>},
    {"tanh", kUnary<T, [](T x) { return std::tanh(x); }>},
    {"asinh", kUnary<T, [](T x) { return std::asinh(x); }>},
    {"acosh", kUnary<T, [](T x) { return std::acosh(x); }>},
    {"atanh", kUnary<T, [](T x) { return std::atanh(x); }>},
    {"erf", kUnary<T, [](T x) { return std::erf(x); }>},
    {"erfc", kUnary<T, [](T x) { return std::erfc(x); }>},
    {"sigmoid", kUnary<T, sigmoid<T>>},
    {"softplus", kUnary<T, softplus<T>>},
    {"gelu", kUnary<T, gelu<T>>},
    {"geluSlope", kUnary<T, geluSlope<T>>},
};

MapRoutine findInAny(std::initializer_list<std::span<const NamedRoutine>> tables,
                     std::string_view name) {
  for (const auto table : tables) {
    if (const MapRoutine routine = findByName(table, name)) return routine;
  }
  return nullptr;
}

template <class T>
MapRoutine findFor(std::string_view name) {
  if constexpr (std::same_as<T, bool>) {
    return findInAny({kMoves<uint8_t>, kOrder<uint8_t>}, name);
  } else if constexpr (Integer<T>) {
    using Bits = SameBits<T>;
    return findInAny({kMoves<Bits>, kEquality<Bits>, kOrder<T>, kWrappingArithmetic<Bits>,
                      kSignAwareArithmetic<T>, kFloorDivisionAndPower<T>},
                     name);
  } else if constexpr (HalfWidth<T>) {
    return findByName(kMoves<uint16_t>, name);
  } else if constexpr (std::floating_point<T>) {
    return findInAny({kFloorDivisionAndPower<T>, kMath<T>}, name);
  } else if constexpr (Complex<T>) {
    return findInAny({kMoves<T>, kEquality<T>}, name);
  } else {
    return findByName(kTextEquality, name);
  }
}

}  // namespace

MapRoutine findScalarMap(std::string_view name, DataType dtype) {
  return visitDataType(dtype, [&]<class T>() { return findFor<T>(name); });
}

}  // namespace tapeless::kernels
