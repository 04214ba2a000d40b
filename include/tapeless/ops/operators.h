#pragma once

#include "tapeless/ops/sd_variable.h"

/// Operators and free functions that build. A number beside a variable takes the variable's dtype.
/// The assigning forms rebind the handle, and leave the value that it had in the graph.
namespace [[gnu::visibility("default")]] tapeless {

SDVariable operator+(const SDVariable& x, const WithLine<SDVariable>& y);
SDVariable operator+(const SDVariable& x, WithLine<Num> y);
SDVariable operator+(WithLine<Num> x, const SDVariable& y);
SDVariable operator-(const SDVariable& x, const WithLine<SDVariable>& y);
SDVariable operator-(const SDVariable& x, WithLine<Num> y);
SDVariable operator-(WithLine<Num> x, const SDVariable& y);
SDVariable operator*(const SDVariable& x, const WithLine<SDVariable>& y);
SDVariable operator*(const SDVariable& x, WithLine<Num> y);
SDVariable operator*(WithLine<Num> x, const SDVariable& y);
SDVariable operator/(const SDVariable& x, const WithLine<SDVariable>& y);
SDVariable operator/(const SDVariable& x, WithLine<Num> y);
SDVariable operator/(WithLine<Num> x, const SDVariable& y);
SDVariable operator-(const WithLine<SDVariable>& x);

inline SDVariable& operator+=(SDVariable& x, const WithLine<SDVariable>& y) { return x = x + y; }
inline SDVariable& operator+=(SDVariable& x, WithLine<Num> y) { return x = x + y; }
inline SDVariable& operator-=(SDVariable& x, const WithLine<SDVariable>& y) { return x = x - y; }
inline SDVariable& operator-=(SDVariable& x, WithLine<Num> y) { return x = x - y; }
inline SDVariable& operator*=(SDVariable& x, const WithLine<SDVariable>& y) { return x = x * y; }
inline SDVariable& operator*=(SDVariable& x, WithLine<Num> y) { return x = x * y; }
inline SDVariable& operator/=(SDVariable& x, const WithLine<SDVariable>& y) { return x = x / y; }
inline SDVariable& operator/=(SDVariable& x, WithLine<Num> y) { return x = x / y; }

SDVariable operator<(const SDVariable& x, const WithLine<SDVariable>& y);
SDVariable operator<(const SDVariable& x, WithLine<Num> y);
SDVariable operator<(WithLine<Num> x, const SDVariable& y);
SDVariable operator<=(const SDVariable& x, const WithLine<SDVariable>& y);
SDVariable operator<=(const SDVariable& x, WithLine<Num> y);
SDVariable operator<=(WithLine<Num> x, const SDVariable& y);
SDVariable operator>(const SDVariable& x, const WithLine<SDVariable>& y);
SDVariable operator>(const SDVariable& x, WithLine<Num> y);
SDVariable operator>(WithLine<Num> x, const SDVariable& y);
SDVariable operator>=(const SDVariable& x, const WithLine<SDVariable>& y);
SDVariable operator>=(const SDVariable& x, WithLine<Num> y);
SDVariable operator>=(WithLine<Num> x, const SDVariable& y);

// For BOOL variables. Both sides are always built.
SDVariable operator&&(const SDVariable& x, const WithLine<SDVariable>& y);
SDVariable operator||(const SDVariable& x, const WithLine<SDVariable>& y);
SDVariable operator!(const WithLine<SDVariable>& x);

// The builders of `math()` that have these names.

SDVariable abs(const SDVariable& x);
SDVariable neg(const SDVariable& x);
SDVariable sign(const SDVariable& x);
SDVariable square(const SDVariable& x);
SDVariable cube(const SDVariable& x);
SDVariable ceil(const SDVariable& x);
SDVariable floor(const SDVariable& x);
SDVariable round(const SDVariable& x);
SDVariable reciprocal(const SDVariable& x);
SDVariable sqrt(const SDVariable& x);
SDVariable rsqrt(const SDVariable& x);
SDVariable exp(const SDVariable& x);
SDVariable expm1(const SDVariable& x);
SDVariable log(const SDVariable& x);
SDVariable log1p(const SDVariable& x);
SDVariable sin(const SDVariable& x);
SDVariable cos(const SDVariable& x);
SDVariable tan(const SDVariable& x);
SDVariable asin(const SDVariable& x);
SDVariable acos(const SDVariable& x);
SDVariable atan(const SDVariable& x);
SDVariable sinh(const SDVariable& x);
SDVariable cosh(const SDVariable& x);
SDVariable tanh(const SDVariable& x);
SDVariable asinh(const SDVariable& x);
SDVariable acosh(const SDVariable& x);
SDVariable atanh(const SDVariable& x);
SDVariable erf(const SDVariable& x);
SDVariable erfc(const SDVariable& x);
SDVariable erfinv(const SDVariable& x);
SDVariable lgamma(const SDVariable& x);
SDVariable digamma(const SDVariable& x);
SDVariable rectifiedTanh(const SDVariable& x);
SDVariable rationalTanh(const SDVariable& x);
SDVariable pow(const SDVariable& x, const SDVariable& y);
SDVariable pow(const SDVariable& x, Num y);
SDVariable pow(Num x, const SDVariable& y);
SDVariable atan2(const SDVariable& y, const SDVariable& x);
SDVariable hypot(const SDVariable& x, const SDVariable& y);

}  // namespace tapeless
