#pragma once

#include <concepts>

namespace [[gnu::visibility("default")]] tapeless {

/// Where the user's code calls a builder. It comes as a default argument, and is never spelt out.
class SourceLine {
 public:
  static constexpr SourceLine here(const char* file = __builtin_FILE(),
                                   int line = __builtin_LINE()) {
    return {Tag::kTag, file, line};
  }
  static constexpr SourceLine unknown() { return {Tag::kTag, nullptr, 0}; }

  const char* file;  ///< Null if it is not known.
  int line;

 private:
  /// So that no braced list among a builder's arguments can be taken for a line.
  enum class Tag : bool { kTag };
  constexpr SourceLine(Tag /*tag*/, const char* name, int number) : file(name), line(number) {}
};

// The library's own lines would mean nothing to a user.
#ifdef TAPELESS_BUILDING_LIBRARY
#define TAPELESS_HERE ::tapeless::SourceLine::unknown()
#else
#define TAPELESS_HERE ::tapeless::SourceLine::here()
#endif

/// A `T` that notes where it is given, for operators, which can have no default argument.
template <class T>
struct WithLine {
  template <std::convertible_to<T> Given>
  WithLine(const Given& given, SourceLine where = TAPELESS_HERE) : value(given), line(where) {}

  T value;
  SourceLine line;
};

}  // namespace tapeless
