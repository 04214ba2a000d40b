#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

#include "tapeless/core/shape.h"

namespace [[gnu::visibility("default")]] tapeless {

/// A list of positions given as an argument: in braces, of any integer types, or as a container.
struct Coordinates {
  Coordinates() = default;
  Coordinates(std::initializer_list<Shape::Size> list);
  Coordinates(std::span<const int64_t> list);
  template <Integer T>
  Coordinates(const std::vector<T>& list) : values(list.begin(), list.end()) {}

  /// Those of element `position` of a row-major array. Throws IndexError if there is none.
  static Coordinates ofPosition(int64_t position, const Shape& shape);

  std::vector<int64_t> values;
};

}  // namespace tapeless
