#pragma once

#include <span>
#include <string_view>

#include "tapeless/ops/toolkit.h"

/// The element-wise primitives are rows of tables. Being in one gives an op its shape rule, its
/// kernel, fusion, in-place reuse and the undoing of broadcasts in its gradient.
/// Gradient rules see HALF and BFLOAT16 as FLOAT.
namespace tapeless {

struct UnaryRow {
  std::string_view name;  ///< Of the op, and of its routine in kernels/.
  TypeClass types;
  /// The local derivative at the input x, whose result was y. Null if it is 0.
  SDVariable (*derivative)(const SDVariable& x, const SDVariable& y);
};

/// What the gradient rule of a binary op is given.
struct BinaryGradient {
  SDVariable x, y, result;
  SDVariable incoming;

  /// The chain rule.
  SDVariable times(const SDVariable& derivative) const { return mulOrZero(incoming, derivative); }
};

struct BinaryRow {
  enum class Result : uint8_t { Same, Bool, SameButIntegersMayThrow };
  using Rule = SDVariable (*)(const BinaryGradient& g);

  std::string_view name;
  TypeClass types;
  /// The gradients of x and y, in the broadcast shape. Null where it is 0.
  Rule dx = nullptr;
  Rule dy = nullptr;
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
