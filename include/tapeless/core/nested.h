#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <optional>
#include <span>
#include <type_traits>
#include <vector>

#include "tapeless/core/data_buffer.h"
#include "tapeless/core/num.h"
#include "tapeless/core/scalar_convert.h"
#include "tapeless/core/shape.h"

namespace [[gnu::visibility("default")]] tapeless {

/// A brace list of any depth, such as {{1, 2}, {3, 4}}, whose values become elements of type `T`.
template <Element T>
class NestedList {
 public:
  NestedList(std::initializer_list<NestedList> items) : items_(items) {}
  /// Throws ValueError for a number that an integer `T` cannot hold.
  template <Storable Value>
    requires scalar::Convertible<Stored<Value>, T>
  NestedList(const Value& value) : value_(scalar::convert<T>(detail::asStored(value))) {
    if constexpr (std::is_arithmetic_v<Value>) Num(value).requireFits(dataTypeOf<T>);
  }

  /// Set unless this is a list.
  const std::optional<T>& value() const { return value_; }
  const std::vector<NestedList>& items() const { return items_; }

 private:
  std::optional<T> value_;
  std::vector<NestedList> items_;
};

namespace detail {

/// The `kRank` and the `Leaf` of nested containers, and the sizes that their type fixes.
template <class T>
struct Nesting {
  static constexpr size_t kRank = 0;
  using Leaf = T;
};

template <class Item, size_t kSize>
struct NestingLevel {
  static constexpr size_t kRank = Nesting<Item>::kRank + 1;
  using Leaf = typename Nesting<Item>::Leaf;

  /// Appends the sizes of `nested` and of its first items. Null stands for the items of an empty
  /// level, whose sizes come from their type.
  template <class Container>
  static void appendSizes(const Container* nested, std::vector<int64_t>& sizes) {
    sizes.push_back(nested != nullptr ? std::ssize(*nested) : static_cast<int64_t>(kSize));
    if constexpr (kRank > 1) {
      const Item* first = nested != nullptr && sizes.back() > 0 ? std::data(*nested) : nullptr;
      Nesting<Item>::appendSizes(first, sizes);
    }
  }
};

template <class Item, class Allocator>
struct Nesting<std::vector<Item, Allocator>> : NestingLevel<Item, 0> {};
template <class Item, size_t kSize>
struct Nesting<std::array<Item, kSize>> : NestingLevel<Item, kSize> {};
template <class Item, size_t kSize>
struct Nesting<Item[kSize]> : NestingLevel<Item, kSize> {};

template <class T, size_t kRank>
struct NestedVectorOf {
  using Type = std::vector<typename NestedVectorOf<T, kRank - 1>::Type>;
};
template <class T>
struct NestedVectorOf<T, 0> {
  using Type = T;
};

}  // namespace detail

/// `std::vector`, `std::array` and C arrays, nested in any mixture around storable values.
template <class C>
concept NestedContainer =
    detail::Nesting<C>::kRank > 0 && Storable<typename detail::Nesting<C>::Leaf>;

/// `kRank` levels of `std::vector` around `T`.
template <class T, size_t kRank>
using NestedVector = typename detail::NestedVectorOf<T, kRank>::Type;

namespace detail {

template <NestedContainer C>
using NestedElement = Stored<typename Nesting<C>::Leaf>;

[[noreturn]] void throwRagged(const Shape& expected, size_t axis);

template <class C>
void requireRectangular(const C& nested, const Shape& shape, size_t axis = 0) {
  if (std::ssize(nested) != shape.dims()[axis]) throwRagged(shape, axis);
  if constexpr (Nesting<C>::kRank > 1) {
    for (const auto& item : nested) requireRectangular(item, shape, axis + 1);
  }
}

template <class T>
void requireRectangular(const NestedList<T>& list, const Shape& shape, size_t axis = 0) {
  const bool expectsValue = axis == shape.dims().size();
  if (list.value().has_value() != expectsValue) throwRagged(shape, axis);
  if (!expectsValue && std::ssize(list.items()) != shape.dims()[axis]) throwRagged(shape, axis);
  for (const NestedList<T>& item : list.items()) requireRectangular(item, shape, axis + 1);
}

/// Throws ShapeError if `nested` is ragged.
template <NestedContainer C>
Shape nestedShape(const C& nested) {
  std::vector<int64_t> sizes;
  Nesting<C>::appendSizes(&nested, sizes);
  Shape shape(std::move(sizes));
  requireRectangular(nested, shape);
  return shape;
}

template <class T>
Shape nestedShape(const NestedList<T>& list) {
  std::vector<int64_t> sizes;
  for (const auto* level = &list; !level->value(); level = level->items().data()) {
    sizes.push_back(std::ssize(level->items()));
    if (level->items().empty()) break;
  }
  Shape shape(std::move(sizes));
  requireRectangular(list, shape);
  return shape;
}

/// Writes the values in row-major order, and returns where they end.
template <NestedContainer C, class T>
T* flattenInto(const C& nested, T* out) {
  for (const auto& item : nested) {
    if constexpr (Nesting<C>::kRank == 1) {
      *out++ = item;
    } else {
      out = flattenInto(item, out);
    }
  }
  return out;
}

template <class T>
T* flattenInto(const NestedList<T>& list, T* out) {
  if (const std::optional<T>& value = list.value()) *out++ = *value;
  for (const NestedList<T>& item : list.items()) out = flattenInto(item, out);
  return out;
}

/// Undoes `flattenInto`.
template <NestedContainer C, class T>
const T* fillNested(C& nested, const T* values) {
  for (auto&& item : nested) {
    if constexpr (Nesting<C>::kRank == 1) {
      item = *values++;
    } else {
      values = fillNested(item, values);
    }
  }
  return values;
}

template <class Item>
void resizeNested(std::vector<Item>& nested, std::span<const int64_t> sizes) {
  nested.resize(sizes.front());
  if constexpr (Nesting<Item>::kRank > 0) {
    for (Item& item : nested) resizeNested(item, sizes.subspan(1));
  }
}

}  // namespace detail
}  // namespace tapeless
