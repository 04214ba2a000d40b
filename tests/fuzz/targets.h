#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tapeless::fuzz {

/// A parser of files that others may have made.
struct Target {
  std::string_view name;
  /// Valid inputs to start from.
  std::vector<std::string> (*seeds)();
  /// Parses the bytes, and uses what it gets. It may throw `Error`, and nothing else.
  void (*consume)(std::string_view bytes);
  bool isProtobuf = false;
};

std::span<const Target> targets();

}  // namespace tapeless::fuzz
