#pragma once

#include <span>
#include <string_view>

#include "ops/building/toolkit.h"

/// The element-wise primitives are rows of tables. Being in one gives an op its shape rule, its
/// kernel, fusion, in-place reuse and the undoing of broadcasts in its gradient.
/// Gradient rules see HALF and BFLOAT16 as FLOAT.
namespace tapeless {

/// What a row's gradient rule is given. A unary op has no `y`.
struct ElementGradient {
  SDVariable x, y, result;
  SDVariable incoming;
  Reach& reach;

  /// The chain rule. Dividing keeps a result finite where the reciprocal would overflow.
  SDVariable times(const SDVariable& derivative) const { return reach.times(incoming, derivative); }
  SDVariable over(const SDVariable& divisor) const { return reach.over(incoming, divisor); }
  /// For an input that is selected where `condition` is `side`.
  SDVariable where(const SDVariable& condition, bool side = true) const;
};

/// Gives the gradient of one input, in the broadcast shape. Null where that is 0.
using ElementRule = SDVariable (*)(const ElementGradient& g);

struct UnaryRow {
  std::string_view name;
  TypeClass types;
  ElementRule dx = nullptr;
  std::string_view routine = name;  ///< In kernels/.
};

struct BinaryRow {
  enum class Result : uint8_t { Same, Bool, SameButIntegersMayThrow };

  std::string_view name;
  TypeClass types;
  ElementRule dx = nullptr;
  ElementRule dy = nullptr;
  Result result = Result::Same;
  std::string_view routine = name;
  Rewrite::Result (*simplify)(const Rewrite& r) = nullptr;
};

std::span<const UnaryRow> unaryRows();
std::span<const BinaryRow> binaryRows();

/// A positive, finite number near the larger of abs(a) and abs(b). Divided by it, they can be
/// squared without overflow. No gradient flows through it.
SDVariable commonSize(const SDVariable& a, const SDVariable& b);

}  // namespace tapeless
