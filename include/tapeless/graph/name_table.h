#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "tapeless/graph/value_id.h"

namespace [[gnu::visibility("default")]] tapeless {

/// The unique names of a graph's values, and the scope that new ones are made in.
class NameTable {
 public:
  /// `kNoValue` if there is none.
  ValueId find(std::string_view name) const;
  /// Throws ValueError, with the closest name if one is close, if there is none.
  ValueId at(std::string_view name) const;

  /// Throws ValueError if `name` is taken, empty or not UTF-8.
  void requireFree(std::string_view name) const;
  void insert(const std::string& name, ValueId id) { ids_.emplace(name, id); }
  void erase(const std::string& name) { ids_.erase(name); }

  /// `name` inside the current scope.
  std::string qualify(std::string_view name) const;
  /// A free name such as "mmul:3". The colon keeps these apart from names that users choose.
  std::string generate(std::string_view base);

  /// Empty, or ending in '/'.
  std::string scope;

 private:
  std::map<std::string, ValueId, std::less<>> ids_;
  std::map<std::string, int64_t, std::less<>> generated_;
};

bool isValidUtf8(std::string_view text);

/// Throws ValueError unless `name` is non-empty UTF-8, which is what a file can store.
void requireValidName(std::string_view name);

}  // namespace tapeless
