// Vector routines whose results are exact: arithmetic, comparisons, selection and casts.

#include <limits>

#include "kernels/routines/tables.h"

#define HWY_TARGET_INCLUDE "kernels/routines/vector_maps.cc"
#include "kernels/routines/vector_loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapeless::kernels::HWY_NAMESPACE {
namespace {

template <class V>
using Bools = VectorLike<uint8_t, V>;

template <class V>
HWY_INLINE Bools<V> toBools(MaskOf<V> mask) {
  const auto tag = kTag<Bools<V>>;
  if constexpr (HWY_TARGET == HWY_AVX3) {
    return hn::IfThenElseZero(hn::DemoteMaskTo(tag, kTag<V>, mask), hn::Set(tag, 1));
  } else {  // A mask is a vector here, and cutting its lanes short is cheaper than demoting them.
    const hn::RebindToUnsigned<hn::DFromV<V>> wide;
    return hn::TruncateTo(tag, hn::IfThenElseZero(hn::RebindMask(wide, mask), hn::Set(wide, 1)));
  }
}

template <class V>
HWY_INLINE MaskOf<V> toMask(Bools<V> bools) {
  const hn::RebindToSigned<hn::DFromV<V>> integers;
  return hn::RebindMask(kTag<V>, hn::Gt(hn::PromoteTo(integers, bools), hn::Zero(integers)));
}

template <class V>
struct Arithmetic {
  static HWY_INLINE V add(V a, V b) { return hn::Add(a, b); }
  static HWY_INLINE V sub(V a, V b) { return hn::Sub(a, b); }
  static HWY_INLINE V mul(V a, V b) { return hn::Mul(a, b); }
  static HWY_INLINE V div(V a, V b) { return hn::Div(a, b); }
  static HWY_INLINE V neg(V x) { return hn::Neg(x); }
  static HWY_INLINE V abs(V x) { return hn::Abs(x); }
  static HWY_INLINE V sqrt(V x) { return hn::Sqrt(x); }

  // On SSE2 Highway's rounding loses the sign of a zero.
  static HWY_INLINE V ceil(V x) { return hn::CopySign(hn::Ceil(x), x); }
  static HWY_INLINE V floor(V x) { return hn::CopySign(hn::Floor(x), x); }
  static HWY_INLINE V round(V x) { return hn::CopySign(hn::Round(x), x); }

  static HWY_INLINE Bools<V> eq(V a, V b) { return toBools<V>(hn::Eq(a, b)); }
  static HWY_INLINE Bools<V> neq(V a, V b) { return toBools<V>(hn::Not(hn::Eq(a, b))); }
  static HWY_INLINE Bools<V> lt(V a, V b) { return toBools<V>(hn::Lt(a, b)); }
  static HWY_INLINE Bools<V> lte(V a, V b) { return toBools<V>(hn::Le(a, b)); }

  static HWY_INLINE V sign(V x) {
    return hn::IfThenElse(hn::Gt(hn::Abs(x), splat<V>(0)), hn::CopySignToAbs(splat<V>(1), x), x);
  }

  static HWY_INLINE V finiteUnless(Bools<V> keep, V x) {
    return hn::IfThenElseZero(hn::Or(toMask<V>(keep), hn::IsFinite(x)), x);
  }

  static constexpr LoopTable kTable = {
      {Routine::Add, kUnrolledLoop<add>},
      {Routine::Sub, kUnrolledLoop<sub>},
      {Routine::Mul, kUnrolledLoop<mul>},
      {Routine::MulOrZero, kUnrolledLoop<mulOrZero<V>>},
      {Routine::FiniteUnless, kUnrolledLoop<finiteUnless>},
      {Routine::Div, kVectorLoop<div>},
      {Routine::Maximum, kUnrolledLoop<maximum<V>>},
      {Routine::Minimum, kUnrolledLoop<minimum<V>>},
      {Routine::Neg, kUnrolledLoop<neg>},
      {Routine::Abs, kUnrolledLoop<abs>},
      {Routine::Sign, kVectorLoop<sign>},
      {Routine::Step, kUnrolledLoop<stepAbove<V>>},
      {Routine::Sqrt, kVectorLoop<sqrt>},
      {Routine::Ceil, kVectorLoop<ceil>},
      {Routine::Floor, kVectorLoop<floor>},
      {Routine::Round, kVectorLoop<round>},
      {Routine::FlushDenormal, kUnrolledLoop<flushDenormal<V>>},
      {Routine::Eq, kVectorLoop<eq>},
      {Routine::Neq, kVectorLoop<neq>},
      {Routine::Lt, kVectorLoop<lt>},
      {Routine::Lte, kVectorLoop<lte>},
  };
};

/// Masks combine with those of floating-point comparisons, so they have to keep up with them.
struct Logic {
  using V = Vector<uint8_t>;

