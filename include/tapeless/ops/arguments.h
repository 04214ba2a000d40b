#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "tapeless/core/axes.h"
#include "tapeless/core/text.h"
#include "tapeless/ops/source_line.h"

/// Parameter types that take only what they mean, so that overloads cannot be mistaken.
namespace [[gnu::visibility("default")]] tapeless {

/// The name of a new variable. A string parameter would take {0} as a null pointer.
struct Name {
  template <Text T>
  Name(const T& name, SourceLine where = TAPELESS_HERE) : text(name), line(where) {}
  std::string_view text;
  SourceLine line;
};

/// The names of a builder's several outputs.
struct NameList {
  NameList(std::initializer_list<Name> names) : values(names) {}
  template <Text T>
  NameList(const std::vector<T>& names, SourceLine where = TAPELESS_HERE) {
    for (const T& name : names) values.emplace_back(name, where);
  }
  std::vector<Name> values;
};

}  // namespace tapeless
