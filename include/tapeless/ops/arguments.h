#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "tapeless/core/text.h"

/// Parameter types that take only what they mean, so that overloads cannot be mistaken.
namespace [[gnu::visibility("default")]] tapeless {

/// The name of a new variable. A string parameter would take {0} as a null pointer.
struct Name {
  template <Text T>
  Name(const T& name) : text(name) {}
  std::string_view text;
};

/// The names of a builder's several outputs.
struct NameList {
  NameList(std::initializer_list<Name> names) : values(names) {}
  template <Text T>
  NameList(const std::vector<T>& names) : values(names.begin(), names.end()) {}
  std::vector<Name> values;
};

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
