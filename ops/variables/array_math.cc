// The arithmetic of arrays, by the builders and their kernels.

#include "core/float_mode.h"
#include "graph/interpreter/interpreter.h"
#include "kernels/parallel.h"
#include "ops/building/toolkit.h"

namespace tapeless {
namespace {

/// Builds on placeholders like `arrays`, and runs that once.
NDArray computed(std::vector<NDArray> arrays, const std::function<SDVariable(const Vars&)>& build) {
  const StandardFloatMode mode;
  Program program;
  Vars inputs;
  for (NDArray& array : arrays) {
    array = array.contiguous();
    inputs.emplace_back(*program.graph, program.addInput({array.dataType(), array.shape()}));
  }
  program.outputs = {build(inputs).id()};
  return interpret(program, arrays, {kernels::availableThreads(0)})[0];
}

}  // namespace

NDArray detail::combineArrays(char sign, const NDArray& a, const NDArray& b) {
  return computed({a, b}, [&](const Vars& x) {
    if (sign == '+') return x[0] + x[1];
    if (sign == '-') return x[0] - x[1];
    return sign == '*' ? x[0] * x[1] : x[0] / x[1];
  });
}

NDArray detail::negateArray(const NDArray& a) {
  return computed({a}, [](const Vars& x) { return -x[0]; });
}

NDArray NDArray::sum(Flag keepDims, const Axes& axes) const {
  return computed({*this}, [&](const Vars& x) { return x[0].sum(keepDims, axes); });
}

NDArray NDArray::mean(Flag keepDims, const Axes& axes) const {
  return computed({*this}, [&](const Vars& x) { return x[0].mean(keepDims, axes); });
}

NDArray NDArray::argmax(Flag keepDims, const Axes& axes) const {
  return computed({*this}, [&](const Vars& x) { return x[0].argmax(keepDims, axes); });
}

NDArray NDArray::mmul(const NDArray& other) const {
  return computed({*this, other}, [](const Vars& x) { return x[0].mmul(x[1]); });
}

}  // namespace tapeless
