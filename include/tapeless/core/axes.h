#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <vector>

#include "tapeless/core/text.h"

/// The arguments of reductions, in types that cannot be mistaken for each other.
namespace [[gnu::visibility("default")]] tapeless {

/// A bool parameter would take {0}, 1 and "name".
struct Flag {
  template <std::same_as<bool> T>
  Flag(T flag) : value(flag) {}
  operator bool() const { return value; }
  bool value;
};

/// One axis or a list of them. A negative one counts from the end.
struct Axes {
  Axes() = default;
  Axes(std::initializer_list<int64_t> list) : values(list) {}
  template <Integer T>
  Axes(T axis) : values{static_cast<int64_t>(axis)} {}
  template <Integer T>
  Axes(const std::vector<T>& list) : values(list.begin(), list.end()) {}
  std::vector<int64_t> values;
};

}  // namespace tapeless
