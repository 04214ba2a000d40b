#pragma once

#include <cstdint>
#include <string_view>

#include "tapeless/core/scalar_value.h"

namespace [[gnu::visibility("default")]] tapeless {

/// The ways to combine every element x of an array with one number s.
enum class ScalarKind : uint8_t {
  Add,
  Sub,
  Mul,
  Div,   ///< Integers truncate toward zero.
  Rsub,  ///< s - x
  Rdiv,  ///< s / x
  Max,
  Min,
  FloorMod,  ///< The remainder with the sign of s.
  Pow,
  Fill,  ///< s
  Eq,
  Neq,
  Lt,
  Lte,
  Gt,
  Gte,
};

/// The name of the method, such as "floorMod".
std::string_view toString(ScalarKind kind);

/// Gives an array class a name for each `ScalarKind` of its `combine` and `combineInPlace`, which
/// say how dtypes are handled. `Dense` is NDArray, which is incomplete here.
template <class Self, class Dense>
class ScalarMethods {
  using S = const ScalarValue&;

 public:
  // Into a new array.
  Self add(S s) const { return self().combine(ScalarKind::Add, s); }
  Self sub(S s) const { return self().combine(ScalarKind::Sub, s); }
  Self mul(S s) const { return self().combine(ScalarKind::Mul, s); }
  Self div(S s) const { return self().combine(ScalarKind::Div, s); }
  Self rsub(S s) const { return self().combine(ScalarKind::Rsub, s); }
  Self rdiv(S s) const { return self().combine(ScalarKind::Rdiv, s); }
  Self max(S s) const { return self().combine(ScalarKind::Max, s); }
  Self min(S s) const { return self().combine(ScalarKind::Min, s); }
  Self floorMod(S s) const { return self().combine(ScalarKind::FloorMod, s); }
  Self pow(S s) const { return self().combine(ScalarKind::Pow, s); }
  Self eq(S s) const { return self().combine(ScalarKind::Eq, s); }
  Self neq(S s) const { return self().combine(ScalarKind::Neq, s); }
  Self lt(S s) const { return self().combine(ScalarKind::Lt, s); }
  Self lte(S s) const { return self().combine(ScalarKind::Lte, s); }
  Self gt(S s) const { return self().combine(ScalarKind::Gt, s); }
  Self gte(S s) const { return self().combine(ScalarKind::Gte, s); }

  // Into z, which they return.
  Dense add(S s, const Dense& z) const { return self().combine(ScalarKind::Add, s, z); }
  Dense sub(S s, const Dense& z) const { return self().combine(ScalarKind::Sub, s, z); }
  Dense mul(S s, const Dense& z) const { return self().combine(ScalarKind::Mul, s, z); }
  Dense div(S s, const Dense& z) const { return self().combine(ScalarKind::Div, s, z); }
  Dense rsub(S s, const Dense& z) const { return self().combine(ScalarKind::Rsub, s, z); }
  Dense rdiv(S s, const Dense& z) const { return self().combine(ScalarKind::Rdiv, s, z); }
  Dense max(S s, const Dense& z) const { return self().combine(ScalarKind::Max, s, z); }
  Dense min(S s, const Dense& z) const { return self().combine(ScalarKind::Min, s, z); }
  Dense floorMod(S s, const Dense& z) const { return self().combine(ScalarKind::FloorMod, s, z); }
  Dense pow(S s, const Dense& z) const { return self().combine(ScalarKind::Pow, s, z); }
  Dense eq(S s, const Dense& z) const { return self().combine(ScalarKind::Eq, s, z); }
  Dense neq(S s, const Dense& z) const { return self().combine(ScalarKind::Neq, s, z); }
  Dense lt(S s, const Dense& z) const { return self().combine(ScalarKind::Lt, s, z); }
  Dense lte(S s, const Dense& z) const { return self().combine(ScalarKind::Lte, s, z); }
  Dense gt(S s, const Dense& z) const { return self().combine(ScalarKind::Gt, s, z); }
  Dense gte(S s, const Dense& z) const { return self().combine(ScalarKind::Gte, s, z); }

  // In place.
  Self addi(S s) const { return self().combineInPlace(ScalarKind::Add, s); }
  Self subi(S s) const { return self().combineInPlace(ScalarKind::Sub, s); }
  Self muli(S s) const { return self().combineInPlace(ScalarKind::Mul, s); }
  Self divi(S s) const { return self().combineInPlace(ScalarKind::Div, s); }
  Self rsubi(S s) const { return self().combineInPlace(ScalarKind::Rsub, s); }
  Self rdivi(S s) const { return self().combineInPlace(ScalarKind::Rdiv, s); }
  Self maxi(S s) const { return self().combineInPlace(ScalarKind::Max, s); }
  Self mini(S s) const { return self().combineInPlace(ScalarKind::Min, s); }
  Self floorModi(S s) const { return self().combineInPlace(ScalarKind::FloorMod, s); }
  Self powi(S s) const { return self().combineInPlace(ScalarKind::Pow, s); }
  Self fill(S s) const { return self().combineInPlace(ScalarKind::Fill, s); }

  friend Self operator+(const Self& x, S s) { return x.add(s); }
  friend Self operator-(const Self& x, S s) { return x.sub(s); }
  friend Self operator*(const Self& x, S s) { return x.mul(s); }
  friend Self operator/(const Self& x, S s) { return x.div(s); }
  friend Self operator+(S s, const Self& x) { return x.add(s); }
  friend Self operator-(S s, const Self& x) { return x.rsub(s); }
  friend Self operator*(S s, const Self& x) { return x.mul(s); }
  friend Self operator/(S s, const Self& x) { return x.rdiv(s); }
  friend Self operator+=(const Self& x, S s) { return x.addi(s); }
  friend Self operator-=(const Self& x, S s) { return x.subi(s); }
  friend Self operator*=(const Self& x, S s) { return x.muli(s); }
  friend Self operator/=(const Self& x, S s) { return x.divi(s); }

 private:
  friend Self;
  ScalarMethods() = default;

  const Self& self() const { return static_cast<const Self&>(*this); }
};

}  // namespace tapeless
