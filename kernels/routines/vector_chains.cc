// Routines that do two cheap operations in one pass, since a pass costs more than either.

#include <algorithm>
#include <array>

#include "kernels/routines.h"

#define HWY_TARGET_INCLUDE "kernels/routines/vector_chains.cc"
#include "kernels/routines/vector_loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapeless::kernels::HWY_NAMESPACE {
namespace {

#if HWY_NATIVE_FMA

enum Link : uint8_t {
  kAdd,
  kSub,
  kMul,
  kMulOrZero,
  kStep,
  kMaximum,
  kDiv,
  kSqrt,
  kNeg,
  kSubtractFrom
};
constexpr std::array<std::string_view, 9> kLinkNames = {
    "add", "sub", "mul", "mulOrZero", "step", "maximum", "div", "sqrt", "neg"};

template <Link kLink, class V>
HWY_INLINE V applyLink(V a, V b) {
  if constexpr (kLink == kAdd) return hn::Add(a, b);
  if constexpr (kLink == kSub) return hn::Sub(a, b);
  if constexpr (kLink == kMul) return hn::Mul(a, b);
  if constexpr (kLink == kMulOrZero) return mulOrZero(a, b);
  if constexpr (kLink == kStep) return stepAbove(a, b);
  if constexpr (kLink == kMaximum) return maximum(a, b);
  if constexpr (kLink == kDiv) return hn::Div(a, b);
  if constexpr (kLink == kSqrt) return hn::Sqrt(a);
  if constexpr (kLink == kNeg) return hn::Neg(a);
  if constexpr (kLink == kSubtractFrom) return hn::Sub(b, a);
}

template <class V, Link kInner, Link kOuter>
HWY_INLINE V chained(V a, V b, V c) {
  return applyLink<kOuter>(applyLink<kInner>(a, b), c);
}

template <class V, Link kInner, Link... kOuters>
MapRoutine chainOf(int64_t outer) {
  MapRoutine found = nullptr;
  ((found = outer == kOuters ? VectorLoop<&chained<V, kInner, kOuters>, 2>::run : found), ...);
  return found;
}

template <class V>
MapRoutine chainOf(int64_t inner, int64_t outer) {
  if (inner == kAdd) return chainOf<V, kAdd, kAdd, kSub, kMul, kMulOrZero, kMaximum>(outer);
  if (inner == kSub) return chainOf<V, kSub, kAdd, kSub, kMul>(outer);
  if (inner == kMul) return chainOf<V, kMul, kAdd, kSub, kSubtractFrom, kMul>(outer);
  if (inner == kMulOrZero) return chainOf<V, kMulOrZero, kAdd>(outer);
  if (inner == kDiv) return chainOf<V, kDiv, kAdd, kSubtractFrom>(outer);
  if (inner == kSqrt) return chainOf<V, kSqrt, kAdd>(outer);
  if (inner == kNeg) return chainOf<V, kNeg, kAdd, kMul>(outer);
  return inner == kStep ? chainOf<V, kStep, kMulOrZero>(outer) : nullptr;
}

/// What updaters keep their moving averages with.
template <class V>
HWY_INLINE V flushedMulAdd(V a, V b, V c) {
  return flushDenormal(chained<V, kMul, kAdd>(a, b, c));
}

MapRoutine chainRoutine(std::string_view inner, std::string_view outer, bool innerIsSecond,
                        DataType dtype) {
  if (inner == "mul add" && outer == "flushDenormal") {
    return dtype == DataType::FLOAT ? kVectorLoop<flushedMulAdd<Vector<float>>>
                                    : kVectorLoop<flushedMulAdd<Vector<double>>>;
  }
  const auto linkOf = [](std::string_view name) -> int64_t {
    const auto* found = std::ranges::find(kLinkNames, name);
    return found == kLinkNames.end() ? -1 : found - kLinkNames.begin();
  };
  int64_t last = linkOf(outer);
  if (innerIsSecond && last == kMaximum) return nullptr;  // Of two zeros it gives the second.
  if (innerIsSecond && last == kSub) last = kSubtractFrom;
  if (dtype == DataType::FLOAT) return chainOf<Vector<float>>(linkOf(inner), last);
  return dtype == DataType::DOUBLE ? chainOf<Vector<double>>(linkOf(inner), last) : nullptr;
}

#else

// Not worth building for processors this old.
MapRoutine chainRoutine(std::string_view, std::string_view, bool, DataType) { return nullptr; }

#endif

}  // namespace
}  // namespace tapeless::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapeless::kernels {

HWY_EXPORT(chainRoutine);

MapRoutine findChain(std::string_view inner, std::string_view outer, bool innerIsSecond,
                     DataType dtype) {
  return HWY_DYNAMIC_DISPATCH(chainRoutine)(inner, outer, innerIsSecond, dtype);
}

}  // namespace tapeless::kernels
#endif
