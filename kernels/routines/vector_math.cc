// The table of vector routines that approximate a function.

#include "kernels/routines/tables.h"

#define HWY_TARGET_INCLUDE "kernels/routines/vector_math.cc"
#include "kernels/routines/exponential-inl.h"
#include "kernels/routines/logarithm-inl.h"
#include "kernels/routines/trigonometry-inl.h"
#include "kernels/routines/vector_loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapeless::kernels::HWY_NAMESPACE {
namespace {

#if HWY_NATIVE_FMA

template <class V>
constexpr NamedRoutine kMath[] = {
    {"exp", kVectorLoop<exp<V>>},         {"expm1", kVectorLoop<expm1<V>>},
    {"log", kVectorLoop<log<V>>},         {"log1p", kVectorLoop<log1p<V>>},
    {"pow", kVectorLoop<pow<V>>},         {"sin", kVectorLoop<sin<V>>},
    {"cos", kVectorLoop<cos<V>>},         {"tan", kVectorLoop<tan<V>>},
    {"asin", kVectorLoop<asin<V>>},       {"acos", kVectorLoop<acos<V>>},
    {"atan", kVectorLoop<atan<V>>},       {"atan2", kVectorLoop<atan2<V>>},
    {"sinh", kVectorLoop<sinh<V>>},       {"cosh", kVectorLoop<cosh<V>>},
    {"tanh", kVectorLoop<tanh<V>>},       {"asinh", kVectorLoop<asinh<V>>},
    {"acosh", kVectorLoop<acosh<V>>},     {"atanh", kVectorLoop<atanh<V>>},
    {"erf", kVectorLoop<erf<V>>},         {"erfc", kVectorLoop<erfc<V>>},
    {"sigmoid", kVectorLoop<sigmoid<V>>}, {"softplus", kVectorLoop<softplus<V>>},
    {"gelu", kVectorLoop<gelu<V>>},       {"geluSlope", kVectorLoop<geluSlope<V>>},
};

MapRoutine mathRoutine(std::string_view name, DataType dtype) {
  if (dtype == DataType::FLOAT) return findByName(kMath<Vector<float>>, name);
  if (dtype == DataType::DOUBLE) return findByName(kMath<Vector<double>>, name);
  return nullptr;
}

#else

// The algorithms need a fused multiply-add. Without one, the scalar routines serve.
MapRoutine mathRoutine(std::string_view, DataType) { return nullptr; }

#endif

}  // namespace
}  // namespace tapeless::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapeless::kernels {

HWY_EXPORT(mathRoutine);

MapRoutine findVectorMath(std::string_view name, DataType dtype) {
  return HWY_DYNAMIC_DISPATCH(mathRoutine)(name, dtype);
}

}  // namespace tapeless::kernels
#endif
