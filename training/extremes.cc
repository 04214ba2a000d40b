#include "training/extremes.h"

#include <cmath>

#include "kernels/routines.h"

namespace tapeless {

Extremes extremesOf(const NDArray& array) {
  const auto extreme = [&](kernels::Reduction reduction) {
    const kernels::ReduceRoutines routines = kernels::findReduce(reduction, array.dataType());
    const NDArray total = NDArray::zeros({}, routines.accumulator);
    routines.eachRow(array.rawData(), 1, array.size(), total.mutableRawData());
    return total.item();
  };
  return {extreme(kernels::Reduction::Min), extreme(kernels::Reduction::Max)};
}

std::optional<double> findOverflow(const NDArray& wide, const NDArray& narrow) {
  if (wide.dataType() == narrow.dataType()) return std::nullopt;
  if (isComplex(wide.dataType())) {
    const std::optional<double> number = findOverflow(wide.real(), narrow.real());
    return number ? number : findOverflow(wide.imag(), narrow.imag());
  }
  const auto [low, high] = extremesOf(narrow.castTo(computeType(narrow.dataType())));
  if (std::isfinite(low) && std::isfinite(high)) return std::nullopt;
  const std::vector<double> before = wide.toVector<double>();
  const std::vector<double> after = narrow.toVector<double>();
  for (size_t i = 0; i < before.size(); ++i) {
    if (std::isfinite(before[i]) && !std::isfinite(after[i])) return before[i];
  }
  return std::nullopt;
}

}  // namespace tapeless
