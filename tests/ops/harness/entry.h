#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tapeless/api/same_diff.h"
#include "tapeless/ops/distributions.h"

/// All that a file of entries needs. tests/ops/README.md describes them.
namespace tapeless::testing {

struct Case;

/// The inputs and arguments of the case that an entry is being built for.
class Given {
 public:
  Given(const Case& source, Vars inputs) : case_(source), inputs_(std::move(inputs)) {}

  /// In messages the inputs are 'x', 'y', 'z', 'input3' and so on.
  SDVariable input(size_t i) const { return inputs_.at(i); }
  const Vars& inputs() const { return inputs_; }
  Vars inputs(size_t first, size_t count) const;

  bool has(const char* name) const;
  bool flag(const char* name) const;
  int64_t integer(const char* name) const;
  double real(const char* name) const;
  /// An integer if it is one in Python.
  Num num(const char* name) const;
  std::vector<int64_t> ints(const char* name) const;
  std::string text(const char* name) const;
  DataType dtype(const char* name) const;
  /// What `options` has for the text, or `Option{}` if the case gives none.
  template <class Option>
  Option choice(const char* name, const std::map<std::string, Option>& options) const {
    return has(name) ? options.at(text(name)) : Option{};
  }

 private:
  const Case& case_;
  Vars inputs_;
};

struct Entry {
  struct Results {
    Results(const SDVariable& one);
    Results(Vars several);
    Vars variables;
  };
  using Input = const SDVariable&;

  const char* name;
  Results (*build)(const SameDiff& sd, Input x, Input y, Input z, const Given& c);

  /// "math.add" for the entry "math.add/number".
  std::string_view qualifiedBuilder() const;
  /// "add" for the same.
  std::string_view builder() const;
};

/// The entries whose cases are in tests/ops/data/NAME.json. Defining one makes a test of it.
struct Family {
  Family(const char* familyName, std::initializer_list<Entry> familyEntries);

  static const std::vector<const Family*>& all();

  std::string name;
  std::vector<Entry> entries;
};

}  // namespace tapeless::testing

// clang-format off
#define ENTRY(name, ...)                                                              \
  Entry{name, []([[maybe_unused]] const SameDiff& sd, [[maybe_unused]] Entry::Input x, \
                 [[maybe_unused]] Entry::Input y, [[maybe_unused]] Entry::Input z,    \
                 [[maybe_unused]] const Given& c) -> Entry::Results { return __VA_ARGS__; }}
// clang-format on
