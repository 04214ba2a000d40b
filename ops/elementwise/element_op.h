#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include "kernels/routine_table.h"
#include "tapeless/ops/primitive.h"

namespace tapeless {

using kernels::Routine;

/// An op that gives the values of a routine, but has another derivative than that routine's own op.
enum class Variant : uint8_t { AbsSlope, AtLeast, AtMost, FlatRoot, Gated, LogOfTotal, Relu };

struct VariantInfo {
  Variant variant;
  std::string_view name;
  Routine routine;
  TypeClass types;
};

inline constexpr VariantInfo kVariants[] = {
    {Variant::AbsSlope, "absSlope", Routine::Sign, kFloating},
    {Variant::AtLeast, "atLeast", Routine::Maximum, kNumeric},
    {Variant::AtMost, "atMost", Routine::Minimum, kNumeric},
    {Variant::FlatRoot, "flatRoot", Routine::Sqrt, kFloating},
    {Variant::Gated, "gated", Routine::MulOrZero, kFloating},
    {Variant::LogOfTotal, "logOfTotal", Routine::Log, kFloating},
    {Variant::Relu, "relu", Routine::Maximum, kFloating},
};

/// Which element-wise primitive a node is: the op of a routine, or a variant of one.
class ElementOp {
 public:
  constexpr ElementOp(Routine routine) : routine_(routine) {}
  /// Does not compile for a variant that `kVariants` lacks.
  consteval ElementOp(Variant variant) : row_(0) {
    while (kVariants[row_].variant != variant) ++row_;
    routine_ = kVariants[row_].routine;
  }

  constexpr Routine routine() const { return routine_; }
  /// Stored in files.
  constexpr std::string_view name() const {
    return row_ == kNoRow ? kernels::infoOf(routine_).name : kVariants[row_].name;
  }
  constexpr TypeClass types() const {
    return row_ == kNoRow ? kernels::infoOf(routine_).types : kVariants[row_].types;
  }

  bool operator==(const ElementOp&) const = default;

 private:
  static constexpr int kNoRow = -1;

  Routine routine_{};
  int row_ = kNoRow;  ///< In `kVariants`.
};

/// Adds a node of an op that has a row in unary.cc or binary.cc.
SDVariable elementwise(ElementOp op, const Vars& inputs);
/// Whether `node`, which may be null, applies `op`.
bool applies(const Node* node, ElementOp op);

}  // namespace tapeless
