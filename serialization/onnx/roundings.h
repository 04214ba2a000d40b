#pragma once

#include <functional>
#include <map>
#include <string_view>

#include "tapeless/graph/graph.h"
#include "tapeless/ops/sd_variable.h"

namespace tapeless::onnx {

/// `value`, whose gradient goes to `path` unchanged. They have one dtype and one shape.
SDVariable withGradientOf(const SDVariable& path, const SDVariable& value);

/// Integers carry no gradient. So for those of a quantised model this keeps the floats that they
/// were rounded from, and a gradient passes straight to these from where they become floats again.
class Roundings {
 public:
  /// Returns `integers`. `source` has their shape, and only its gradient matters, not its value.
  SDVariable note(const SDVariable& integers, const SDVariable& source);
  bool hasSource(const SDVariable& x) const { return !sourceOf(x).isNull(); }
  /// A cast that keeps the gradient.
  SDVariable cast(const SDVariable& x, DataType dtype);
  /// Gives `copy` the source of `x`.
  void share(const SDVariable& x, const SDVariable& copy);
  /// If `op` only moves, selects or combines rounded integers, has `apply` do the same to floats,
  /// which gives the sources of its `results`.
  void follow(std::string_view op, Vars inputs, const Vars& results,
              const std::function<Vars(const Vars&)>& apply);

 private:
  /// Null if it has none.
  SDVariable sourceOf(const SDVariable& x) const;

  std::map<ValueId, SDVariable> sources_;
};

}  // namespace tapeless::onnx
