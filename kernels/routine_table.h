#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "tapeless/core/data_type.h"

/// Every element-wise routine: its enumerator, its name, its `Signature`, the dtypes of its data,
/// when it `Throws`, and its formula. The formula gives one element from the inputs x, y and z,
/// where the data has the type T. It is compiled in routines/scalar_maps.cc, which has its helpers.
///
/// The ops that apply these routines have the same names, so saved files hold them.
// clang-format off
#define TAPELESS_ROUTINES(ROW)                                                                     \
  ROW(None, "none", Unary, kNoType, Never, x)                                                      \
  ROW(Copy, "copy", Unary, kAnyType, Never, x)                                                     \
  ROW(Select, "select", Select, kAnyType, Never, x ? y : z)                                        \
  ROW(FiniteUnless, "finiteUnless", Masked, kFloating, Never, x || std::isfinite(y) ? y : 0)       \
  ROW(Eq, "eq", Comparison, kAnyType, Never, valueOf(x) == valueOf(y))                             \
  ROW(Neq, "neq", Comparison, kAnyType, Never, valueOf(x) != valueOf(y))                           \
  ROW(Lt, "lt", Comparison, kNumericOrBool, Never, x < y)                                          \
  ROW(Lte, "lte", Comparison, kNumericOrBool, Never, x <= y)                                       \
  ROW(Add, "add", Binary, kNumeric, Never, scalar::add(x, y))                                      \
  ROW(Sub, "sub", Binary, kNumeric, Never, scalar::sub(x, y))                                      \
  ROW(Mul, "mul", Binary, kNumeric, Never, scalar::mul(x, y))                                      \
  ROW(MulOrZero, "mulOrZero", Binary, kFloating, Never, x == 0 || y == 0 ? 0 : x * y)              \
  ROW(Div, "div", Binary, kNumeric, OnIntegers, scalar::div(x, y))                                 \
  ROW(FloorDiv, "floorDiv", Binary, kNumeric, OnIntegers, scalar::floorDiv(x, y))                  \
  ROW(FloorMod, "floorMod", Binary, kNumeric, OnIntegers, scalar::floorMod(x, y))                  \
  ROW(Pow, "pow", Binary, kNumeric, OnIntegers, scalar::pow(x, y))                                 \
  ROW(Maximum, "maximum", Binary, kNumeric, Never, scalar::max(x, y))                              \
  ROW(Minimum, "minimum", Binary, kNumeric, Never, scalar::min(x, y))                              \
  ROW(Step, "step", Binary, kNumeric, Never, x > y)                                                \
  ROW(Neg, "neg", Unary, kNumeric, Never, negated(x))                                              \
  ROW(Abs, "abs", Unary, kNumeric, Never, absolute(x))                                             \
  ROW(Sign, "sign", Unary, kNumeric, Never, signOf(x))                                             \
  ROW(BitAnd, "bitAnd", Binary, kIntegersOrBool, Never, x & y)                                     \
  ROW(BitOr, "bitOr", Binary, kIntegersOrBool, Never, x | y)                                       \
  ROW(BitXor, "bitXor", Binary, kIntegersOrBool, Never, x ^ y)                                     \
  ROW(ShiftLeft, "shiftLeft", Binary, kIntegers, Never, shiftLeft(bitsOf(x), bitsOf(y)))           \
  ROW(ShiftRight, "shiftRight", Binary, kIntegers, Never, shiftRight(x, y))                        \
  ROW(RotateLeft, "rotateLeft", Binary, kIntegers, Never, std::rotl(bitsOf(x), bitsOf(y) % kWidth<T>))\
  ROW(PopCount, "popCount", Unary, kIntegers, Never, std::popcount(bitsOf(x)))                     \
  ROW(Ceil, "ceil", Unary, kFloating, Never, std::ceil(x))                                         \
  ROW(Floor, "floor", Unary, kFloating, Never, std::floor(x))                                      \
  ROW(Round, "round", Unary, kFloating, Never, std::nearbyint(x))                                  \
  ROW(FlushDenormal, "flushDenormal", Unary, kFloating, Never, std::abs(x) < kLeastNormal<T> ? 0 : x)\
  ROW(Sqrt, "sqrt", Unary, kFloating, Never, std::sqrt(x))                                         \
  ROW(Exp, "exp", Unary, kFloating, Never, std::exp(x))                                            \
  ROW(Expm1, "expm1", Unary, kFloating, Never, std::expm1(x))                                      \
  ROW(Log, "log", Unary, kFloating, Never, std::log(x))                                            \
  ROW(Log1p, "log1p", Unary, kFloating, Never, std::log1p(x))                                      \
  ROW(Sin, "sin", Unary, kFloating, Never, std::sin(x))                                            \
  ROW(Cos, "cos", Unary, kFloating, Never, std::cos(x))                                            \
  ROW(Tan, "tan", Unary, kFloating, Never, std::tan(x))                                            \
  ROW(Asin, "asin", Unary, kFloating, Never, std::asin(x))                                         \
  ROW(Acos, "acos", Unary, kFloating, Never, std::acos(x))                                         \
  ROW(Atan, "atan", Unary, kFloating, Never, std::atan(x))                                         \
  ROW(Atan2, "atan2", Binary, kFloating, Never, std::atan2(x, y))                                  \
  ROW(Sinh, "sinh", Unary, kFloating, Never, std::sinh(x))                                         \
  ROW(Cosh, "cosh", Unary, kFloating, Never, std::cosh(x))                                         \
  ROW(Tanh, "tanh", Unary, kFloating, Never, std::tanh(x))                                         \
  ROW(Asinh, "asinh", Unary, kFloating, Never, std::asinh(x))                                      \
  ROW(Acosh, "acosh", Unary, kFloating, Never, std::acosh(x))                                      \
  ROW(Atanh, "atanh", Unary, kFloating, Never, std::atanh(x))                                      \
  ROW(Erf, "erf", Unary, kFloating, Never, std::erf(x))                                            \
  ROW(Erfc, "erfc", Unary, kFloating, Never, std::erfc(x))                                         \
  ROW(Erfinv, "erfinv", Unary, kFloating, Never, special::erfinv(x))                               \
  ROW(Lgamma, "lgamma", Unary, kFloating, Never, special::lgamma(x))                               \
  ROW(Digamma, "digamma", Unary, kFloating, Never, special::digamma(x))                            \
  ROW(Polygamma, "polygamma", Binary, kFloating, Never, special::polygamma(x, y))                  \
  ROW(Hypot, "hypot", Binary, kFloating, Never, std::hypot(x, y))                                  \
  ROW(Sigmoid, "sigmoid", Unary, kFloating, Never, sigmoid(x))                                     \
  ROW(Softplus, "softplus", Unary, kFloating, Never, softplus(x))                                  \
  ROW(Swish, "swish", Unary, kFloating, Never, swish(x))                                           \
  ROW(SwishSlope, "swishSlope", Unary, kFloating, Never, swishSlope(x))                            \
  ROW(Gelu, "gelu", Unary, kFloating, Never, gelu(x))                                              \
  ROW(GeluSlope, "geluSlope", Unary, kFloating, Never, geluSlope(x))
