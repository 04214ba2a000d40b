#pragma once

#include <optional>

#include "ops/building/toolkit.h"

/// Builders do their work on the real and the imaginary part of complex data, and join the results.
/// The planner cancels each such join with the split that follows, so kernels see only real arrays.
/// Gradients go through the parts too: that of z is dL/dre + i dL/dim.
namespace tapeless {

/// COMPLEX128 for parts that are DOUBLE, and else COMPLEX64.
constexpr DataType complexType(DataType part) {
  return part == DataType::DOUBLE ? DataType::COMPLEX128 : DataType::COMPLEX64;
}

/// Two FLOAT or two DOUBLE variables of one shape.
struct Parts {
  SDVariable re, im;

  /// Floating data is widened, and gets zeros. Throws TypeError unless `z` is that or complex.
  static Parts of(const SDVariable& z);
  /// For parts whose shapes only broadcast.
  static Parts broadcasting(const SDVariable& re, const SDVariable& im);

  SDVariable joined() const;

  /// `linear` applied to each.
  template <class Linear>
  Parts map(const Linear& linear) const {
    return {linear(re), linear(im)};
  }
  Parts conjugate() const { return {re, -im}; }
  /// i times the conjugate. Between two of these, a Fourier transform runs the other way.
  Parts swapped() const { return {im, re}; }
  Parts operator*(const Parts& z) const { return {re * z.re - im * z.im, re * z.im + im * z.re}; }
};

bool hasComplex(const Vars& variables);

/// An op that `actsOnParts`, on complex inputs. Null if their dtypes do not suit it.
SDVariable applyToParts(const OpPtr& op, const Vars& inputs);

/// The two inputs of the join behind `node`, if that is a split which only undoes one.
std::optional<ValueIds> partsBehindSplit(const Graph& graph, const Node& node);

}  // namespace tapeless
