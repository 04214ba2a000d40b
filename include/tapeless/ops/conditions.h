#pragma once

#include <cstdint>

#include "tapeless/core/num.h"

namespace [[gnu::visibility("default")]] tapeless {

/// A test of one element. `Conditions` makes them.
struct Condition {
  enum class Test : uint8_t {
    Equal,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Near,
    Nan,
    Infinite,
    Finite,
  };

  Test test;
  Num value = 0;
  bool ofMagnitude = false;  ///< Tests abs(x), not x.
  bool negated = false;
  double tolerance = 0;  ///< Of `Near`.
};

/// Integer data is tested by true values: nothing wraps or rounds. Beside floating data, `v` takes
/// the data's dtype. NaN satisfies only `isNan`, `notFinite`, `notEquals` and `epsNotEquals`.
struct Conditions {
  using Test = Condition::Test;

  static Condition equals(Num v = 0) { return {Test::Equal, v}; }
  static Condition notEquals(Num v = 0) { return negation(equals(v)); }
  static Condition lessThan(Num v = 0) { return {Test::Less, v}; }
  static Condition lessThanOrEqual(Num v = 0) { return {Test::LessOrEqual, v}; }
  static Condition greaterThan(Num v = 0) { return {Test::Greater, v}; }
  static Condition greaterThanOrEqual(Num v = 0) { return {Test::GreaterOrEqual, v}; }

  static Condition absEquals(Num v = 0) { return ofMagnitude(equals(v)); }
  static Condition absLessThan(Num v = 0) { return ofMagnitude(lessThan(v)); }
  static Condition absLessThanOrEqual(Num v = 0) { return ofMagnitude(lessThanOrEqual(v)); }
  static Condition absGreaterThan(Num v = 0) { return ofMagnitude(greaterThan(v)); }
  static Condition absGreaterThanOrEqual(Num v = 0) { return ofMagnitude(greaterThanOrEqual(v)); }

  /// abs(x - v) <= eps.
  static Condition epsEquals(Num v = 0, double eps = 1e-5) {
    return {.test = Test::Near, .value = v, .tolerance = eps};
  }
  static Condition epsNotEquals(Num v = 0, double eps = 1e-5) {
    return negation(epsEquals(v, eps));
  }

  static Condition isNan() { return {Test::Nan}; }
  static Condition isInfinite() { return {Test::Infinite}; }
  static Condition isFinite() { return {Test::Finite}; }
  static Condition notFinite() { return negation(isFinite()); }

 private:
  static Condition negation(Condition condition) {
    condition.negated = true;
    return condition;
  }
  static Condition ofMagnitude(Condition condition) {
    condition.ofMagnitude = true;
    return condition;
  }
};

}  // namespace tapeless