// clang-format on

namespace tapeless::kernels {

/// The first, `None`, stands for the lack of a routine.
enum class Routine : uint8_t {
#define TAPELESS_ENUMERATOR(id, ...) id,
  TAPELESS_ROUTINES(TAPELESS_ENUMERATOR)
#undef TAPELESS_ENUMERATOR
};

/// The types of a routine's inputs and of its result, where T is that of the data.
enum class Signature : uint8_t {
  Unary,       ///< (T) gives T.
  Binary,      ///< (T, T) gives T.
  Comparison,  ///< (T, T) gives BOOL.
  Masked,      ///< (BOOL, T) gives T.
  Select,      ///< (BOOL, T, T) gives T.
};

enum class Throws : uint8_t { Never, OnIntegers };

struct RoutineInfo {
  Routine routine;
  std::string_view name;
  Signature signature;
  TypeClass types;
  Throws throws;

  constexpr size_t arity() const {
    if (signature == Signature::Unary) return 1;
    return signature == Signature::Select ? 3 : 2;
  }
  constexpr DataType inputType(size_t input, DataType data) const {
    const bool hasMask = signature == Signature::Masked || signature == Signature::Select;
    return hasMask && input == 0 ? DataType::BOOL : data;
  }
  constexpr DataType resultType(DataType data) const {
    return signature == Signature::Comparison ? DataType::BOOL : data;
  }
};

inline constexpr size_t kMaxArity = 3;
inline constexpr TypeClass kNoType{"of no dtype", [](DataType) { return false; }};

inline constexpr std::array kRoutines = {
#define TAPELESS_INFO(id, name, signature, types, throws, ...) \
  RoutineInfo{Routine::id, name, Signature::signature, types, Throws::throws},
    TAPELESS_ROUTINES(TAPELESS_INFO)
#undef TAPELESS_INFO
};

constexpr const RoutineInfo& infoOf(Routine routine) {
  return kRoutines[static_cast<size_t>(routine)];
}

static_assert(Routine{} == Routine::None, "`OpTraits::routine` starts as `Routine{}`");

}  // namespace tapeless::kernels