  static HWY_INLINE V both(V a, V b) { return hn::And(a, b); }
  static HWY_INLINE V either(V a, V b) { return hn::Or(a, b); }
  static HWY_INLINE V differ(V a, V b) { return hn::Xor(a, b); }
  static HWY_INLINE V agree(V a, V b) { return hn::Xor3(a, b, splat<V>(1)); }

  static constexpr LoopTable kTable = {
      {Routine::BitAnd, kVectorLoop<both>},   {Routine::BitOr, kVectorLoop<either>},
      {Routine::BitXor, kVectorLoop<differ>}, {Routine::Neq, kVectorLoop<differ>},
      {Routine::Eq, kVectorLoop<agree>},
  };
};

/// Masks such as triangles are computed from positions, for each element.
struct Positions {
  using V = Vector<int64_t>;
  using Of = Arithmetic<V>;

  static constexpr LoopTable kTable = {
      {Routine::Add, kVectorLoop<Of::add>}, {Routine::Sub, kVectorLoop<Of::sub>},
      {Routine::Eq, kVectorLoop<Of::eq>},   {Routine::Lt, kVectorLoop<Of::lt>},
      {Routine::Lte, kVectorLoop<Of::lte>},
  };
};

/// For every dtype whose elements are as large as the lanes of `V`.
template <class V>
struct Moves {
  static HWY_INLINE V copy(V x) { return x; }
  static HWY_INLINE V select(Bools<V> first, V a, V b) {
    return hn::IfThenElse(toMask<V>(first), a, b);
  }

  static constexpr LoopTable kTable = {
      {Routine::Copy, kUnrolledLoop<copy>},
      {Routine::Select, kUnrolledLoop<select>},
  };
};

struct Casts {
  using Floats = Vector<float>;
  using Doubles = Vector<double>;
  using Words = VectorLike<uint32_t, Floats>;
  using Integers = VectorLike<int32_t, Floats>;
  using HalfBits = VectorLike<uint16_t, Floats>;
  using Halves = VectorLike<hwy::float16_t, Floats>;
  using FewFloats = VectorLike<float, Doubles>;

  static HWY_INLINE Doubles widen(FewFloats x) { return hn::PromoteTo(kTag<Doubles>, x); }
  static HWY_INLINE FewFloats narrow(Doubles x) { return hn::DemoteTo(kTag<FewFloats>, x); }

  template <class V>
  static HWY_INLINE V fromBool(Bools<V> x) {
    return hn::IfThenElseZero(toMask<V>(x), splat<V>(1));
  }
  template <class V>
  static HWY_INLINE Bools<V> toBool(V x) {
    return Arithmetic<V>::neq(x, splat<V>(0));
  }

  template <class T>
  static HWY_INLINE Floats fromByte(VectorLike<T, Floats> x) {
    return fromInteger(hn::PromoteTo(kTag<Integers>, x));
  }
  static HWY_INLINE Floats fromInteger(Integers x) { return hn::ConvertTo(kTag<Floats>, x); }

  /// It saturates, and makes 0 of NaN.
  template <class T>
  static HWY_INLINE VectorLike<T, Floats> toByte(Floats x) {
    using Limits = std::numeric_limits<T>;
    const Floats bounded = hn::Clamp(hn::IfThenElseZero(hn::Eq(x, x), x),
                                     splat<Floats>(Limits::min()), splat<Floats>(Limits::max()));
    return hn::DemoteTo(kTag<VectorLike<T, Floats>>, hn::ConvertInRangeTo(kTag<Integers>, bounded));
  }

