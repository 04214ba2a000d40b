#pragma once

#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tapeless/ops/sd_variable.h"

/// What goes into a run and what comes out. A variable is named by its text or its handle.
namespace [[gnu::visibility("default")]] tapeless {

struct Value;

class VarRef {
 public:
  template <Text T>
  VarRef(const T& name) : name_(std::string_view(name)) {}
  VarRef(SDVariable variable);

  std::string name() const { return variable_.isNull() ? name_ : variable_.name(); }
  /// Throws ValueError if `graph` has no such variable.
  ValueId resolve(const Graph& graph) const;
  /// Whether the two name the same variable.
  bool operator==(const VarRef& other) const;

 private:
  friend class VarIndex;

  std::string name_;
  SDVariable variable_;
};

/// Finds a variable's position in a long list, by its handle or by the name that it has by then.
class VarIndex {
 public:
  /// The positions below this are left to a search, which spares a short list any allocation.
  static constexpr size_t kFirstIndexed = 8;

  void add(const VarRef& variable, size_t position);
  std::optional<size_t> find(const VarRef& variable) const;

 private:
  std::map<std::string, size_t> byName_;
  std::map<const Graph*, std::map<ValueId, size_t>> byHandle_;
};

/// A list of variables.
class Names {
 public:
  Names() = default;
  Names(std::initializer_list<VarRef> list);
  template <std::convertible_to<VarRef> T>
  Names(const std::vector<T>& list) : refs_(list.begin(), list.end()), isComputed_(true) {}

  bool empty() const { return refs_.empty(); }
  size_t size() const { return refs_.size(); }
  auto begin() const { return refs_.begin(); }
  auto end() const { return refs_.end(); }
  ValueIds resolve(const Graph& graph) const;
  /// For a list where `{}` asks for a default, such as all variables. A vector that came out empty
  /// asks for no such thing, and is a ValueError that starts with `what`.
  ValueIds resolveOptional(const Graph& graph, std::string_view what) const;

 private:
  std::vector<VarRef> refs_;
  bool isComputed_ = false;
};

/// Arrays for placeholders: `{{"x", images}, {y, labels}}`. They are shared, not copied. Any other
/// value can be fed too, and then stands in for that run.
class Feeds {
 public:
  struct Feed {
    VarRef placeholder;
    NDArray array;
  };

  Feeds() = default;
  Feeds(std::initializer_list<Feed> feeds);
  Feeds(std::vector<Feed> feeds);

  /// Adds a feed, or replaces the one for that placeholder.
  Feeds& set(VarRef placeholder, NDArray array);
  /// Throws ValueError if there is none.
  NDArray at(const VarRef& placeholder) const;

  bool empty() const { return feeds_.empty(); }
  size_t size() const { return feeds_.size(); }
  auto begin() const { return feeds_.begin(); }
  auto end() const { return feeds_.end(); }

 private:
  std::vector<Feed> feeds_;
  VarIndex index_;
};

/// The results of a run, in the order that they were asked for. They belong to the caller.
class Values {
 public:
  struct Entry {
    SDVariable variable;
    NDArray array;
  };

  Values() = default;
  explicit Values(std::vector<Entry> entries);

  /// Throws ValueError if that variable was not asked for.
  NDArray at(const VarRef& variable) const;
  bool contains(const VarRef& variable) const;

  bool empty() const { return entries_.empty(); }
  size_t size() const { return entries_.size(); }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

 private:
  std::vector<Entry> entries_;
  VarIndex index_;
};

/// Throws TypeError or ShapeError, starting with `what`, unless `array` has the type of `value`.
void requireSuits(const Value& value, const NDArray& array, std::string_view what);

}  // namespace tapeless
