#pragma once

#include <algorithm>
#include <concepts>
#include <span>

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

/// Gives the gradient of one input, in the broadcast shape. A row cannot leave it out.
struct ElementRule {
  using Function = SDVariable (*)(const ElementGradient& g);

  template <std::convertible_to<Function> F>
  constexpr ElementRule(F function) : apply(function) {}

  Function apply;
};

/// For an op that is constant between its steps, or has no floating results.
inline constexpr ElementRule kZeroGradient{nullptr};

struct UnaryRow {
  ElementOp op;
  ElementRule dx;
};

struct BinaryRow {
  ElementOp op;
  ElementRule dx;
  ElementRule dy;
  Rewrite::Result (*simplify)(const Rewrite& r) = nullptr;
};

/// Whether each routine with that signature has one row. `None` and `Copy` are not ops.
template <class Rows>
consteval bool hasEveryRoutine(const Rows& rows, kernels::Signature signature) {
  return std::ranges::all_of(kernels::kRoutines, [&](const kernels::RoutineInfo& info) {
    const auto isItsRow = [&](const auto& row) { return row.op == info.routine; };
    return info.signature != signature || info.routine == Routine::None ||
           info.routine == Routine::Copy || std::ranges::count_if(rows, isItsRow) == 1;
  });
}

std::span<const UnaryRow> unaryRows();
std::span<const BinaryRow> binaryRows();

/// A positive, finite number near the larger of abs(a) and abs(b). Divided by it, they can be
/// squared without overflow. No gradient flows through it.
SDVariable commonSize(const SDVariable& a, const SDVariable& b);

}  // namespace tapeless
