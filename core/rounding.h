#pragma once

#include "tapeless/core/data_type.h"

namespace tapeless {

/// The distance from 1 to the next number of a floating dtype.
constexpr double spacingAboveOne(DataType dtype) {
  if (dtype == DataType::HALF) return 0x1p-10;
  if (dtype == DataType::BFLOAT16) return 0x1p-7;
  return dtype == DataType::FLOAT ? 0x1p-23 : 0x1p-52;
}

constexpr double largestFinite(DataType dtype) {
  if (dtype == DataType::HALF) return 65504;
  if (dtype == DataType::BFLOAT16) return 0x1.FEp127;
  return dtype == DataType::FLOAT ? 0x1.FFFFFEp127 : 0x1.FFFFFFFFFFFFFp1023;
}

/// Whether rounding `number` to a floating dtype makes it infinite, 0 or a denormal that it was
/// not.
constexpr bool leavesRange(double number, DataType dtype) {
  const double size = number < 0 ? -number : number;
  const bool isOrdinary = size > 0 && size <= largestFinite(DataType::DOUBLE);
  if (dtype == DataType::DOUBLE || !isOrdinary) return false;
  return size > largestFinite(dtype) || size < (dtype == DataType::HALF ? 0x1p-14 : 0x1p-126);
}

}  // namespace tapeless