  [[maybe_unused]] static HWY_INLINE Floats fromHalf(HalfBits x) {
    return hn::PromoteTo(kTag<Floats>, hn::BitCast(kTag<Halves>, x));
  }
  [[maybe_unused]] static HWY_INLINE HalfBits toHalf(Floats x) {
    return hn::BitCast(kTag<HalfBits>, hn::DemoteTo(kTag<Halves>, x));
  }

  static HWY_INLINE Floats fromBFloat16(HalfBits x) {
    return hn::BitCast(kTag<Floats>, hn::ShiftLeft<16>(hn::PromoteTo(kTag<Words>, x)));
  }
  static HWY_INLINE HalfBits toBFloat16(Floats x) {
    return hn::TruncateTo(kTag<HalfBits>, hn::ShiftRight<16>(roundedToBFloat16(x)));
  }
};

MapRoutine mapRoutine(Routine routine, DataType dtype) {
  MapRoutine loop = nullptr;
  if (dtype == DataType::FLOAT) loop = Arithmetic<Vector<float>>::kTable.find(routine);
  if (dtype == DataType::DOUBLE) loop = Arithmetic<Vector<double>>::kTable.find(routine);
  if (dtype == DataType::BOOL) loop = Logic::kTable.find(routine);
  if (dtype == DataType::INT64) loop = Positions::kTable.find(routine);
  if (loop != nullptr) return loop;
  if (elementBytes(dtype) == 4) return Moves<Vector<uint32_t>>::kTable.find(routine);
  if (elementBytes(dtype) == 8) return Moves<Vector<uint64_t>>::kTable.find(routine);
  return nullptr;
}

MapRoutine castRoutine(DataType from, DataType to) {
  using enum DataType;
  static constexpr struct {
    DataType from, to;
    MapRoutine routine;
  } kTable[] = {
      {FLOAT, DOUBLE, kVectorLoop<Casts::widen>},
      {DOUBLE, FLOAT, kVectorLoop<Casts::narrow>},
      {BOOL, FLOAT, kVectorLoop<Casts::fromByte<uint8_t>>},
      {BOOL, DOUBLE, kVectorLoop<Casts::fromBool<Vector<double>>>},
      {FLOAT, BOOL, kVectorLoop<Casts::toBool<Vector<float>>>},
      {DOUBLE, BOOL, kVectorLoop<Casts::toBool<Vector<double>>>},
      {UINT8, FLOAT, kVectorLoop<Casts::fromByte<uint8_t>>},
      {INT8, FLOAT, kVectorLoop<Casts::fromByte<int8_t>>},
      {INT32, FLOAT, kVectorLoop<Casts::fromInteger>},
      {FLOAT, UINT8, kVectorLoop<Casts::toByte<uint8_t>>},
      {FLOAT, INT8, kVectorLoop<Casts::toByte<int8_t>>},
      {BFLOAT16, FLOAT, kVectorLoop<Casts::fromBFloat16>},
      {FLOAT, BFLOAT16, kVectorLoop<Casts::toBFloat16>},
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2 || HWY_ARCH_ARM_A64
      // Where the CPU cannot do these, Highway's stand-ins take infinities and NaN for numbers.
      {HALF, FLOAT, kVectorLoop<Casts::fromHalf>},
      {FLOAT, HALF, kVectorLoop<Casts::toHalf>},
#endif
  };
  for (const auto& row : kTable) {
    if (row.from == from && row.to == to) return row.routine;
  }
  return nullptr;
}

}  // namespace
}  // namespace tapeless::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapeless::kernels {

HWY_EXPORT(mapRoutine);
HWY_EXPORT(castRoutine);

MapRoutine findVectorMap(Routine routine, DataType dtype) {
  return HWY_DYNAMIC_DISPATCH(mapRoutine)(routine, dtype);
}

MapRoutine findVectorCast(DataType from, DataType to) {
  return HWY_DYNAMIC_DISPATCH(castRoutine)(from, to);
}

}  // namespace tapeless::kernels
#endif
