#include "tapeless/core/coordinates.h"

#include <algorithm>

#include "tapeless/core/errors.h"

namespace tapeless {

Coordinates::Coordinates(std::initializer_list<Shape::Size> list) : values(list.size()) {
  std::ranges::transform(list, values.begin(), &Shape::Size::value);
}

Coordinates::Coordinates(std::span<const int64_t> list) : values(list.begin(), list.end()) {}

Coordinates Coordinates::ofPosition(int64_t position, const Shape& shape) {
  if (position < 0 || position >= shape.size()) {
    throw IndexError("index ", position, " is out of range for the ", shape.size(),
                     " positions of ", shape);
  }
  Coordinates coordinates = shape.dims();
  for (int64_t axis = shape.rank() - 1; axis >= 0; --axis) {
    const int64_t size = coordinates.values[axis];
    coordinates.values[axis] = position % size;
    position /= size;
  }
  return coordinates;
}

}  // namespace tapeless
