#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tapeless/core/data_type.h"
#include "tapeless/core/shape.h"

namespace [[gnu::visibility("default")]] tapeless {

/// What is known of a value before it is computed.
struct TensorType {
  DataType dtype = DataType::FLOAT;
  Shape shape;

  bool operator==(const TensorType&) const = default;
};

/// "float32[?, 128]"
std::string toString(const TensorType& type);

/// The elements of a short list of integers, such as a shape, of which only some may be known.
using KnownInts = std::vector<std::optional<int64_t>>;

/// The shape that NumPy broadcasts `a` and `b` to, as far as it is known; none if they clash.
std::optional<Shape> broadcastShapes(const Shape& a, const Shape& b);

/// What is known of a shape that both describe; none if they clash.
std::optional<Shape> unifyShapes(const Shape& a, const Shape& b);

/// What is known of a shape that one or the other describes.
Shape eitherShape(const Shape& a, const Shape& b);

/// Marks `axes`, or every axis if there are none. Throws ShapeError for a bad or repeated one.
std::vector<bool> markAxes(const std::vector<int64_t>& axes, int64_t rank);

/// The shape that reducing over `axes` leaves.
Shape reducedShape(const Shape& shape, const std::vector<int64_t>& axes, bool keepDims);

}  // namespace tapeless
