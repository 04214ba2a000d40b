// The formulas of the routine table as plain loops, which serve wherever there is no vector form.

#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <string>
#include <string_view>
#include <utility>

#include "core/scalar_math.h"
#include "core/visit_data_type.h"
#include "kernels/routines/scalar_loop.h"
#include "kernels/routines/special_functions.h"
#include "kernels/routines/tables.h"

namespace tapeless::kernels {
namespace {

template <class T>
constexpr T kLeastNormal = std::numeric_limits<T>::min();

template <class T>
T negated(T x) {
  if constexpr (Integer<T>) {
    return scalar::sub(T{0}, x);
  } else {
    return -x;
  }
}

template <class T>
T absolute(T x) {
  if constexpr (Integer<T>) {
    return std::cmp_less(x, 0) ? negated(x) : x;
  } else {
    return std::abs(x);
  }
}

/// A zero and a NaN stay as they are.
template <class T>
T signOf(T x) {
  if (x > 0) return 1;
  return x == 0 || std::isnan(x) ? x : static_cast<T>(-1);
}

template <Integer T>
SameBits<T> bitsOf(T x) {
  return static_cast<SameBits<T>>(x);
}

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
T swish(T x) {
  return scalar::max(x, std::numeric_limits<T>::lowest()) * sigmoid(x);
}

template <class T>
T swishSlope(T x) {
  const T bell = sigmoid(x) * sigmoid(-x);
  return sigmoid(x) + (bell == 0 ? 0 : x * bell);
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

template <class T>
T valueOf(T x) {
  return x;
}

std::string_view valueOf(TextHandle handle) {
  return handle == nullptr ? std::string_view() : *handle;
}

template <Routine kRoutine>
struct Formula;

#define TAPELESS_FORMULA(id, name, signature, types, throws, formula)               \
  template <>                                                                       \
  struct Formula<Routine::id> {                                                     \
    template <class T, class First>                                                 \
    static auto of(First x, [[maybe_unused]] T y = {}, [[maybe_unused]] T z = {}) { \
      return formula;                                                               \
    }                                                                               \
  };
TAPELESS_ROUTINES(TAPELESS_FORMULA)
#undef TAPELESS_FORMULA

template <Routine kRoutine, class T, class Result, class... In>
Result applyFormula(In... inputs) {
  return static_cast<Result>(Formula<kRoutine>::template of<T>(inputs...));
}

template <Routine kRoutine, class T, class Result, class... In>
// NOLINTNEXTLINE(modernize-avoid-c-style-cast): it takes the enumerator for a cast.
constexpr MapRoutine kFormulaLoop = kScalarLoop<applyFormula<kRoutine, T, Result, In...>, In...>;

template <Routine kRoutine, class T>
constexpr MapRoutine formulaLoop() {
  constexpr Signature kSignature = infoOf(kRoutine).signature;
  if constexpr (kSignature == Signature::Unary) {
    return kFormulaLoop<kRoutine, T, T, T>;
  } else if constexpr (kSignature == Signature::Binary) {
    return kFormulaLoop<kRoutine, T, T, T, T>;
  } else if constexpr (kSignature == Signature::Comparison) {
    return kFormulaLoop<kRoutine, T, bool, T, T>;
  } else if constexpr (kSignature == Signature::Masked) {
    return kFormulaLoop<kRoutine, T, T, bool, T>;
  } else {
    return kFormulaLoop<kRoutine, T, T, bool, T, T>;
  }
}

/// For arrays of `Element`, which a kernel may hold as another type.
template <Routine kRoutine, class Element>
constexpr MapRoutine scalarLoop() {
  constexpr bool kOnlyMoves = kRoutine == Routine::Copy || kRoutine == Routine::Select;
  if constexpr (!infoOf(kRoutine).types.contains(dataTypeOf<Element>) ||
                (HalfWidth<Element> && !kOnlyMoves)) {
    return nullptr;
  } else if constexpr (HalfWidth<Element>) {
    return formulaLoop<kRoutine, uint16_t>();
  } else if constexpr (std::same_as<Element, bool>) {
    return formulaLoop<kRoutine, uint8_t>();
  } else if constexpr (std::same_as<Element, std::string>) {
    return formulaLoop<kRoutine, TextHandle>();
  } else {
    return formulaLoop<kRoutine, std::conditional_t<kOnlyMoves, SameBits<Element>, Element>>();
  }
}

template <class Element>
constexpr LoopTable kScalarLoops = {
#define TAPELESS_LOOP(id, ...) {Routine::id, scalarLoop<Routine::id, Element>()},
    TAPELESS_ROUTINES(TAPELESS_LOOP)
#undef TAPELESS_LOOP
};

}  // namespace

MapRoutine findScalarMap(Routine routine, DataType dtype) {
  return visitDataType(dtype, [&]<class T>() { return kScalarLoops<T>.find(routine); });
}

}  // namespace tapeless::kernels
