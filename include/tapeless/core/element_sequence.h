#pragma once

#include <cstdint>
#include <iterator>
#include <utility>
#include <vector>

#include "tapeless/core/coordinates.h"
#include "tapeless/core/errors.h"
#include "tapeless/core/shape.h"

namespace [[gnu::visibility("default")]] tapeless {

/// A range of the views `array.get(coordinates)` of a dense or sparse array, for all coordinates
/// of its leading axes in row-major order. Views and iterators may outlive the range.
template <class Array>
class ElementSequence {
 public:
  class iterator;

  /// Over axes 0 to `lastAxis`. Throws ShapeError unless that lies in [0, rank).
  static ElementSequence elementsOf(const Array& array, int64_t lastAxis) {
    if (lastAxis < 0 || lastAxis >= array.rank()) {
      throw ShapeError("elements: the shape ", array.shape(), " has no axis ", lastAxis);
    }
    return ElementSequence(array, array.shape().take(lastAxis + 1));
  }
  /// Over all axes.
  static ElementSequence scalarsOf(const Array& array) {
    return ElementSequence(array, array.shape());
  }

  int64_t size() const { return leading_.size(); }
  /// Throws IndexError unless 0 <= `position` < `size()`.
  Array operator[](int64_t position) const {
    return array_.get(Coordinates::ofPosition(position, leading_));
  }
  iterator begin() const { return iterator(*this, 0); }
  iterator end() const { return iterator(*this, size()); }

  /// Calls `f(coordinates, view)`, with the coordinates as a `const std::vector<int64_t>&`.
  template <class F>
  void forEachIndexed(F&& f) const {
    for (int64_t position = 0; position < size(); ++position) {
      const Coordinates coordinates = Coordinates::ofPosition(position, leading_);
      Array view = array_.get(coordinates);
      f(coordinates.values, view);
    }
  }

 private:
  ElementSequence(const Array& array, Shape leading)
      : array_(array), leading_(std::move(leading)) {}

  Array array_;
  Shape leading_;
};

template <class Array>
class ElementSequence<Array>::iterator {
 public:
  using iterator_category = std::input_iterator_tag;  // Before C++20, for want of references.
  using iterator_concept = std::forward_iterator_tag;
  using value_type = Array;
  using difference_type = int64_t;
  using reference = Array;
  using pointer = void;

  iterator() : sequence_(Array(), Shape{0}) {}
  iterator(ElementSequence sequence, int64_t position)
      : sequence_(std::move(sequence)), position_(position) {}

  Array operator*() const { return sequence_[position_]; }
  iterator& operator++() {
    ++position_;
    return *this;
  }
  iterator operator++(int) { return iterator(sequence_, position_++); }
  bool operator==(const iterator& other) const { return position_ == other.position_; }

 private:
  ElementSequence sequence_;
  int64_t position_ = 0;
};

}  // namespace tapeless
