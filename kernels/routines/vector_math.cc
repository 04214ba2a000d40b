// The table of vector routines that approximate a function.

#include "kernels/routines/tables.h"

#define HWY_TARGET_INCLUDE "kernels/routines/vector_math.cc"
#include "kernels/routines/exponential-inl.h"
#include "kernels/routines/logarithm-inl.h"
#include "kernels/routines/special-inl.h"
#include "kernels/routines/trigonometry-inl.h"
#include "kernels/routines/vector_loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapeless::kernels::HWY_NAMESPACE {
namespace {

#if HWY_NATIVE_FMA

template <class V>
constexpr LoopTable kMath = {
    {Routine::Exp, kVectorLoop<exp<V>>},         {Routine::Expm1, kVectorLoop<expm1<V>>},
    {Routine::Log, kVectorLoop<log<V>>},         {Routine::Log1p, kVectorLoop<log1p<V>>},
    {Routine::Pow, kVectorLoop<pow<V>>},         {Routine::Sin, kVectorLoop<sin<V>>},
    {Routine::Cos, kVectorLoop<cos<V>>},         {Routine::Tan, kVectorLoop<tan<V>>},
    {Routine::Asin, kVectorLoop<asin<V>>},       {Routine::Acos, kVectorLoop<acos<V>>},
    {Routine::Atan, kVectorLoop<atan<V>>},       {Routine::Atan2, kVectorLoop<atan2<V>>},
    {Routine::Sinh, kVectorLoop<sinh<V>>},       {Routine::Cosh, kVectorLoop<cosh<V>>},
    {Routine::Tanh, kVectorLoop<tanh<V>>},       {Routine::Asinh, kVectorLoop<asinh<V>>},
    {Routine::Acosh, kVectorLoop<acosh<V>>},     {Routine::Atanh, kVectorLoop<atanh<V>>},
    {Routine::Erf, kVectorLoop<erf<V>>},         {Routine::Erfc, kVectorLoop<erfc<V>>},
    {Routine::Sigmoid, kVectorLoop<sigmoid<V>>}, {Routine::Softplus, kVectorLoop<softplus<V>>},
    {Routine::Gelu, kVectorLoop<gelu<V>>},       {Routine::GeluSlope, kVectorLoop<geluSlope<V>>},
    {Routine::Swish, kVectorLoop<swish<V>>},     {Routine::SwishSlope, kVectorLoop<swishSlope<V>>},
    {Routine::Erfinv, kVectorLoop<erfinv<V>>},   {Routine::Lgamma, kVectorLoop<lgamma<V>>},
    {Routine::Digamma, kVectorLoop<digamma<V>>}, {Routine::Polygamma, kVectorLoop<polygamma<V>>},
    {Routine::Hypot, kVectorLoop<hypot<V>>},
};

MapRoutine mathRoutine(Routine routine, DataType dtype) {
  if (dtype == DataType::FLOAT) return kMath<Vector<float>>.find(routine);
  if (dtype == DataType::DOUBLE) return kMath<Vector<double>>.find(routine);
  return nullptr;
}

#else

// The algorithms need a fused multiply-add. Without one, the scalar routines serve.
MapRoutine mathRoutine(Routine, DataType) { return nullptr; }

#endif

}  // namespace
}  // namespace tapeless::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapeless::kernels {

HWY_EXPORT(mathRoutine);

MapRoutine findVectorMath(Routine routine, DataType dtype) {
  return HWY_DYNAMIC_DISPATCH(mathRoutine)(routine, dtype);
}

}  // namespace tapeless::kernels
#endif
