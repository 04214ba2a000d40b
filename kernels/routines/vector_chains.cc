// Routines that do two cheap operations in one pass, since a pass costs more than either.

#include "kernels/routines/tables.h"

#define HWY_TARGET_INCLUDE "kernels/routines/vector_chains.cc"
#include "kernels/routines/vector_loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapeless::kernels::HWY_NAMESPACE {
namespace {

#if HWY_NATIVE_FMA

template <Routine kRoutine, class V>
HWY_INLINE V applyLink(V a, V b) {
  if constexpr (kRoutine == Routine::Add) return hn::Add(a, b);
  if constexpr (kRoutine == Routine::Sub) return hn::Sub(a, b);
  if constexpr (kRoutine == Routine::Mul) return hn::Mul(a, b);
  if constexpr (kRoutine == Routine::MulOrZero) return mulOrZero(a, b);
  if constexpr (kRoutine == Routine::Step) return stepAbove(a, b);
  if constexpr (kRoutine == Routine::Maximum) return maximum(a, b);
  if constexpr (kRoutine == Routine::Div) return hn::Div(a, b);
  if constexpr (kRoutine == Routine::Sqrt) return hn::Sqrt(a);
  if constexpr (kRoutine == Routine::Neg) return hn::Neg(a);
}

template <class V, Routine kInner, Routine kOuter, bool kInnerIsSecond>
HWY_INLINE V chained(V a, V b, V c) {
  const V inner = applyLink<kInner>(a, b);
  return kInnerIsSecond ? applyLink<kOuter>(c, inner) : applyLink<kOuter>(inner, c);
}

/// What updaters keep their moving averages with.
template <class V>
HWY_INLINE V flushedMulAdd(V a, V b, V c) {
  return flushDenormal(chained<V, Routine::Mul, Routine::Add, false>(a, b, c));
}

template <class V, Routine kInner, bool kInnerIsSecond, Routine... kOuters>
constexpr LoopTable kChains = {
    {kOuters, VectorLoop<&chained<V, kInner, kOuters, kInnerIsSecond>, 2>::run}...};

template <class V>
MapRoutine chainOf(const RoutineChain& chain) {
  using enum Routine;
  const auto [inner, outer, innerIsSecond, last] = chain;
  if (last != None) {
    const bool isFlushedMulAdd = inner == Mul && outer == Add && last == FlushDenormal;
    return isFlushedMulAdd ? kVectorLoop<flushedMulAdd<V>> : nullptr;
  }
  // `Maximum` does not commute: of two zeros it gives the second.
  const bool commutes = outer == Add || outer == Mul || outer == MulOrZero;
  if (innerIsSecond && !commutes) {
    if (inner == Mul) return kChains<V, Mul, true, Sub>.find(outer);
    return inner == Div ? kChains<V, Div, true, Sub>.find(outer) : nullptr;
  }
  if (inner == Add) return kChains<V, Add, false, Add, Sub, Mul, MulOrZero, Maximum>.find(outer);
  if (inner == Sub) return kChains<V, Sub, false, Add, Sub, Mul>.find(outer);
  if (inner == Mul) return kChains<V, Mul, false, Add, Sub, Mul>.find(outer);
  if (inner == MulOrZero) return kChains<V, MulOrZero, false, Add>.find(outer);
  if (inner == Div) return kChains<V, Div, false, Add>.find(outer);
  if (inner == Sqrt) return kChains<V, Sqrt, false, Add>.find(outer);
  if (inner == Neg) return kChains<V, Neg, false, Add, Mul>.find(outer);
  return inner == Step ? kChains<V, Step, false, MulOrZero>.find(outer) : nullptr;
}

MapRoutine chainRoutine(const RoutineChain& chain, DataType dtype) {
  if (dtype == DataType::FLOAT) return chainOf<Vector<float>>(chain);
  return dtype == DataType::DOUBLE ? chainOf<Vector<double>>(chain) : nullptr;
}

#else

// Not worth building for processors this old.
MapRoutine chainRoutine(const RoutineChain&, DataType) { return nullptr; }

#endif

}  // namespace
}  // namespace tapeless::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapeless::kernels {

HWY_EXPORT(chainRoutine);

MapRoutine findChain(const RoutineChain& chain, DataType dtype) {
  return HWY_DYNAMIC_DISPATCH(chainRoutine)(chain, dtype);
}

}  // namespace tapeless::kernels
#endif
