#pragma once

#include <array>

/// The special functions on one number. All but `lgamma` work in long double, and are slow: the
/// vector forms leave them only rare arguments.
namespace tapeless::kernels::special {

/// B(2k) / (2k)!, for the Bernoulli numbers B and k from 1 on.
inline constexpr std::array<long double, 8> kEulerMaclaurin = {
    1.0L / 12,          -1.0L / 720,
    1.0L / 30240,       -1.0L / 1209600,
    1.0L / 47900160,    -691.0L / 1307674368000,
    1.0L / 74724249600, -3617.0L / 10670622842880000};

double lgamma(double x);
double digamma(double x);
/// NaN unless `order` is a whole number from 1 to 1500.
double polygamma(double order, double x);
double erfinv(double x);

}  // namespace tapeless::kernels::special
