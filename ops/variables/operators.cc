#include "tapeless/ops/operators.h"

#include "ops/building/toolkit.h"

namespace tapeless {
namespace {

using Arithmetic = SDVariable (SDMath::*)(const SDVariable&, const SDVariable&) const;

SDVariable numberFirst(std::string_view name, Arithmetic builder, WithLine<Num> x,
                       const SDVariable& y) {
  return BuilderCall(y.graph(), name, {}, {y}, x.line).run([&] {
    return withNumber(y, x.value, [&](const SDVariable& wide, const SDVariable& number) {
      return (y.math().*builder)(number, wide);
    });
  });
}

}  // namespace

SDVariable operator+(const SDVariable& x, const WithLine<SDVariable>& y) {
  return x.math().add(x, y.value, y.line);
}
SDVariable operator+(const SDVariable& x, WithLine<Num> y) {
  return x.math().add(x, y.value, y.line);
}
SDVariable operator+(WithLine<Num> x, const SDVariable& y) {
  return numberFirst("add", &SDMath::add, x, y);
}
SDVariable operator-(const SDVariable& x, const WithLine<SDVariable>& y) {
  return x.math().sub(x, y.value, y.line);
}
SDVariable operator-(const SDVariable& x, WithLine<Num> y) {
  return x.math().sub(x, y.value, y.line);
}
SDVariable operator-(WithLine<Num> x, const SDVariable& y) {
  return numberFirst("sub", &SDMath::sub, x, y);
}
SDVariable operator*(const SDVariable& x, const WithLine<SDVariable>& y) {
  return x.math().mul(x, y.value, y.line);
}
SDVariable operator*(const SDVariable& x, WithLine<Num> y) {
  return x.math().mul(x, y.value, y.line);
}
SDVariable operator*(WithLine<Num> x, const SDVariable& y) {
  return numberFirst("mul", &SDMath::mul, x, y);
}
SDVariable operator/(const SDVariable& x, const WithLine<SDVariable>& y) {
  return x.math().div(x, y.value, y.line);
}
SDVariable operator/(const SDVariable& x, WithLine<Num> y) {
  return x.math().div(x, y.value, y.line);
}
SDVariable operator/(WithLine<Num> x, const SDVariable& y) {
  return numberFirst("div", &SDMath::div, x, y);
}
SDVariable operator-(const WithLine<SDVariable>& x) { return x.value.neg(x.line); }

SDVariable operator<(const SDVariable& x, const WithLine<SDVariable>& y) {
  return x.lt(y.value, y.line);
}
SDVariable operator<(const SDVariable& x, WithLine<Num> y) { return x.lt(y.value, y.line); }
SDVariable operator<(WithLine<Num> x, const SDVariable& y) { return y.gt(x.value, x.line); }
SDVariable operator<=(const SDVariable& x, const WithLine<SDVariable>& y) {
  return x.lte(y.value, y.line);
}
SDVariable operator<=(const SDVariable& x, WithLine<Num> y) { return x.lte(y.value, y.line); }
SDVariable operator<=(WithLine<Num> x, const SDVariable& y) { return y.gte(x.value, x.line); }
SDVariable operator>(const SDVariable& x, const WithLine<SDVariable>& y) {
  return x.gt(y.value, y.line);
}
SDVariable operator>(const SDVariable& x, WithLine<Num> y) { return x.gt(y.value, y.line); }
SDVariable operator>(WithLine<Num> x, const SDVariable& y) { return y.lt(x.value, x.line); }
SDVariable operator>=(const SDVariable& x, const WithLine<SDVariable>& y) {
  return x.gte(y.value, y.line);
}
SDVariable operator>=(const SDVariable& x, WithLine<Num> y) { return x.gte(y.value, y.line); }
SDVariable operator>=(WithLine<Num> x, const SDVariable& y) { return y.lte(x.value, x.line); }

SDVariable operator&&(const SDVariable& x, const WithLine<SDVariable>& y) {
  return x.math().logicalAnd(x, y.value, y.line);
}
SDVariable operator||(const SDVariable& x, const WithLine<SDVariable>& y) {
  return x.math().logicalOr(x, y.value, y.line);
}
SDVariable operator!(const WithLine<SDVariable>& x) {
  return BuilderCall(x.value.graph(), "logicalNot", {}, {x.value}, x.line).run([&] {
    return logicalNot(require(x.value, kBool));
  });
}

SDVariable abs(const SDVariable& x) { return x.math().abs(x); }
SDVariable neg(const SDVariable& x) { return x.math().neg(x); }
SDVariable sign(const SDVariable& x) { return x.math().sign(x); }
SDVariable square(const SDVariable& x) { return x.math().square(x); }
SDVariable cube(const SDVariable& x) { return x.math().cube(x); }
SDVariable ceil(const SDVariable& x) { return x.math().ceil(x); }
SDVariable floor(const SDVariable& x) { return x.math().floor(x); }
SDVariable round(const SDVariable& x) { return x.math().round(x); }
SDVariable reciprocal(const SDVariable& x) { return x.math().reciprocal(x); }
SDVariable sqrt(const SDVariable& x) { return x.math().sqrt(x); }
SDVariable rsqrt(const SDVariable& x) { return x.math().rsqrt(x); }
SDVariable exp(const SDVariable& x) { return x.math().exp(x); }
SDVariable expm1(const SDVariable& x) { return x.math().expm1(x); }
SDVariable log(const SDVariable& x) { return x.math().log(x); }
SDVariable log1p(const SDVariable& x) { return x.math().log1p(x); }
SDVariable sin(const SDVariable& x) { return x.math().sin(x); }
SDVariable cos(const SDVariable& x) { return x.math().cos(x); }
SDVariable tan(const SDVariable& x) { return x.math().tan(x); }
SDVariable asin(const SDVariable& x) { return x.math().asin(x); }
SDVariable acos(const SDVariable& x) { return x.math().acos(x); }
SDVariable atan(const SDVariable& x) { return x.math().atan(x); }
SDVariable sinh(const SDVariable& x) { return x.math().sinh(x); }
SDVariable cosh(const SDVariable& x) { return x.math().cosh(x); }
SDVariable tanh(const SDVariable& x) { return x.math().tanh(x); }
SDVariable asinh(const SDVariable& x) { return x.math().asinh(x); }
SDVariable acosh(const SDVariable& x) { return x.math().acosh(x); }
SDVariable atanh(const SDVariable& x) { return x.math().atanh(x); }
SDVariable erf(const SDVariable& x) { return x.math().erf(x); }
SDVariable erfc(const SDVariable& x) { return x.math().erfc(x); }
SDVariable erfinv(const SDVariable& x) { return x.math().erfinv(x); }
SDVariable lgamma(const SDVariable& x) { return x.math().lgamma(x); }
SDVariable digamma(const SDVariable& x) { return x.math().digamma(x); }
SDVariable rectifiedTanh(const SDVariable& x) { return x.math().rectifiedTanh(x); }
SDVariable rationalTanh(const SDVariable& x) { return x.math().rationalTanh(x); }
SDVariable pow(const SDVariable& x, const SDVariable& y) { return x.math().pow(x, y); }
SDVariable pow(const SDVariable& x, Num y) { return x.math().pow(x, y); }
SDVariable pow(Num x, const SDVariable& y) { return y.math().pow(x, y); }
SDVariable atan2(const SDVariable& y, const SDVariable& x) { return y.math().atan2(y, x); }
SDVariable hypot(const SDVariable& x, const SDVariable& y) { return x.math().hypot(x, y); }

}  // namespace tapeless
